package format

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// encoding/csv is not used because it holds a row whole however long it is,
// allocates for each one, and cannot say whether a row is ready without
// waiting for it.

const (
	maxColumns = 16384

	// usualDelimiters are those that a header is searched for.
	usualDelimiters = ",;\t|"
)

type cellState uint8

const (
	cellStart cellState = iota
	cellBare
	cellQuoted
	cellAfterQuote // the end of the cell, or half of a doubled quote
	rowAfterCR
)

// A rowFramer ends a unit at a line break outside quotes. A quote opens only at
// the start of a cell, so that one in 5" disk does not swallow the next rows.
type rowFramer struct {
	delimiters [256]bool
	state      cellState
	breaks     breakCounter
}

func newRowFramer(delimiters string) (f rowFramer) {
	for _, c := range []byte(delimiters) {
		f.delimiters[c] = true
	}
	return f
}

func (f *rowFramer) scan(data []byte) (n, breaks int, done bool) {
	for i, c := range data {
		switch {
		case f.state == cellQuoted:
			breaks += f.breaks.count(c)
			if c == '"' {
				f.state = cellAfterQuote
			}
		case c == '\n':
			f.state = cellStart
			return i + 1, breaks + 1, true
		case f.state == rowAfterCR:
			f.state = cellStart
			return i, breaks + 1, true
		case c == '\r':
			f.state = rowAfterCR
		case f.delimiters[c]:
			f.state = cellStart
		case c == '"' && f.state != cellBare:
			f.state = cellQuoted
		case c != ' ' || f.state != cellStart:
			f.state = cellBare
		}
	}
	return len(data), breaks, false
}

// A cell is one field of a row, with its quoting undone.
type cell struct {
	text   []byte
	quoted bool
}

func (c cell) isEmpty() bool { return len(bytes.TrimSpace(c.text)) == 0 }

// title is c's text without padding, even the invisible kind that a web page leaves.
func (c cell) title() []byte {
	return bytes.TrimFunc(c.text, func(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' })
}

var (
	errUnclosedQuote = errors.New(`a quote is opened and never closed; close it, and write a quote inside a cell as ""`)
	errAfterQuote    = errors.New(`text follows a cell's closing quote; write a quote inside a cell as "", or set ` + "`delimiter:`")
	errTooWide       = fmt.Errorf("the row has more than the limit of %d cells; check `delimiter:` and `format:`", maxColumns)
)

// split appends the cells of row.
func split(cells []cell, row []byte, delimiter byte) ([]cell, error) {
	unpad := func(text []byte) []byte {
		for delimiter != ' ' && len(text) > 0 && text[0] == ' ' {
			text = text[1:]
		}
		return text
	}
	for len(cells) < maxColumns {
		var c cell
		if start := unpad(row); len(start) > 0 && start[0] == '"' {
			text, rest, err := cutQuoted(start[1:])
			if err != nil {
				return cells, err
			}
			if c, row = (cell{text, true}), unpad(rest); len(row) > 0 && row[0] != delimiter {
				return cells, errAfterQuote
			}
		} else if end := bytes.IndexByte(row, delimiter); end >= 0 {
			c.text, row = row[:end], row[end:]
		} else {
			c.text, row = row, nil
		}
		if cells = append(cells, c); len(row) == 0 {
			return cells, nil
		}
		row = row[1:]
	}
	return cells, errTooWide
}

// Line breaks in a cell are made alike, so that its value does not depend on
// which system saved the file.
var unquoter = strings.NewReplacer(`""`, `"`, "\r\n", "\n", "\r", "\n")

// cutQuoted cuts data, which follows an opening quote, around the closing one.
func cutQuoted(data []byte) (text, rest []byte, err error) {
	for end := 0; ; end += 2 {
		i := bytes.IndexByte(data[end:], '"')
		if i < 0 {
			return nil, nil, errUnclosedQuote
		}
		if end += i; end+1 < len(data) && data[end+1] == '"' {
			continue
		}
		if text = data[:end]; bytes.ContainsAny(text, "\"\r") {
			text = []byte(unquoter.Replace(string(text)))
		}
		return text, data[end+1:], nil
	}
}

// width counts cells up to the last one that is not empty.
func width(cells []cell) int {
	for i, c := range slices.Backward(cells) {
		if !c.isEmpty() {
			return i + 1
		}
	}
	return 0
}

// sniff returns the usual delimiter that splits row into the most cells, or a
// comma if none splits it. rival is another that does as well, or 0.
func sniff(row []byte) (delimiter, rival byte) {
	delimiter, most := byte(','), 1
	for _, candidate := range []byte(usualDelimiters) {
		switch cells, err := split(nil, row, candidate); {
		case err != nil:
		case len(cells) > most:
			delimiter, rival, most = candidate, 0, len(cells)
		case len(cells) == most && most > 1:
			rival = candidate
		}
	}
	return delimiter, rival
}
