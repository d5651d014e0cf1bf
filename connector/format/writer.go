package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Output is what has been written, as far as it bears on what follows. The
// zero value is an empty output. Its JSON encoding is stored in ledgers.
type Output struct {
	Begun     bool     `json:"begun,omitempty"`    // the header or the opening bracket is there
	Elements  bool     `json:"elements,omitempty"` // the array is not empty
	MidLine   bool     `json:"mid_line,omitempty"` // the last line lacks its break
	Delimiter string   `json:"delimiter,omitempty"`
	Columns   []string `json:"columns,omitempty"`

	WarnedFormula bool `json:"warned_formula,omitempty"`
	WarnedDropped bool `json:"warned_dropped,omitempty"`
}

// Append appends the text of records to dst, and returns the output that
// includes them, and any warnings. With no records it appends what an empty
// output starts with.
func (o Output) Append(dst []byte, spec *topology.Connector, records []record.Record) ([]byte, Output, []work.Log, error) {
	if o.MidLine {
		dst, o.MidLine = append(dst, '\n'), false
	}
	switch spec.Format {
	case topology.FormatCSV:
		w := csvWriter{Output: o, spec: spec, text: dst}
		err := w.write(records)
		return w.text, w.Output, w.logs, err
	case topology.FormatJSON:
		if !o.Begun {
			dst, o.Begun = append(dst, '['), true
		}
		for _, r := range records {
			if o.Elements {
				dst = append(dst, ',')
			}
			dst, o.Elements = append(append(dst, '\n'), r.Data...), true
		}
	case topology.FormatJSONL, topology.FormatLines:
		unquote := spec.Format == topology.FormatLines
		for _, r := range records {
			if unquote && r.Data[0] == '"' {
				dst = record.AppendUnquoted(dst, bytes.TrimSpace(r.Data))
			} else {
				dst = append(dst, r.Data...)
			}
			dst = append(dst, '\n')
		}
	default:
		return dst, o, nil, fmt.Errorf("unknown format %q", spec.Format)
	}
	return dst, o, nil, nil
}

// Anew returns the output of an empty file that goes on from o, with the same CSV columns.
func (o Output) Anew() Output {
	o.Begun, o.Elements, o.MidLine = false, false, false
	return o
}

// maxWidened is the most CSV columns that Widen carries over from earlier records.
const maxWidened = 1024

// Widen returns the output of an empty file that has o's CSV columns and those that records need,
// and reports whether that is more. Stated columns stay as they are.
func (o Output) Widen(spec *topology.Connector, records []record.Record) (_ Output, wider bool) {
	if spec.Format != topology.FormatCSV || spec.Columns != nil {
		return o, false
	}
	known, columns := map[string]bool{}, slices.Clip(o.Columns)
	for _, column := range columns {
		known[column] = true
	}
	var name []byte
	for _, r := range records {
		for quoted := range record.Members(r.Data) {
			if name = record.AppendUnquoted(name[:0], quoted); !known[string(name)] {
				known[string(name)], columns = true, append(columns, string(name))
			}
		}
	}
	if wider = len(columns) > len(o.Columns); wider && len(o.Columns) > maxWidened {
		return Output{}.Widen(spec, records)
	}
	o.Columns = columns
	return o.Anew(), wider
}

// Refusals returns the records that Append would fail on, if each were left out in turn.
func (o Output) Refusals(spec *topology.Connector, records []record.Record) (refused []work.Refusal) {
	if spec.Format != topology.FormatCSV {
		return nil
	}
	w := csvWriter{Output: o, spec: spec}
	for i, r := range records {
		err := w.prepare(r.Data)
		if err == nil {
			err = w.gather(r.Data)
		}
		if err != nil {
			refused = append(refused, work.Refusal{Record: i, Cause: err.Error()})
		}
	}
	return refused
}

// Ending returns what must follow the text from Append to make it whole.
func Ending(spec *topology.Connector) string {
	if spec.Format == topology.FormatJSON {
		return "\n]\n"
	}
	return ""
}

// Continue looks at text that someone else wrote, and returns the output that
// its first keep bytes amount to. The rest is an ending or white space.
func Continue(spec *topology.Connector, text *io.SectionReader) (o Output, keep int64, err error) {
	const window = 64 << 10
	size := text.Size()
	head, tail := make([]byte, min(size, window)), make([]byte, min(size, window))
	tailStart := size - int64(len(tail))
	if size > 0 {
		_, headErr := text.ReadAt(head, 0)
		_, tailErr := text.ReadAt(tail, tailStart)
		if err := errors.Join(headErr, tailErr); err != nil {
			return o, 0, err
		}
	}
	head = bytes.TrimSpace(bytes.TrimPrefix(head, byteOrderMark))
	switch {
	case len(head) == 0 && size <= window && (spec.Format != topology.FormatLines || size == 0):
		return o, 0, nil
	case bytes.IndexByte(head, 0) >= 0:
		return o, 0, errors.New("it is not UTF-8 text")
	case spec.Format == topology.FormatJSON:
		body, closed := bytes.CutSuffix(bytes.TrimRight(tail, " \t\r\n"), []byte("]"))
		body = bytes.TrimRight(body, " \t\r\n")
		if !closed || len(body) == 0 || !bytes.HasPrefix(head, []byte("[")) {
			return o, 0, errors.New("it does not hold a JSON array")
		}
		return Output{Begun: true, Elements: body[len(body)-1] != '['}, tailStart + int64(len(body)), nil
	case spec.Format == topology.FormatCSV && spec.Header != topology.NoHeader:
		if o, err = continueCSV(spec, text); err != nil {
			return o, 0, err
		}
	}
	last := tail[len(tail)-1]
	o.MidLine = last != '\n' && last != '\r'
	return o, size, nil
}

func continueCSV(spec *topology.Connector, raw io.Reader) (Output, error) {
	text, _, err := Text(raw, "")
	if err != nil {
		return Output{}, err
	}
	d := csvDecoder{Reader: NewReader(spec, text, Position{}, false)}
	for err = d.readHeader(); errors.Is(err, errStarved); err = d.readHeader() {
		if err := d.in.fill(); err != nil {
			return Output{}, err
		}
	}
	if err != nil {
		return Output{}, fmt.Errorf("it has no header that can be read: %w", err)
	}
	o := Output{Begun: true, Delimiter: string(d.table.Delimiter)}
	for _, column := range d.table.Columns {
		o.Columns = append(o.Columns, unguard(column.Title))
	}
	if spec.Columns != nil && !slices.Equal(spec.Columns, o.Columns) {
		return Output{}, fmt.Errorf("its header `%s` differs from `columns:`", record.Excerpt(d.sample.first.text))
	}
	return o, nil
}
