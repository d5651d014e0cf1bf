// The spellings of ISO 8601 and its near relations. Every record with an event
// time comes through here, and time.Parse would need a try for each layout.

package timestamp

import "time"

// A reading is what a text says of a time.
type reading struct {
	year, month, day int
	clock            int // milliseconds since midnight

	offset    int // in milliseconds, if hasOffset
	hasOffset bool
	zone      string // an abbreviation, if it has one
}

// wall returns the time that r stands for in UTC, if there is such a day.
func (r *reading) wall() (unixMs int64, ok bool) {
	date := time.Date(r.year, time.Month(r.month), r.day, 0, 0, 0, 0, time.UTC)
	return date.UnixMilli() + int64(r.clock), r.month > 0 && r.day > 0 && (r.day <= 28 || date.Day() == r.day)
}

// Dated reports whether text starts like a date with - or /.
func Dated(text string) bool { return len(text) >= 8 && (text[4] == '-' || text[4] == '/') }

// calendar reads a date with - or /, then perhaps a time of day and a zone.
func (r *reading) calendar(text string) bool {
	c := cursor{rest: text}
	r.year = c.number(4, 4, 9999)
	c.need(text[4])
	r.month = c.number(1, 2, 12)
	c.need(text[4])
	r.day = c.number(1, 2, 31)
	if c.take('T') || c.take(' ') || c.take('t') {
		r.clock = c.number(1, 2, 24) * hour
		c.need(':')
		if r.clock += c.number(2, 2, 59) * minute; c.take(':') {
			r.clock += c.seconds()
		}
		if c.take(' '); c.rest != "" {
			c.zone(r)
		}
	}
	return c.done()
}

// compact reads 20010131, 20010131235958 and 20010131T235958Z.
func (r *reading) compact(text string) bool {
	c := cursor{rest: text}
	r.year, r.month, r.day = c.number(4, 4, 9999), c.number(2, 2, 12), c.number(2, 2, 31)
	if c.take('T') || c.atDigit() {
		if r.clock = c.number(2, 2, 23)*hour + c.number(2, 2, 59)*minute; c.atDigit() {
			r.clock += c.seconds()
		}
		if c.atDigit() {
			r.clock += c.number(3, 3, 999)
		} else if c.rest != "" {
			c.zone(r)
		}
	}
	return c.done()
}

type cursor struct {
	rest   string
	failed bool
}

func (c *cursor) done() bool { return !c.failed && c.rest == "" }

func (c *cursor) take(b byte) bool {
	if c.rest == "" || c.rest[0] != b {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

func (c *cursor) need(b byte) { c.failed = !c.take(b) || c.failed }

func (c *cursor) atDigit() bool { return c.rest != "" && c.rest[0]-'0' <= 9 }

func (c *cursor) number(fewest, most, largest int) (n int) {
	digits := 0
	for ; digits < most && c.atDigit(); digits++ {
		n, c.rest = n*10+int(c.rest[0]-'0'), c.rest[1:]
	}
	c.failed = c.failed || digits < fewest || n > largest
	return n
}

func (c *cursor) seconds() (ms int) {
	if ms = c.number(2, 2, 60) * 1000; c.take('.') || c.take(',') {
		ms += c.fraction()
	}
	return ms
}

// fraction reads the digits after a second's point.
func (c *cursor) fraction() (ms int) {
	c.failed = c.failed || !c.atDigit()
	for worth := 100; c.atDigit(); worth /= 10 {
		ms += c.number(1, 1, 9) * worth
	}
	return ms
}

// zone reads Z, an offset, an abbreviation, or the like of GMT+0100.
func (c *cursor) zone(r *reading) {
	if c.rest == "Z" || c.rest == "z" {
		c.rest, r.hasOffset = "", true
		return
	}
	name := c.capitals()
	if (name == "" || name == "GMT" || name == "UTC") && c.atSign() {
		c.offset(r)
	} else {
		r.zone, c.failed = name, c.failed || name == ""
	}
}

func (c *cursor) capitals() (word string) {
	n := 0
	for n < len(c.rest) && c.rest[n]-'A' < 26 {
		n++
	}
	word, c.rest = c.rest[:n], c.rest[n:]
	return word
}

func (c *cursor) atSign() bool { return c.rest != "" && (c.rest[0] == '+' || c.rest[0] == '-') }

func (c *cursor) offset(r *reading) {
	behind := c.take('-')
	if !behind {
		c.need('+')
	}
	r.offset, r.hasOffset = c.number(2, 2, 23)*hour, true
	if c.take(':') || c.atDigit() {
		if r.offset += c.number(2, 2, 59) * minute; c.take(':') {
			r.offset += c.number(2, 2, 59) * 1000
		}
	}
	if behind {
		r.offset = -r.offset
	}
}
