package format

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"time"
)

const (
	// multilineWait is how long a stream's last record waits for more of its lines.
	multilineWait = time.Second

	// maxMultiline bounds the text of a record, which fits record.MaxSize however it is escaped.
	maxMultiline = 2 << 20
)

// A multilineDecoder joins each line that does not match start to the one before.
type multilineDecoder struct {
	*Reader
	start  *regexp.Regexp
	framer lineFramer

	held    unit // the record that is under way, if it has a line
	since   time.Time
	ahead   unit // the line that ended it, if there is one
	overdue bool
	scratch []byte
}

func newMultilineDecoder(r *Reader) (*multilineDecoder, error) {
	start, err := regexp.Compile(r.spec.Multiline)
	return &multilineDecoder{Reader: r, start: start}, err
}

func (d *multilineDecoder) next() ([]byte, place, error) {
	for {
		u, err := d.nextLine()
		switch holds := d.held.line > 0; {
		case holds && (errors.Is(err, io.EOF) || err != nil && d.overdue):
			return d.release()
		case err != nil:
			return nil, place{}, err
		case !holds:
			d.held = u
			d.held.text = append([]byte(nil), u.text...)
		case u.tooLong || d.held.tooLong || d.start.Match(u.text):
			d.ahead = u
			return d.release()
		case len(d.held.text)+len(u.text) >= maxMultiline:
			d.warnf(d.held.line, "no line matches `multiline.start` within %d MiB, so the record is split", maxMultiline>>20)
			d.ahead = u
			return d.release()
		default:
			d.held.text, d.held.end = append(append(d.held.text, '\n'), u.text...), u.end
		}
		d.since, d.overdue = time.Time{}, false
	}
}

func (d *multilineDecoder) nextLine() (u unit, err error) {
	if u, d.ahead = d.ahead, (unit{}); u.line > 0 {
		return u, nil
	}
	return d.in.next(&d.framer)
}

func (d *multilineDecoder) release() ([]byte, place, error) {
	u := d.held
	u.text, d.held, d.overdue = bytes.TrimRight(u.text, " \t\n"), unit{}, false
	return d.asString(u, &d.scratch)
}

// giveUp waits for another line, and reports whether that was in vain.
func (d *multilineDecoder) giveUp() bool {
	if d.MoreBy == nil || d.held.line == 0 {
		return false
	}
	if d.since.IsZero() {
		d.since = time.Now()
	}
	d.overdue = !d.MoreBy(d.since.Add(multilineWait))
	return d.overdue
}
