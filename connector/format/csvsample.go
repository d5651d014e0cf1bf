package format

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	sampleRows = 1000
	sampleSize = 16 << 20 // bytes; ends the sample early if rows are huge
	titleRows  = 20       // how far down a header is looked for

	// maxHeader keeps checkpoints small, since each one holds the header.
	maxHeader = 256 << 10
)

// A sample is the start of a CSV text, read before any record is returned.
type sample struct {
	begun     bool
	above     lineFramer // for what stands above the header, which need not be CSV
	delimiter string     // as stated, by the connector or by a sep= line
	first     unit       // the header, or the first row if there is none
	rows      []unit     // the sample, until it has been returned
	size      int
	caption   int // the line of a first row that is no data, if there is one
}

var excelSeparator = regexp.MustCompile(`^"?sep=([` + usualDelimiters + `])"?$`)

// readHeader sets d.table, unless that is done.
func (d *csvDecoder) readHeader() error {
	s := &d.sample
	if !s.begun {
		s.begun, s.delimiter = true, d.spec.Delimiter
		d.framer = newRowFramer(cmp.Or(s.delimiter, usualDelimiters))
	}
	for d.table == nil {
		read, isAbove := d.readRow, d.in.Lines+1 < d.spec.Header
		if isAbove {
			read = func() (unit, error) { return d.in.next(&s.above) }
		}
		u, err := read()
		switch {
		case errors.Is(err, io.EOF) && d.spec.Header > 1 && d.in.Offset > 0:
			return d.errorf(d.spec.Header, "the input ends before its header; correct `header:`")
		case err != nil:
			return err
		case u.tooLong:
			return d.errorf(u.line, "%v; check `format:`", record.ErrTooLarge)
		case u.line == 1 && excelSeparator.Match(u.text):
			s.delimiter = cmp.Or(s.delimiter, string(excelSeparator.FindSubmatch(u.text)[1]))
		case !isAbove && len(bytes.Trim(u.text, usualDelimiters+` "`)) > 0:
			s.first = u
			return d.setHeader(u)
		}
	}
	return nil
}

func (d *csvDecoder) setHeader(u unit) error {
	if problem := notText(u.text, true); problem != "" {
		return d.errorf(u.line, "%s", problem)
	}
	if bytes.HasPrefix(bytes.TrimLeft(u.text, "[ "), []byte(`{"`)) && d.spec.Header == 0 {
		return d.errorf(u.line, "this is JSON, not a CSV header; set `format: jsonl` or `format: json`")
	}
	delimiter, rival := sniff(u.text)
	if stated := d.sample.delimiter; stated != "" {
		if !bytes.Contains(u.text, []byte(stated)) && bytes.IndexByte(u.text, delimiter) >= 0 && d.spec.Header != topology.NoHeader {
			d.warnf(u.line, "the header has no %q, so there is one column; set `delimiter: %q` if that separates its cells", stated, string(delimiter))
		}
		delimiter = stated[0]
	} else if rival != 0 {
		return d.errorf(u.line, "either %q or %q could separate the cells of `%s`; say which with `delimiter:`", delimiter, rival, record.Excerpt(u.text))
	}
	d.table, d.framer = &table{Rules: currentRules, Delimiter: delimiter}, newRowFramer(string(delimiter))
	if d.spec.Header == topology.NoHeader {
		d.sample.rows = append(d.sample.rows, u)
		d.table.Columns = make([]column, len(d.spec.Columns))
		return nil
	}
	if len(u.text) > maxHeader {
		return d.errorf(u.line, "the header is longer than the limit of %d KiB; check `format:` and `header:`", maxHeader>>10)
	}
	if err := d.split(u); err != nil {
		return d.errorf(u.line, "cannot read the header: %v; if it is on another line, set `header:`", err)
	}
	for _, c := range d.cells {
		d.table.Columns = append(d.table.Columns, column{Title: string(c.title())})
		d.table.Padded = d.table.Padded || !c.quoted && len(bytes.TrimSpace(c.text)) < len(c.text)
	}
	return nil
}

func (d *csvDecoder) readSample() error {
	for s := &d.sample; len(s.rows) < sampleRows && s.size < sampleSize; {
		start := d.in.Offset
		u, err := d.readRow()
		switch {
		case errors.Is(err, io.EOF), err != nil && len(s.rows) > 0 && d.MoreSoon != nil && !d.MoreSoon():
			return nil
		case err != nil:
			return err
		case d.split(u) != nil || !d.isBlank():
			s.rows = append(s.rows, u)
		}
		if len(s.rows) > 0 { // blank rows count too, since the sample holds on to their buffers
			s.size += int(u.end.Offset - start)
		}
		if u.tooLong {
			break
		}
	}
	return nil
}

// checkTitle refuses a first row that is narrower than the table below it, if
// a row further down looks like the header. Which lines to drop is not guessed.
func (d *csvDecoder) checkTitle() error {
	if d.spec.Header != 0 {
		return nil
	}
	cellsOf := func(u unit) []cell {
		delimiter := d.table.Delimiter
		if d.sample.delimiter == "" {
			delimiter, _ = sniff(u.text) // a title need not show the table's
		}
		cells, _ := split(nil, u.text, delimiter)
		return cells[:width(cells)]
	}
	first := len(cellsOf(d.sample.first))
	rows := d.sample.rows[:min(len(d.sample.rows), 2*titleRows)]
	if !slices.ContainsFunc(rows, func(u unit) bool { return bytes.IndexByte(u.text, d.table.Delimiter) >= 0 }) {
		first = 1 // its comma is punctuation
	}
	header, headerWidth, wider := -1, first, 0
	for i, u := range rows {
		cells := cellsOf(u)
		isData := slices.ContainsFunc(cells, func(c cell) bool { return c.isEmpty() || record.IsNumber(c.text) })
		// A header may hold years, or leave its corner empty. Then it takes a row that is much wider.
		if len(cells) > headerWidth && (!isData || len(cells) > 2*headerWidth) && i < titleRows {
			header, headerWidth, wider = i, len(cells), 0
		} else if len(cells) > first {
			wider++
		}
	}
	if below := len(rows) - header - 1; header < 0 || 2*wider <= below {
		return nil
	}
	return d.errorf(d.sample.first.line, "`%s` looks like a title, since line %d has more cells; set `header: %[2]d` if that is the header, or else `header: %d`",
		record.Excerpt(d.sample.first.text), rows[header].line, d.sample.first.line)
}

// checkSingleColumn refuses one column of numbers that are split at their decimal comma.
func (d *csvDecoder) checkSingleColumn() error {
	rows := d.sample.rows
	if len(d.table.Columns) != 1 || d.sample.delimiter != "" || slices.ContainsFunc(rows, func(u unit) bool {
		_, ok := appendNumber(nil, bytes.TrimSpace(u.text), ",")
		return !ok
	}) {
		return nil
	}
	if i := slices.IndexFunc(rows, func(u unit) bool { return bytes.IndexByte(u.text, ',') >= 0 }); i >= 0 {
		return d.errorf(rows[i].line, "the only column holds %s; set `decimal: \",\"` and `delimiter: \";\"` if that is a decimal comma", quote(rows[i].text))
	}
	return nil
}
