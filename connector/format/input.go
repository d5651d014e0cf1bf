package format

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

const (
	maxUnit = record.MaxSize + len("\r\n")
	minRead = 4 << 10
)

// errStarved says that the input must be filled before anything more is read.
var errStarved = errors.New("more input is needed")

// A place is a point in the text.
type place struct {
	Offset int64 `json:"offset"` // bytes before it
	Lines  int   `json:"lines"`  // line breaks before it
}

// A unit is the text of one record: a line, a row or an element.
type unit struct {
	text    []byte // without its line break; only the first record.MaxSize bytes if tooLong
	line    int    // on which it starts, from 1
	end     place
	tooLong bool
}

// A framer finds the ends of units. It is shown each byte once, so a unit can
// be passed over without being held.
type framer interface {
	// scan returns how much of data belongs to the current unit, how many line
	// breaks that has, and whether the unit ends there.
	scan(data []byte) (n, breaks int, done bool)
}

// An input buffers text. It never writes over what it has lent, so slices of
// it can become records without a copy.
type input struct {
	place    // of buf[0]
	src      io.Reader
	buf      []byte // what is read and not yet consumed
	spare    []byte // all of buf's memory, until some of it is lent
	eof      bool
	hasCR    bool // some has been read
	skipLong bool // find the end of a unit that is too long, which may take for ever

	// The unit that is under way.
	scanned int    // bytes of buf
	breaks  int    // line breaks
	head    []byte // its start, once it has proved too long
}

func (in *input) fill() error {
	if cap(in.buf)-len(in.buf) < minRead {
		size := min(max(2*len(in.buf), chunkSize), maxUnit+chunkSize)
		if cap(in.spare) < size {
			in.spare = make([]byte, 0, size)
		}
		in.buf = append(in.spare, in.buf...)
	}
	n, err := in.src.Read(in.buf[len(in.buf):cap(in.buf)])
	in.buf = in.buf[:len(in.buf)+n]
	in.hasCR = in.hasCR || bytes.IndexByte(in.buf[len(in.buf)-n:], '\r') >= 0
	if errors.Is(err, io.EOF) {
		in.eof, err = true, nil
	}
	return err
}

func (in *input) consume(n int) {
	in.buf = in.buf[n:]
	in.Offset += int64(n)
}

// next returns the next unit, errStarved or io.EOF. The end of the text ends
// a unit.
func (in *input) next(f framer) (unit, error) { return in.take(in.scan(f)) }

// scan extends the unit that is under way, and reports whether it has ended.
func (in *input) scan(f framer) bool {
	n, breaks, done := f.scan(in.buf[in.scanned:])
	in.scanned += n
	in.breaks += breaks
	return done
}

// rewind forgets the unit that is under way, so that it can be framed otherwise.
func (in *input) rewind() { in.scanned, in.breaks = 0, 0 }

// take is the second half of next.
func (in *input) take(done bool) (unit, error) {
	if in.scanned > maxUnit && in.head == nil {
		in.lend()
		in.head = in.buf[:record.MaxSize:record.MaxSize]
		done = done || !in.skipLong
	}
	if in.head != nil {
		in.consume(in.scanned)
		in.scanned = 0
	}
	switch {
	case !done && !in.eof:
		return unit{}, errStarved
	case !done && in.scanned == 0 && in.head == nil:
		return unit{}, io.EOF
	}

	in.lend()
	u := unit{text: in.head, line: in.Lines + 1, tooLong: in.head != nil}
	if !u.tooLong {
		u.text = slices.Clip(trimBreak(in.buf[:in.scanned]))
	}
	in.consume(in.scanned)
	in.Lines += in.breaks
	in.scanned, in.breaks, in.head = 0, 0, nil
	u.end = in.place
	return u, nil
}

// lend keeps what has been read from being written over.
func (in *input) lend() { in.spare = nil }

// lineWindow is how many bytes are searched for an LF at once. Text whose lines end in CR alone
// would otherwise be searched to its end for every line.
const lineWindow = 1 << 10

// plainLine returns the next line and its size with its LF or CRLF, if no unit is under way.
// That is the usual line, and a short cut past next. It is good until the next fill, unless it is lent.
func (in *input) plainLine() (line []byte, size int) {
	if in.head != nil || in.scanned > 0 {
		return nil, 0
	} else if !in.hasCR {
		n := max(bytes.IndexByte(in.buf, '\n'), 0)
		return in.buf[:n:n], n + 1
	}
	n := bytes.IndexByte(in.buf[:min(len(in.buf), lineWindow)], '\n') + 1
	if line = trimBreak(in.buf[:n]); bytes.IndexByte(line, '\r') >= 0 {
		return nil, 0
	}
	return slices.Clip(line), n
}

// passLine consumes a plain line.
func (in *input) passLine(size int) {
	in.consume(size)
	in.Lines++
}

// isShort reports whether the input ends within what may yet be a plain line. Waiting for the rest
// spares framing it, which would lend the buffer.
func (in *input) isShort() bool {
	return !in.eof && in.scanned == 0 && in.head == nil && len(in.buf) < minRead && !bytes.ContainsAny(in.buf, "\r\n")
}

func trimBreak(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}

// A lineFramer ends a unit at LF, CRLF or CR.
type lineFramer struct{ afterCR bool }

func (f *lineFramer) scan(data []byte) (n, breaks int, done bool) {
	for n < len(data) {
		if f.afterCR {
			f.afterCR = false
			if data[n] == '\n' {
				n++
			}
			return n, 1, true
		}
		part := data[n:min(n+lineWindow, len(data))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			n, f.afterCR = n+cr+1, true
		} else if n += len(part); lf >= 0 {
			return n + 1, 1, true
		}
	}
	return n, 0, false
}

// A breakCounter counts LF, CRLF and CR as one line break each.
type breakCounter struct{ afterCR bool }

func (b *breakCounter) count(c byte) int {
	isBreak := c == '\r' || c == '\n' && !b.afterCR
	b.afterCR = c == '\r'
	if isBreak {
		return 1
	}
	return 0
}
