package format

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"unicode"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A tally counts the kinds of cell that a column has in the sample.
type tally struct {
	count     [cellKinds]int
	first     [cellKinds]unit // of each kind, with only that cell's text
	styled    int             // text that looks like a number
	fractions int             // numbers whose point cannot separate thousands
}

var (
	// styledNumber matches 1,234.5, 1 234,5, +1, .5, $1 and 1%.
	styledNumber = regexp.MustCompile(`^[-+−(]?\p{Sc}?(\pN*|\pN{1,3}([,.'\p{Zs}]\pN{3})+)([.,．]\pN+)?\p{Zs}?[-)%\p{Sc}]?$`)
	zeroLedCode  = regexp.MustCompile(`^0[0-9]+$`)
)

func hasDigit(text []byte) bool { return bytes.ContainsFunc(text, unicode.IsDigit) }

// numbers counts the cells that are numbers, in one way or another.
func (t *tally) numbers() int {
	return t.count[numberCell] + t.count[groupedCell] + t.count[commaCell] + t.count[signedCell]
}

func (d *csvDecoder) tally(rows []unit) []tally {
	tallies := make([]tally, len(d.fields))
	for _, u := range rows {
		if d.split(u) != nil || !d.fits() || d.isHeader() {
			continue
		}
		for i, c := range d.cells {
			if c.isEmpty() {
				continue
			}
			t, text := &tallies[i], bytes.TrimSpace(c.text)
			number, kind := d.classify(text)
			if t.count[kind]++; t.count[kind] == 1 {
				t.first[kind] = unit{text: text, line: u.line}
			}
			if kind == numberCell && bytes.IndexByte(number, '.') >= 0 {
				t.fractions++
			} else if kind == textCell && hasDigit(text) && styledNumber.Match(text) {
				t.styled++
			}
		}
	}
	return tallies
}

// inferTypes says which columns are numeric. What can be read in two ways is an
// error at once, unless a stream must go on: then it is one for each such row.
func (d *csvDecoder) inferTypes() error {
	rows, goesOn := d.sample.rows, d.MoreSoon != nil && d.skipErrors
	switch {
	case len(rows) == 1 && !hasDigit(rows[0].text): // more may come, and show it to be a caption
		rows = nil
	case d.hasCaption() && d.spec.Header == 0 && !goesOn:
		return d.errorf(rows[0].line, "%v", captionError(rows[0]))
	case d.hasCaption():
		d.sample.caption, rows = rows[0].line, rows[1:]
	}
	numericTitle := ""
	for i, t := range d.tally(rows) {
		f, column, odd := &d.fields[i], &d.table.Columns[i], t.first[textCell]
		column.Numeric = t.count[textCell] == 0
		column.Open = column.Numeric && t.numbers() == 0
		column.Whole = d.pointsMayGroup() && t.fractions == 0
		switch {
		case f.kind != "" && f.kind != topology.ColumnNumber:
		case column.Numeric && !goesOn && t.count[commaCell] > 0:
			return d.errorf(t.first[commaCell].line, "%v", f.doubt(commaCell, t.first[commaCell].text))
		case column.Numeric && !goesOn && t.count[groupedCell] > 0 && column.Whole:
			return d.errorf(t.first[groupedCell].line, "%v", f.doubt(groupedCell, t.first[groupedCell].text))
		case !column.Numeric && f.kind == "" && t.numbers()+t.styled > t.count[textCell]-t.styled && !zeroLedCode.Match(odd.text):
			d.warnf(odd.line, "column %s is read as text, because %s is not a plain number; `types:` and `decimal:` settle this", quote(f.name), quote(odd.text))
		}
		if column.Numeric && record.IsNumber([]byte(column.Title)) {
			numericTitle = column.Title
		}
	}
	if numericTitle != "" && d.spec.Header == 0 {
		line := d.sample.first.line
		d.warnf(line, "the header names a column %s; if this row is data, set `header: false` and `columns:`, or else `header: %d`", quote(numericTitle), line)
	}
	return nil
}

// hasCaption reports whether the first row has no number, and a word above a column of
// them. It is then a row of units, or the true header under a title as wide as the table.
func (d *csvDecoder) hasCaption() bool {
	if len(d.sample.rows) < 2 {
		return false
	}
	first := d.tally(d.sample.rows[:1])
	if slices.ContainsFunc(first, func(t tally) bool { return t.numbers()+t.styled > 0 }) {
		return false
	}
	for i, below := range d.tally(d.sample.rows[1:]) {
		isWord := first[i].count[textCell] > 0 && !hasDigit(first[i].first[textCell].text)
		if isWord && d.fields[i].kind == "" && below.count[textCell] == 0 && below.numbers() > 0 {
			return true
		}
	}
	return false
}

func captionError(u unit) error {
	return fmt.Errorf("`%s` has words where the rows below have numbers; set `header: %d` if it is the header, "+
		"and `columns:` as well if it gives units; if it is data, give those columns the type `string` under `types:`", record.Excerpt(u.text), u.line)
}
