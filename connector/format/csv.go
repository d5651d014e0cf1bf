package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A table is what the start of a CSV text showed. It leaves out what the
// connector says, so that `types:` can be corrected without starting over.
type table struct {
	// Rules is currentRules, or 0 for a text that was begun when only plain numbers were numbers.
	Rules int `json:"rules,omitempty"`

	Delimiter byte     `json:"delimiter"`
	Padded    bool     `json:"padded,omitempty"`   // the header is, so the spaces around cells are layout
	Repeated  bool     `json:"repeated,omitempty"` // a second header has been warned of
	Columns   []column `json:"columns"`
}

const currentRules = 1

type column struct {
	Title   string `json:"title,omitempty"` // in the header
	Numeric bool   `json:"numeric,omitempty"`
	Warned  bool   `json:"warned,omitempty"` // of a cell that was not a number

	// What a numeric column has yet to show.
	Open  bool `json:"open,omitempty"`  // any value, so it may be one of text
	Whole bool `json:"whole,omitempty"` // a fraction, so its points may separate thousands
}

// A field is a column as the connector has it read.
type field struct {
	name     string
	prefix   []byte // the name as JSON, and a colon
	kind     string // from `types:`; empty if the type is inferred
	optional bool   // it has no name of its own, so an empty cell is left out
	unread   bool   // it is checked, and left out
}

// A csvDecoder reads each row as an object.
type csvDecoder struct {
	*Reader
	sample   sample
	framer   rowFramer
	quote    openQuote
	table    *table
	fields   []field // nil until the decoder is ready
	narrowed bool    // some fields are unread
	required int     // how many cells a row must have
	cells    []cell
	scratch  []byte
	number   []byte // reused by classify
}

func (d *csvDecoder) next() ([]byte, place, error) {
	if d.fields == nil {
		if err := d.prepare(); err != nil {
			return nil, place{}, err
		}
	}
	for {
		u, err := d.nextRow()
		if err != nil {
			return nil, place{}, err
		}
		switch err := d.split(u); {
		case err != nil:
			return d.refuse(u, "%v", err)
		case u.line == d.sample.caption:
			return d.refuse(u, "%v", captionError(u))
		case d.isBlank():
			continue
		case d.isHeader():
			if !d.table.Repeated {
				d.warnf(u.line, "this row repeats the header; such rows are left out")
			}
			d.table.Repeated = true
			continue
		}
		if d.scratch, err = d.appendRecord(d.scratch[:0], u); err != nil {
			return d.refuse(u, "%v", err)
		}
		return d.keep(d.scratch), u.end, nil
	}
}

func (d *csvDecoder) prepare() error {
	if d.at.Table != nil {
		d.table, d.framer = d.at.Table, newRowFramer(string(d.at.Table.Delimiter))
		return d.bind(1)
	}
	if err := d.readHeader(); err != nil {
		return err
	}
	if err := d.readSample(); err != nil {
		return err
	}
	if err := cmp.Or(d.checkSingleColumn(), d.checkTitle(), d.bind(d.sample.first.line)); err != nil {
		return err
	}
	d.at.Table = d.table
	return d.inferTypes()
}

// bind names the columns and gives them the types that the connector lists.
func (d *csvDecoder) bind(headerLine int) error {
	if n := len(d.spec.Columns); n > 0 {
		d.table.Columns = append(d.table.Columns, make([]column, n)...)[:n]
	}
	fields := make([]field, len(d.table.Columns))
	index := map[string]int{}
	for i, column := range d.table.Columns {
		f := field{name: column.Title}
		if len(d.spec.Columns) > 0 {
			f.name = d.spec.Columns[i]
		}
		if f.optional = f.name == ""; f.optional {
			f.name = fmt.Sprintf("column%d", i+1)
		}
		if first, taken := index[f.name]; taken {
			return d.errorf(headerLine, "columns %d and %d are both named %s; rename one, or name them all in `columns:`, with `header: false` if this row is data", first+1, i+1, quote(f.name))
		}
		f.prefix, f.kind = append(record.AppendQuoted(nil, []byte(f.name)), ':'), d.spec.Types[f.name]
		fields[i], index[f.name] = f, i
	}
	for _, name := range slices.Sorted(maps.Keys(d.spec.Types)) {
		if _, known := index[name]; !known {
			names := fmt.Appendf(nil, "%q", slices.Sorted(maps.Keys(index)))
			return d.errorf(headerLine, "`types:` names %s, which is not a column; use one of %s", quote(name), record.Excerpt(names))
		}
	}
	d.fields = fields
	d.required, _ = d.shape()
	d.narrow(d.narrowing)
	return nil
}

