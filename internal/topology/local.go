package topology

import (
	"fmt"
	"os"
	"slices"
)

// The connectors that the command line makes itself, as for `--from` and `--print`. Each is the
// first in the registry that has the role and the medium.

// local returns the form and the settings of a connector for file, which is relative to the
// working folder. "-" is a standard stream.
func local(forms []Form, role, file string) (*Form, *Connector, error) {
	medium := Files
	if file == "-" {
		medium = Stream
	}
	i := slices.IndexFunc(forms, func(f Form) bool { return f.Role == role && f.Medium == medium })
	if i < 0 {
		return nil, nil, fmt.Errorf("this program has no %s for %s; register the built-in connectors", role, quote(file))
	}
	f, c := &forms[i], &Connector{Type: forms[i].Type}
	if medium == Files {
		return f, c, f.Locate(c, file)
	}
	return f, c, nil
}

// NewSink returns a sink with the default settings that writes to file, or to standard output if that is "-".
func NewSink(connectors Registry, file string) (*Connector, error) {
	f, c, err := local(connectors.Forms(), RoleSink, file)
	if err == nil {
		f.complete(c)
	}
	return c, err
}

// NewSource returns an operator that reads file, or standard input if that is
// "-". Each of settings is a YAML mapping with other keys of `source:`. It is
// checked with its topology.
func NewSource(connectors Registry, name, file string, settings ...string) (*Operator, error) {
	f, c, err := local(connectors.Forms(), RoleSource, file)
	if err != nil {
		return nil, err
	}
	op, r := &Operator{Name: name, Source: c, Browser: BrowserNever, lines: map[string]int{}}, &report{}
	keys := connectorKeys(f, op, c, "")
	delete(keys, "type")
	delete(keys, "path")
	for _, text := range settings {
		if root := readTree(r, []byte(text), false); !r.failed() {
			value{Node: root, report: r, key: "the source " + quote(name), path: RoleSource, lines: op.lines}.mapping(keys)
		}
	}
	f.complete(c)
	return op, r.err()
}

// replacement returns a source for file in place of old, which may be nil.
func (t *Topology) replacement(old *Connector, file string) (*Connector, error) {
	f, c, err := local(t.Connectors.Forms(), RoleSource, file)
	if err != nil {
		return nil, err
	}
	if old.UsesFiles() || old.UsesStream() {
		f.Inherit(c, old)
	}
	if f.complete(c); file == "" || c.Format == "" {
		return nil, fmt.Errorf("the name %s does not show a format; use a file with an ending such as .jsonl or .csv, or - for JSON lines on standard input", quote(file))
	}
	return c, nil
}

// DisarmSinks replaces each sink but standard output by one that only shows what it would get.
func (t *Topology) DisarmSinks() error {
	for _, op := range t.Operators {
		if op.Sink == nil || op.Sink.UsesStream() {
			continue
		}
		sink, err := NewSink(t.Connectors, os.DevNull)
		if err != nil {
			return err
		}
		sink.Trial = true
		*op = Operator{Name: op.Name, From: op.From, Sink: sink, Browser: BrowserNever, View: op.View, Line: op.Line}
	}
	return nil
}
