// The spellings of ISO 8601 and its near relations. Every record with an event
// time comes through here, and time.Parse would need a try for each layout.

package timestamp

import (
	"strings"
	"time"
)

// calendar reads a date with - or /, then perhaps a time of day and a zone.
func calendar(text string) (unixMs int64, ok bool) {
	if len(text) < 8 || text[4] != '-' && text[4] != '/' {
		return 0, false
	}
	c := cursor{rest: text}
	year := c.number(4, 4, 9999)
	c.need(text[4])
	month := c.number(1, 2, 12)
	c.need(text[4])
	day := c.number(1, 2, 31)
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if month == 0 || day == 0 || day > 28 && date.Day() != day {
		return 0, false
	}
	unixMs = date.UnixMilli()
	if c.take('T') || c.take(' ') || c.take('t') {
		unixMs += int64(c.clock())
		unixMs -= int64(c.zone())
	}
	return unixMs, !c.failed && c.rest == "" && Valid(unixMs)
}

type cursor struct {
	rest   string
	failed bool
}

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

func (c *cursor) clock() (ms int) {
	ms = c.number(1, 2, 24) * 3600_000
	c.need(':')
	ms += c.number(2, 2, 59) * 60_000
	if !c.take(':') {
		return ms
	}
	ms += c.number(2, 2, 60) * 1000
	if c.take('.') || c.take(',') {
		c.failed = c.failed || !c.atDigit()
		for worth := 100; c.atDigit(); worth /= 10 {
			ms += c.number(1, 1, 9) * worth
		}
	}
	return ms
}

func (c *cursor) zone() (ms int) {
	c.take(' ')
	sign := 1
	switch {
	case c.take('Z') || c.take('z'):
		return 0
	case c.take('-'):
		sign = -1
	case !c.take('+'):
		c.rest = strings.TrimPrefix(c.rest, "UTC")
		return 0
	}
	ms = c.number(2, 2, 23) * 3600_000
	if c.take(':') || c.atDigit() {
		ms += c.number(2, 2, 59) * 60_000
	}
	return sign * ms
}