func (d *csvDecoder) narrow(fields Narrowing) {
	var names []string
	for _, f := range d.fields {
		if !f.optional {
			names = append(names, f.name)
		}
	}
	d.narrowed = fields.Fits(names) && len(fields) < len(names)
	for i := range d.fields {
		d.fields[i].unread = d.narrowed && !slices.Contains(fields, d.fields[i].name)
	}
}

// shape returns how many cells a row must have, and how many it may fill.
func (d *csvDecoder) shape() (least, most int) {
	names := d.spec.Columns
	if len(names) == 0 {
		names = Position{Table: d.table}.Header()
	}
	for least = len(names); least > 0 && names[least-1] == ""; {
		least--
	}
	return least, len(names)
}

func (d *csvDecoder) nextRow() (unit, error) {
	rows := d.sample.rows
	if len(rows) == 0 {
		return d.readRow()
	}
	u := rows[0]
	rows[0], d.sample.rows = unit{}, rows[1:]
	return u, nil
}

// split sets d.cells to those of u.
func (d *csvDecoder) split(u unit) (err error) {
	if u.tooLong {
		return fmt.Errorf("%w; split the row", record.ErrTooLarge)
	}
	if problem := notText(u.text, false); problem != "" {
		return errors.New(problem)
	}
	// Joining files leaves the mark of each before its header.
	d.cells, err = split(d.cells[:0], bytes.TrimPrefix(u.text, byteOrderMark), d.table.Delimiter)
	if err != nil && u.end.Lines > u.line {
		return fmt.Errorf("in the row that runs to line %d, %w", u.end.Lines, err)
	}
	return err
}

// isBlank excepts "", which is how a table of one column writes a null.
func (d *csvDecoder) isBlank() bool {
	return width(d.cells) == 0 && (len(d.table.Columns) > 1 || !d.cells[0].quoted)
}

// isHeader never holds for one column, where a value may well equal its title.
func (d *csvDecoder) isHeader() bool {
	columns := d.table.Columns
	for i := range max(len(d.cells), len(columns)) { // either may have more trailing delimiters
		var text []byte
		if i < len(d.cells) {
			text = d.cells[i].title()
		}
		if i < len(columns) && string(text) != columns[i].Title || i >= len(columns) && len(text) > 0 {
			return false
		}
	}
	return len(d.cells) > 1 && len(columns) > 1
}

func (d *csvDecoder) fits() bool {
	return len(d.cells) >= d.required && width(d.cells) <= len(d.fields)
}

