package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// unreadOf returns what Reread needs of a unit. The context of a CSV row is its table.
func (r *Reader) unreadOf(u unit) work.Unread {
	var context []byte
	if r.at.Table != nil {
		context, _ = json.Marshal(r.at.Table.layout()) // which has only texts, numbers and booleans
	}
	// A copy, so that a reject does not hold on to the text around it.
	payload := bytes.Clone(u.text[:min(len(u.text), record.MaxSize)])
	return work.Unread{Payload: payload, Cut: u.tooLong || len(payload) < len(u.text), Context: context}
}

// layout returns t without what has been warned of, which changes from row to row.
func (t table) layout() table {
	t.Repeated, t.Columns = false, slices.Clone(t.Columns)
	for i := range t.Columns {
		t.Columns[i].Warned = false
	}
	return t
}

// Reread returns the records in what a Reader skipped, as spec would have it read now.
// They have no Meta, and the error names no file or line, since u does not know them.
func Reread(spec *topology.Connector, u work.Unread) ([]record.Record, error) {
	if u.Cut {
		return nil, errors.New("only a part of it was kept, so it cannot be read again")
	}
	now, from := *spec, Position{}
	text := io.Reader(bytes.NewReader(u.Payload))
	var err error
	if !utf8.Valid(u.Payload) { // or else it has been decoded, or needs no decoding
		if text, _, err = Text(text, spec.Encoding); err != nil {
			return nil, err
		}
	}
	switch {
	case spec.Format == topology.FormatJSON:
		text = io.MultiReader(strings.NewReader("["), text, strings.NewReader("]"))
	case spec.Format != topology.FormatCSV:
	case len(u.Context) > 0:
		if err := json.Unmarshal(u.Context, &from.Table); err != nil || from.Table == nil {
			return nil, errors.New("the columns that were kept with it are damaged")
		}
		if spec.Delimiter != "" {
			from.Table.Delimiter = spec.Delimiter[0]
		}
	case len(spec.Columns) == 0:
		return nil, errors.New("it was not read as CSV, so its columns have no names; list them in `columns:`")
	default:
		now.Header = topology.NoHeader
	}

	r := NewReader(&now, text, from, false)
	r.Name, r.meta = "", ""
	var records []record.Record
	for {
		chunk, err := r.Read(math.MaxInt)
		if bad, ok := errors.AsType[*badRecord](err); ok {
			return nil, bad.error
		}
		switch records = append(records, chunk.Records...); {
		case errors.Is(err, io.EOF) && len(records) == 0:
			return nil, fmt.Errorf("`%s` holds no record", record.Excerpt(u.Payload))
		case errors.Is(err, io.EOF):
			return records, nil
		case err != nil:
			return nil, err
		}
	}
}
