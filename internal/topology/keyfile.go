package topology

import (
	"fmt"
	"path/filepath"
)

// What a Key's Parse needs beside keyvalue.go, as for values that name files.

// Report says what is wrong with the value.
func (v Value) Report(err error) { v.v.report.add(v.v.Line, "%s: %v", v.v.key, err) }

// TLS returns {ca, cert, key}.
func (v Value) TLS() (t TLS) {
	v.v.mapping(tlsKeys(&t, v.file))
	return t
}

// Include returns the text of a file that travels with the topology, by its name in a folder.
func (v Value) Include(folder, name string) (string, error) {
	path := filepath.Join(folder, filepath.FromSlash(name))
	data, err := readStart(path, maxFileSize+1)
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot read %s: %w", quote(name), cause(err))
	case len(data) > maxFileSize:
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", quote(name), maxFileSize>>20)
	case v.v.report.certificates != nil:
		v.v.report.certificates[path] = string(data)
	}
	return string(data), nil
}

// SetOption stores the value of a key that has no field.
func (c *Remote) SetOption(name, text string) { c.Options = with(c.Options, name, text) }

// Written returns a text or a number as the file spells it, with any leading zeros.
func (v Value) Written() string { return v.v.Value }
