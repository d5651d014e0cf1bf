package format

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A csvWriter appends one batch of records to text.
type csvWriter struct {
	Output
	spec *topology.Connector
	text []byte
	logs []work.Log

	index   map[string]int // of each column
	values  [][]byte       // of the current record, by column
	scratch []byte
}

func (w *csvWriter) write(records []record.Record) error {
	if len(records) == 0 && w.spec.Columns != nil {
		return w.prepare(nil)
	}
	for _, r := range records {
		if err := w.prepare(r.Data); err != nil {
			return err
		}
		if err := w.gather(r.Data); err != nil {
			return err
		}
		w.row()
	}
	return nil
}

// prepare makes w ready for rows, of which the next is that of a record.
func (w *csvWriter) prepare(next []byte) error {
	if w.index != nil {
		return nil
	}
	w.Delimiter = cmp.Or(w.Delimiter, w.spec.Delimiter, ",")
	if !w.Begun {
		if err := w.begin(next); err != nil {
			return err
		}
	}
	w.index, w.values = make(map[string]int, len(w.Columns)), make([][]byte, len(w.Columns))
	for i, name := range w.Columns {
		w.index[name] = i
	}
	return nil
}

func (w *csvWriter) begin(first []byte) error {
	if w.spec.Columns != nil {
		w.Columns = w.spec.Columns
	} else if w.Columns == nil {
		var names []string
		seen := map[string]bool{}
		for quoted := range record.Members(first) {
			if name := string(record.AppendUnquoted(nil, quoted)); !seen[name] {
				names, seen[name] = append(names, name), true
			}
		}
		if n := len(names); n == 0 || n > maxColumns {
			return fmt.Errorf("CSV columns come from the first record, and `%s` is not an object with 1 to %d fields; emit one, or set `format: jsonl`", record.Excerpt(first), maxColumns)
		}
		w.Columns = names
	}
	if w.Begun = true; w.spec.Header != topology.NoHeader {
		for _, name := range w.Columns {
			w.values = append(w.values, record.AppendQuoted(nil, []byte(name)))
		}
		w.row()
	}
	return nil
}

// gather sets w.values from a record.
func (w *csvWriter) gather(data []byte) error {
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return fmt.Errorf("the record `%s` is not an object, so it cannot be a CSV row; emit objects, or set `format: jsonl`", record.Excerpt(data))
	}
	clear(w.values)
	for quoted, value := range record.Members(data) {
		w.scratch = record.AppendUnquoted(w.scratch[:0], quoted)
		switch i, known := w.index[string(w.scratch)]; {
		case known:
			w.values[i] = value
		case w.spec.Columns == nil:
			return fmt.Errorf("the field %s of `%s` is not in the CSV header; list every field that you want under `columns:` on the sink, and start the file anew", quote(w.scratch), record.Excerpt(data))
		case !w.WarnedDropped:
			w.WarnedDropped = true
			w.warnf("the field %s is not written, nor is any other that `columns:` leaves out", quote(w.scratch))
		}
	}
	return nil
}

func (w *csvWriter) row() {
	start := len(w.text)
	for i, value := range w.values {
		if i > 0 {
			w.text = append(w.text, w.Delimiter...)
		}
		w.cell(w.spell(value))
	}
	if len(w.text) == start { // readers skip a blank line
		w.text = append(w.text, `""`...)
	}
	w.text = append(w.text, '\n')
}

// spell returns the text of a JSON value in a cell.
func (w *csvWriter) spell(value []byte) []byte {
	switch {
	case value == nil || value[0] == 'n':
		return nil
	case w.spec.Decimal == "," && record.IsNumber(value):
		return bytes.ReplaceAll(value, []byte("."), []byte(","))
	case value[0] != '"':
		return value
	}
	w.scratch = record.AppendUnquoted(append(w.scratch[:0], '\''), value)
	if !isFormula(w.scratch[1:]) {
		return w.scratch[1:]
	}
	if !w.WarnedFormula {
		w.warnf("a spreadsheet would run %s as a formula, so such text is written after a '", quote(w.scratch[1:]))
	}
	w.WarnedFormula = true
	return w.scratch
}

func (w *csvWriter) cell(text []byte) {
	// Semicolons and tabs are always quoted, or a spreadsheet that splits at
	// them could find a formula in the middle of a cell.
	special := bytes.ContainsAny(text, "\"\r\n;\t") || bytes.IndexByte(text, w.Delimiter[0]) >= 0
	if !special && len(bytes.TrimSpace(text)) == len(text) {
		w.text = append(w.text, text...)
		return
	}
	w.text = append(w.text, '"')
	w.text = append(w.text, bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...)
	w.text = append(w.text, '"')
}

func (w *csvWriter) warnf(format string, args ...any) {
	w.logs = append(w.logs, work.Log{Level: "warn", Text: fmt.Sprintf(format, args...)})
}

// isFormula reports whether a spreadsheet would compute text, not show it.
func isFormula(text []byte) bool {
	text = bytes.TrimSpace(text)
	first, size := utf8.DecodeRune(text)
	return len(text) > size && strings.ContainsRune("=+-@＝＋－＠", first) && !record.IsNumber(text)
}

// unguard undoes the ' that is written before a formula.
func unguard(text string) string {
	if rest, ok := strings.CutPrefix(text, "'"); ok && isFormula([]byte(rest)) {
		return rest
	}
	return text
}
