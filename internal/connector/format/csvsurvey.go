package format

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"unicode"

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

// A survey is the start of a CSV text, read before any record is returned.
type survey struct {
	begun     bool
	above     lineFramer // for what stands above the header, which need not be CSV
	delimiter string     // as stated, by the connector or by a sep= line
	first     unit       // the header, or the first row if there is none
	rows      []unit     // the sample, until it has been returned
	size      int
}

var excelSeparator = regexp.MustCompile(`^"?sep=([` + usualDelimiters + `])"?$`)

// readHeader sets d.table, unless that is done.
func (d *csvDecoder) readHeader() error {
	s := &d.survey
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
	if stated := d.survey.delimiter; stated != "" {
		if !bytes.Contains(u.text, []byte(stated)) && bytes.IndexByte(u.text, delimiter) >= 0 && d.spec.Header != topology.NoHeader {
			d.warnf(u.line, "the header has no %q, so there is one column; set `delimiter: %q` if that separates its cells", stated, string(delimiter))
		}
		delimiter = stated[0]
	} else if rival != 0 {
		return d.errorf(u.line, "either %q or %q could separate the cells of `%s`; say which with `delimiter:`", delimiter, rival, record.Excerpt(u.text))
	}
	d.table, d.framer = &table{Delimiter: delimiter}, newRowFramer(string(delimiter))
	if d.spec.Header == topology.NoHeader {
		d.survey.rows = append(d.survey.rows, u)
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
	for s := &d.survey; len(s.rows) < sampleRows && s.size < sampleSize; {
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
		if d.survey.delimiter == "" {
			delimiter, _ = sniff(u.text) // a title need not show the table's
		}
		cells, _ := split(nil, u.text, delimiter)
		return cells[:width(cells)]
	}
	first := len(cellsOf(d.survey.first))
	rows := d.survey.rows[:min(len(d.survey.rows), 2*titleRows)]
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
	return d.errorf(d.survey.first.line, "`%s` looks like a title, since line %d has more cells; set `header: %[2]d` if that is the header, or else `header: %d`",
		record.Excerpt(d.survey.first.text), rows[header].line, d.survey.first.line)
}

// checkSingleColumn refuses one column of numbers that are split at their decimal comma.
func (d *csvDecoder) checkSingleColumn() error {
	rows := d.survey.rows
	if len(d.table.Columns) != 1 || d.survey.delimiter != "" || slices.ContainsFunc(rows, func(u unit) bool {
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

// A tally counts the kinds of cell that a column has in the sample.
type tally struct {
	filled  int
	plain   int // numbers as they stand
	comma   int // numbers if the decimal mark is a comma
	styled  int // numbers that are not plain
	odd     []byte
	oddLine int // of odd, the first cell that is not a plain number

	fractions   int // plain numbers whose point cannot separate thousands
	grouped     []byte
	groupedLine int // of grouped, the first plain number whose point can
}

var (
	// styledNumber matches 1,234.5, 1 234,5, +1, −1, (1), 1-, .5, $1 and 1%.
	styledNumber  = regexp.MustCompile(`^[-+−(]?\p{Sc}?(\pN*|\pN{1,3}([,.'\p{Zs}]\pN{3})+)([.,．]\pN+)?\p{Zs}?[-)%\p{Sc}]?$`)
	groupedNumber = regexp.MustCompile(`^-?[1-9][0-9]{0,2}\.[0-9]{3}$`)
	zeroLedCode   = regexp.MustCompile(`^0[0-9]+$`)
)

func (t *tally) add(text []byte, line int, decimal string) {
	var scratch [32]byte
	t.filled++
	if _, ok := appendNumber(scratch[:0], text, ","); ok {
		t.comma++
	}
	if _, ok := appendNumber(scratch[:0], text, decimal); ok {
		t.plain++
		switch {
		case !bytes.Contains(text, []byte(".")):
		case !groupedNumber.Match(text):
			t.fractions++
		case t.grouped == nil:
			t.grouped, t.groupedLine = text, line
		}
		return
	}
	if bytes.ContainsFunc(text, unicode.IsDigit) && styledNumber.Match(text) {
		t.styled++
	}
	if t.odd == nil {
		t.odd, t.oddLine = text, line
	}
}

func (d *csvDecoder) inferTypes() error {
	tallies := make([]tally, len(d.fields))
	for _, u := range d.survey.rows {
		if d.split(u) != nil || !d.fits() || d.isHeader() {
			continue
		}
		for i, c := range d.cells {
			if !c.isEmpty() {
				tallies[i].add(bytes.TrimSpace(c.text), u.line, d.spec.Decimal)
			}
		}
	}
	numericTitle := ""
	for i, t := range tallies {
		column, name := &d.table.Columns[i], quote(d.fields[i].name)
		switch column.Numeric = t.plain == t.filled; {
		case column.Numeric && record.IsNumber([]byte(column.Title)):
			numericTitle = column.Title
		case column.Numeric && t.grouped != nil && t.fractions == 0 && d.spec.Decimal == "" && d.table.Delimiter == ';':
			// Where cells are separated by semicolons, points often separate thousands.
			d.warnf(t.groupedLine, "column %s holds %s, which is read as a fraction; set `decimal: \".\"` if it is one, "+
				"or save the file without thousands separators", name, quote(t.grouped))
		case column.Numeric || d.fields[i].kind != "":
		case t.comma == t.filled && d.spec.Decimal == "" && d.table.Delimiter != ',':
			return d.errorf(t.oddLine, "column %s holds %s; set `decimal: \",\"` if that is a decimal comma, or `decimal: \".\"` to keep it as text", name, quote(t.odd))
		case t.plain > 0 && t.plain == t.filled-1 && d.mayBeHeader(t.oddLine):
			d.warnf(t.oddLine, "column %s is read as text, because of %s; set `header: %d` if this row is the header, or else correct it, or set `types:`", name, quote(t.odd), t.oddLine)
		case 2*(t.plain+t.styled) > t.filled && !zeroLedCode.Match(t.odd):
			d.warnf(t.oddLine, "column %s is read as text, because %s is not a plain number; `types:` and `decimal:` settle this", name, quote(t.odd))
		}
	}
	if numericTitle != "" && d.spec.Header == 0 {
		line := d.survey.first.line
		d.warnf(line, "the header names a column %s; if this row is data, set `header: false` and `columns:`, or else `header: %d`", quote(numericTitle), line)
	}
	return nil
}

// mayBeHeader reports whether a line is the first row, and holds no digit.
func (d *csvDecoder) mayBeHeader(line int) bool {
	first := d.survey.rows[0]
	return d.spec.Header == 0 && line == first.line && !bytes.ContainsFunc(first.text, unicode.IsDigit)
}
