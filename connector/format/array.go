package format

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

type arrayPhase uint8

const (
	beforeArray arrayPhase = iota
	afterOpening
	afterComma
	inElement
	afterElement
	afterArray
)

// An arrayDecoder reads the elements of one JSON array. A bad element can be
// skipped if its brackets and quotes pair up. Damage to the array itself is
// final, since nothing then shows where the next element starts.
type arrayDecoder struct {
	*Reader
	phase   arrayPhase
	framer  elementFramer
	breaks  breakCounter
	compact bytes.Buffer
}

func newArrayDecoder(r *Reader) *arrayDecoder {
	if r.at.Records > 0 {
		return &arrayDecoder{Reader: r, phase: afterElement}
	}
	return &arrayDecoder{Reader: r}
}

func (d *arrayDecoder) next() ([]byte, place, error) {
	for d.phase != inElement {
		if err := d.step(); err != nil {
			return nil, place{}, err
		}
	}
	u, err := d.in.next(&d.framer)
	if err != nil {
		return nil, place{}, err
	}
	d.phase, d.breaks = afterElement, breakCounter{}

	err = record.ErrTooLarge
	if !u.tooLong {
		err = record.Validate(u.text)
	}
	if err != nil {
		return d.refuseElement(u, err)
	}
	if u.end.Lines < u.line {
		return u.text, u.end, nil
	}
	d.compact.Reset()
	if err := json.Compact(&d.compact, u.text); err != nil {
		return d.refuseElement(u, err)
	}
	return d.keep(d.compact.Bytes()), u.end, nil
}

func (d *arrayDecoder) refuseElement(u unit, err error) ([]byte, place, error) {
	remedy := "split it"
	if bad, ok := errors.AsType[*record.SyntaxError](err); ok {
		u.line += bytes.Count(u.text[:bad.Offset], []byte("\n"))
		remedy = cmp.Or(notText(u.text, false), "correct its JSON")
	}
	return d.refuse(u, "element %d of the array: %v in `%s`; %s", d.at.Records+1, err, record.Excerpt(u.text), remedy)
}

// step takes one byte between elements, or sees that an element starts.
func (d *arrayDecoder) step() error {
	line := d.in.Lines + 1
	if len(d.in.buf) == 0 {
		switch {
		case !d.in.eof:
			return errStarved
		case d.phase == beforeArray:
			return d.errorf(line, "the input is empty; an array with no records is written []")
		case d.phase != afterArray:
			return d.errorf(line, "the input ends before the array's closing ]; it may have been cut short")
		}
		return io.EOF
	}

	switch c := d.in.buf[0]; {
	case isSpace(c):
	case c == '[' && d.phase == beforeArray:
		d.phase = afterOpening
	case c == ',' && d.phase == afterElement:
		d.phase = afterComma
	case c == ']' && (d.phase == afterOpening || d.phase == afterElement):
		d.phase = afterArray
	case d.phase == beforeArray && c == '{':
		return d.errorf(line, "expected an array but found an object; set `format: jsonl` if each line is a record, or else extract the array, as `jq .items` does")
	case d.phase == beforeArray:
		return d.errorf(line, "expected an array's [ but found %q; set `format:` if this is not JSON, or `encoding:` if it is not UTF-8", c)
	case d.phase == afterArray:
		return d.errorf(line, "text follows the array's closing ]; remove it, or set `format: jsonl` if each line is a record")
	case c == 0:
		return d.errorf(line, "%s", notText([]byte{c}, true))
	case d.phase == afterElement:
		return d.errorf(line, "expected ',' or ']' after element %d of the array but found %q; correct its JSON", d.at.Records, c)
	case c == ',' || c == ']' || c == '}':
		return d.errorf(line, "expected element %d of the array but found %q; JSON allows no spare commas or brackets", d.at.Records+1, c)
	default:
		d.phase, d.framer = inElement, elementFramer{}
		return nil
	}
	d.in.Lines += d.breaks.count(d.in.buf[0])
	d.in.consume(1)
	return nil
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// An elementFramer ends a unit where its brackets or quotes close, so that an
// element on a pipe does not wait for the comma after it.
type elementFramer struct {
	depth             int
	inString, escaped bool
	breaks            breakCounter
}

func (f *elementFramer) scan(data []byte) (n, breaks int, done bool) {
	for i, c := range data {
		if f.depth == 0 && !f.inString && (c == ',' || c == ']' || isSpace(c)) {
			return i, breaks, true
		}
		breaks += f.breaks.count(c)
		closes := false
		switch {
		case f.escaped:
			f.escaped = false
		case c == '"':
			closes, f.inString = f.inString, !f.inString
		case f.inString:
			f.escaped = c == '\\'
		case c == '{' || c == '[':
			f.depth++
		case c == '}' || c == ']':
			closes = true
			f.depth--
		}
		if closes && f.depth <= 0 {
			return i + 1, breaks, true
		}
	}
	return len(data), breaks, false
}
