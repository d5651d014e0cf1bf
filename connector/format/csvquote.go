package format

import (
	"bytes"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// How long a stream may leave a quote open. A writer that flushes in blocks can
// pause within a cell, so the wait is short only if rows seem to be held up.
const (
	quoteWaitWithRows = 5 * time.Second
	quoteWait         = time.Minute
)

// An openQuote is the state of a row whose quote has run past the end of its line.
type openQuote struct {
	since time.Time // when the wait for its end began
	stray bool      // it opens no cell, so the row is its first line
	line  lineFramer
}

// readRow returns the next row of the input. A quote may hold line breaks, so a
// stray one would swallow the rows that follow. Such a row ends with its first line.
func (d *csvDecoder) readRow() (u unit, err error) {
	if !d.quote.stray {
		if line, size := d.in.plainLine(); 0 < len(line) && len(line) <= record.MaxSize && bytes.IndexByte(line, '"') < 0 {
			d.in.passLine(size)
			if d.fields == nil { // the sample keeps its rows
				d.in.lend()
			}
			return unit{text: line, line: d.in.Lines, end: d.in.place}, nil
		} else if d.in.isShort() {
			return unit{}, errStarved
		}
		if done := d.in.scan(&d.framer); d.isStray(done) {
			d.endAtLine()
		} else {
			u, err = d.in.take(done)
		}
	}
	if d.quote.stray {
		u, err = d.in.next(&d.quote.line)
	}
	if err == nil {
		d.quote = openQuote{}
	}
	return u, err
}

func (d *csvDecoder) endAtLine() {
	d.in.rewind()
	d.quote.stray, d.framer.state, d.framer.breaks = true, cellStart, breakCounter{}
}

// isStray judges the row that is under way. A well-formed row stands, whatever its cells hold.
func (d *csvDecoder) isStray(done bool) bool {
	switch {
	case d.in.scanned > maxUnit:
		return true
	case done && d.in.breaks <= 1, !done && !d.in.eof:
		return false
	case d.framer.state == cellQuoted:
		return true
	case d.table == nil:
		return false
	}
	row := trimBreak(d.in.buf[:d.in.scanned])
	least, most := d.shape()
	cells, err := split(nil, row, d.table.Delimiter)
	if err != nil {
		return d.holdsRows(row)
	}
	// A line that closes the quote in the right way is no sign of a row.
	return (len(cells) < least || width(cells) > most) && d.holdsRows(beforeLastLine(row))
}

func beforeLastLine(text []byte) []byte { return text[:bytes.LastIndexAny(text, "\r\n")+1] }

// holdsRows reports whether at least half of the lines after the first are as wide as the table.
func (d *csvDecoder) holdsRows(text []byte) bool {
	least, most := d.shape()
	var cells []cell
	lines, rows := 0, 0
	for line := range bytes.FieldsFuncSeq(text, func(c rune) bool { return c == '\n' || c == '\r' }) {
		if lines++; lines == 1 {
			continue
		}
		var err error
		if cells, err = split(cells[:0], line, d.table.Delimiter); err != nil {
			cells = append(cells, cell{}) // which has a stray quote of its own
		}
		if len(cells) >= least && width(cells) <= most {
			rows++
		}
	}
	return rows > 0 && 2*rows >= lines-1
}

// giveUp waits for more of a quoted cell, and reports whether that was in vain.
func (d *csvDecoder) giveUp() bool {
	if d.MoreBy == nil || d.quote.stray || d.framer.state != cellQuoted || d.in.breaks == 0 {
		return false
	}
	if d.quote.since.IsZero() {
		d.quote.since = time.Now()
	}
	if d.MoreBy(d.quote.since.Add(quoteWaitWithRows)) {
		return false
	}
	if (d.table == nil || !d.holdsRows(beforeLastLine(d.in.buf))) && d.MoreBy(d.quote.since.Add(quoteWait)) {
		return false
	}
	d.endAtLine()
	return true
}
