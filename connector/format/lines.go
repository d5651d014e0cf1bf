package format

import (
	"bytes"
	"cmp"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A linesDecoder reads each line as a string, blank ones included.
type linesDecoder struct {
	*Reader
	framer  lineFramer
	scratch []byte
}

func (d *linesDecoder) next() ([]byte, place, error) {
	u, err := d.in.next(&d.framer)
	if err != nil {
		return nil, place{}, err
	}
	return d.asString(u, &d.scratch)
}

// asString returns the record of a line, or of several.
func (r *Reader) asString(u unit, scratch *[]byte) ([]byte, place, error) {
	if problem := notText(u.text, u.line == 1); problem != "" && !u.tooLong {
		return r.refuse(u, "%s", problem)
	}
	*scratch = record.AppendQuoted((*scratch)[:0], u.text)
	if u.tooLong || len(*scratch) > record.MaxSize {
		return r.refuse(u, "%v; split the line", record.ErrTooLarge)
	}
	return r.keep(*scratch), u.end, nil
}

// A jsonlDecoder reads each line that is not blank as a JSON value.
type jsonlDecoder struct {
	*Reader
	framer  lineFramer
	scanner record.Scanner

	labels   []string // of the narrowing's fields, each with a comma before it
	optional []bool   // for each of them
	found    []string // their values in the line at hand
	scratch  []byte
}

func (d *jsonlDecoder) narrow(fields Narrowing) {
	d.scanner, d.labels, d.found = *record.NewScanner(fields...), nil, make([]string, len(fields))
	d.optional = make([]bool, len(fields))
	for i, field := range fields {
		d.optional[i] = fields.Optional(i)
		d.labels = append(d.labels, ","+string(record.AppendQuoted(nil, []byte(field)))+":")
	}
}

// narrowed returns the record of the line that was just passed, or nil if it must stay whole.
func (d *jsonlDecoder) narrowed(size int) []byte {
	if d.narrowing == nil {
		return nil
	}
	out := beginNarrow(d.scratch[:0], d.in.Lines)
	for i, json := range d.found {
		if json != "" {
			out = append(append(out, d.labels[i]...), json...)
		} else if !d.optional[i] {
			return nil
		}
	}
	out = append(out, '}')
	if d.scratch = out; len(out) > size {
		return nil
	}
	return d.keep(out)
}

func (d *jsonlDecoder) next() ([]byte, place, error) {
	if line, size := d.in.plainLine(); len(line) > 0 && line[0] == '{' && d.scanner.Pick(line, d.found) {
		d.in.passLine(size)
		if narrow := d.narrowed(len(line)); narrow != nil {
			return narrow, d.in.place, nil
		}
		d.in.lend()
		return line, d.in.place, nil
	} else if d.in.isShort() {
		return nil, place{}, errStarved
	}
	for {
		u, err := d.in.next(&d.framer)
		if err != nil {
			return nil, place{}, err
		}
		// Joining files leaves the mark of each at the start of a line.
		line := bytes.TrimPrefix(u.text, byteOrderMark)
		data := bytes.TrimSpace(line)
		switch {
		case u.tooLong || len(data) > record.MaxSize:
			return d.refuse(u, "%v; %s", record.ErrTooLarge, jsonlRemedy(data, "split it"))
		case len(data) == 0:
			continue
		}
		if err := d.scanner.Validate(data); err != nil {
			err = cmp.Or(record.Validate(line), err) // so that the column counts the indentation
			remedy := cmp.Or(notText(data, u.line == 1), jsonlRemedy(data, "each line must be one JSON value"))
			return d.refuse(u, "invalid JSON: %v in `%s`; %s", err, record.Excerpt(data), remedy)
		}
		return data[:len(data):len(data)], u.end, nil
	}
}

func jsonlRemedy(line []byte, otherwise string) string {
	switch {
	case bytes.HasPrefix(line, []byte("[")):
		return otherwise + ", or set `format: json` if the input is one array"
	case bytes.HasSuffix(line, []byte("},")):
		return otherwise + ", with no comma after it"
	case bytes.Contains(line, []byte("NaN")) || bytes.Contains(line, []byte("Infinity")):
		return otherwise + ", and JSON has null in place of NaN and Infinity"
	case string(line) == "{":
		return otherwise + ", so put each record on one line, as `jq -c .` does"
	}
	return otherwise
}
