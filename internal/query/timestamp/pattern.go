// strftime patterns. timefmt writes them. Its reader takes February 30 for a day
// in March, and asks the machine what CEST means, so they are read here.

package timestamp

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

// Format writes a time by a strftime pattern, in which %L is milliseconds.
func Format(t time.Time, pattern string) string {
	if strings.Contains(pattern, "%L") {
		pattern = strings.NewReplacer("%%", "%%", "%L", t.Format(".000")[1:]).Replace(pattern)
	}
	return timefmt.Format(t, pattern)
}

var (
	shorthands = strings.NewReplacer("%%", "%%",
		"%c", "%a %b %e %H:%M:%S %Y", "%+", "%a %b %e %H:%M:%S %Z %Y", "%v", "%e-%b-%Y", "%r", "%I:%M:%S %p",
		"%F", "%Y-%m-%d", "%D", "%m/%d/%y", "%x", "%m/%d/%y", "%T", "%H:%M:%S", "%X", "%H:%M:%S", "%R", "%H:%M")

	// A piece is a directive with its flags, which only matter to a writer, a run of spaces, or a character.
	piece = regexp.MustCompile(`(?s)%[-_0^:]*.?| +|.`)

	months   = strings.Fields("January February March April May June July August September October November December")
	weekdays = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	halves   = []string{"AM", "PM"}
)

const directives = "YGyCgmBbhAawuVUWedjkHlIPpMSsfLNZztn"

// A pattern is a list of directives, and of text that stands for itself.
type pattern []struct {
	verb byte
	text string
}

func compile(format string) (p pattern, err error) {
	pieces := piece.FindAllString(shorthands.Replace(format), -1)
	p = make(pattern, len(pieces))
	for i, text := range pieces {
		switch last := text[len(text)-1]; {
		case text[0] == ' ':
			p[i].verb = 't'
		case text[0] != '%':
			p[i].text = text
		case text == "%%":
			p[i].text = "%"
		case strings.IndexByte(directives, last) >= 0:
			p[i].verb = last
		default:
			return nil, fmt.Errorf("%q is not a strftime pattern that can be read: there is no %s", format, text)
		}
	}
	if p.has("V") && p.has("Yy") && !p.has("de") {
		return nil, fmt.Errorf("%q is not a strftime pattern that can be read: the year of the week %%V is %%G", format)
	}
	return p, nil
}

func (p pattern) has(verbs string) bool {
	for _, d := range p {
		if strings.IndexByte(verbs, d.verb) >= 0 {
			return true
		}
	}
	return false
}

// yearless reports whether p reads a day of the year, but not which year.
func (p pattern) yearless() bool { return p.has("mBbhjVUW") && !p.has("YGyCgs") }

// read reads text into r, whose year stands unless text has one.
func (p pattern) read(text string, r *reading) bool {
	var (
		c                    = cursor{rest: text}
		century, weekday     = -1, -1
		hours, yearDay, week int
		weekVerb             byte
		hasDay, afternoon    bool
	)
	r.month, r.day = 1, 1
	for _, d := range p {
		switch d.verb {
		case 0:
			rest, found := strings.CutPrefix(c.rest, d.text)
			c.rest, c.failed = rest, c.failed || !found
		case 't', 'n':
			rest := strings.TrimLeft(c.rest, " \t\n\v\f\r")
			c.rest, c.failed = rest, c.failed || len(rest) == len(c.rest)
		case 'Y', 'G':
			r.year = c.number(1, 4, 9999)
		case 'y', 'g':
			r.year = 1969 + (c.number(1, 2, 99)+31)%100
		case 'C':
			century = c.number(1, 2, 99)
		case 'm':
			r.month = c.padded(1, 12)
		case 'B', 'b', 'h':
			r.month = c.name(months) + 1
		case 'd', 'e':
			r.day, hasDay = c.padded(1, 31), true
		case 'j':
			yearDay = c.number(1, 3, 366)
			c.failed = c.failed || yearDay == 0
		case 'V', 'U', 'W':
			week, weekVerb = c.number(1, 2, 53), d.verb
		case 'A', 'a':
			weekday = c.name(weekdays)
		case 'w', 'u':
			weekday = c.number(1, 1, 7) % 7
		case 'H', 'k':
			hours = c.padded(0, 23)
		case 'I', 'l':
			hours = c.padded(1, 12)
		case 'p', 'P':
			afternoon = c.name(halves) == 1
		case 'M':
			r.clock += c.number(1, 2, 59) * minute
		case 'S':
			r.clock += c.number(1, 2, 60) * 1000
		case 'f', 'L', 'N':
			r.clock += c.fraction()
		case 's':
			c.epoch(r)
		case 'z', 'Z':
			if !c.atSign() && d.verb == 'Z' { // it leaves the offset of GMT+0100 to a %z
				r.zone = c.capitals()
				c.failed = c.failed || r.zone == ""
			} else {
				c.zone(r)
			}
		}
	}
	if afternoon && hours < 12 {
		hours += 12
	} else if !afternoon && hours == 12 && p.has("Pp") {
		hours = 0
	}
	if r.clock += hours * hour; century >= 0 {
		r.year = century*100 + r.year%100
	}
	switch {
	case hasDay:
	case yearDay > 0:
		year := r.year
		r.setDate(time.Date(year, time.January, yearDay, 0, 0, 0, 0, time.UTC))
		return c.done() && r.year == year
	case weekVerb != 0:
		r.setDate(dayOfWeek(r.year, week, weekday, weekVerb))
	}
	return c.done()
}

func (r *reading) setDate(t time.Time) { r.year, r.month, r.day = t.Year(), int(t.Month()), t.Day() }

// dayOfWeek returns a day of a week as %V, %U or %W counts them; for a weekday of -1, its first.
func dayOfWeek(year, week, weekday int, verb byte) time.Time {
	// The first week is the one that holds this day of January.
	january, start := 7, int(time.Monday)
	switch verb {
	case 'V':
		january = 4
	case 'U':
		start = int(time.Sunday)
	}
	if weekday < 0 {
		weekday = start
	}
	t := time.Date(year, time.January, january, 0, 0, 0, 0, time.UTC)
	return t.AddDate(0, 0, (week-1)*7+(weekday-start+7)%7-(int(t.Weekday())-start+7)%7)
}

// padded reads one or two digits, which may follow a space.
func (c *cursor) padded(least, largest int) int {
	c.take(' ')
	n := c.number(1, 2, largest)
	c.failed = c.failed || n < least
	return n
}

// name reads one of names or its first three letters, in any case, and returns its index.
func (c *cursor) name(names []string) int {
	for i, name := range names {
		for _, n := range [...]int{len(name), min(len(name), 3)} {
			if len(c.rest) >= n && strings.EqualFold(c.rest[:n], name[:n]) {
				c.rest = c.rest[n:]
				return i
			}
		}
	}
	c.failed = true
	return 0
}

// epoch reads seconds since 1970.
func (c *cursor) epoch(r *reading) {
	start := c.rest
	c.take('-')
	c.rest = strings.TrimLeft(c.rest, "0123456789")
	seconds, err := strconv.ParseInt(start[:len(start)-len(c.rest)], 10, 40)
	r.setDate(time.Unix(seconds, 0).UTC())
	r.clock += int(seconds*1000 - Floor(seconds*1000, Day))
	r.hasOffset, c.failed = true, c.failed || err != nil
}