// appendRecord appends the record of d.cells to an empty buffer.
func (d *csvDecoder) appendRecord(out []byte, u unit) ([]byte, error) {
	if !d.fits() {
		return out, fmt.Errorf("expected %d cells but found %d in `%s`; quote any cell that holds %q, or check `delimiter:` and `header:`",
			len(d.fields), len(d.cells), record.Excerpt(u.text), d.table.Delimiter)
	}
	if d.narrowed {
		out = beginNarrow(out, u.line)
	} else {
		out = append(out, '{')
	}
	for i, c := range d.cells[:min(len(d.cells), len(d.fields))] {
		f, start := &d.fields[i], len(out)
		if f.optional && c.isEmpty() || f.unread && d.isSettled(i) {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		var err error
		if out, err = d.appendCell(append(out, f.prefix...), i, u.line); err != nil {
			return out, err
		} else if f.unread {
			out = out[:start]
		}
	}
	if out = append(out, '}'); len(out) > record.MaxSize {
		return out, fmt.Errorf("%w; split the row", record.ErrTooLarge)
	}
	return out, nil
}

// isSettled reports whether cell i is sure to cause no error, and to tell nothing new of its column.
func (d *csvDecoder) isSettled(i int) bool {
	kind, column := d.fields[i].kind, &d.table.Columns[i]
	return kind == topology.ColumnString || kind == "" &&
		(!column.Numeric || !column.Open && !column.Whole && d.spec.Decimal != "," && record.IsNumber(d.cells[i].text))
}

// appendCell appends the value of cell i.
func (d *csvDecoder) appendCell(dst []byte, i, line int) ([]byte, error) {
	f, column := &d.fields[i], &d.table.Columns[i]
	isText := f.kind == topology.ColumnString || f.kind == "" && !column.Numeric
	text, trimmed := d.cells[i].text, bytes.TrimSpace(d.cells[i].text)
	if d.table.Padded && !d.cells[i].quoted {
		text = trimmed
	}
	switch {
	case len(text) == 0 || len(trimmed) == 0 && !isText:
		return append(dst, "null"...), nil
	case isText:
		return record.AppendQuoted(dst, text), nil
	case f.kind == topology.ColumnBoolean:
		if word, ok := booleans[string(bytes.ToLower(trimmed))]; ok {
			return append(dst, word...), nil
		}
		return dst, f.misfit(text)
	case f.kind == topology.ColumnJSON:
		// In brackets it is as deep as it will be in the record.
		if record.Validate(trimmed) != nil || record.Validate(fmt.Appendf(nil, "[%s]", trimmed)) != nil {
			return dst, f.misfit(text)
		}
		return append(dst, bytes.ReplaceAll(trimmed, []byte("\n"), nil)...), nil
	}
	if out, ok := appendNumber(dst, trimmed, d.spec.Decimal); ok && !column.Open && (!column.Whole || bytes.IndexByte(trimmed, '.') < 0) {
		return out, nil
	}
	return d.appendUnusual(dst, text, i, line)
}

// appendUnusual appends a cell of a numeric column that is not a plain number, or that tells more about the column.
func (d *csvDecoder) appendUnusual(dst, text []byte, i, line int) ([]byte, error) {
	f, column, trimmed := &d.fields[i], &d.table.Columns[i], bytes.TrimSpace(text)
	number, kind := d.classify(trimmed)
	switch {
	case kind == missingCell && (f.kind != "" || !column.Open || !mayBeName(trimmed)):
		return append(dst, "null"...), nil
	case kind == groupedCell && column.Whole, kind == commaCell, kind == signedCell && f.kind == "":
		return dst, f.doubt(kind, trimmed)
	case number != nil:
		column.Open, column.Whole = false, column.Whole && bytes.IndexByte(number, '.') < 0
		return append(dst, number...), nil
	case f.kind != "":
		if out, ok := appendLooseNumber(dst, trimmed, d.spec.Decimal); ok {
			return out, nil
		}
		return dst, f.misfit(text)
	case column.Open: // the first row may be one of units
		column.Numeric = kind == missingCell || d.at.Records == 0
	case d.table.Rules > 0 && d.at.Records < sampleRows: // the sample was cut short
		column.Numeric = false
		d.warnf(line, "column %s is read as text from here on, because of %s; `types:` settles this", quote(f.name), quote(text))
	case !column.Warned:
		column.Warned = true
		d.warnf(line, "column %s is numeric, but holds %s; such cells stay text, unless `types:` says otherwise", quote(f.name), quote(text))
	}
	return record.AppendQuoted(dst, text), nil
}

func (f *field) misfit(text []byte) error {
	return fmt.Errorf("column %s holds %s, which is not of type %s; correct it, or change `types:` or `decimal:`", quote(f.name), quote(text), f.kind)
}

// doubt is the error for a cell that can be read in two ways.
func (f *field) doubt(kind cellKind, text []byte) error {
	remedy := "give it the type `number` under `types:` if that is a negative number, or else `string`"
	switch kind {
	case commaCell:
		remedy = "set `decimal: \",\"` if that is a decimal comma, or give it the type `string` under `types:`"
	case groupedCell:
		remedy = "set `decimal: \",\"` if the point separates thousands, or `decimal: \".\"` if that is a fraction"
	}
	return fmt.Errorf("column %s holds %s; %s", quote(f.name), quote(text), remedy)
}

var booleans = map[string]string{"true": "true", "yes": "true", "1": "true", "false": "false", "no": "false", "0": "false"}

func quote[T string | []byte](text T) string { return `"` + record.Excerpt([]byte(text)) + `"` }
