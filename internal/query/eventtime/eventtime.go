// Package eventtime turns the times of a lane's records into its watermark.
//
// A finite file's watermark follows from the file alone, so reading it again makes the
// same records late. A live lane's also depends on the wall clock, and such a lane
// commits before it sends.
package eventtime

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A time far ahead of the rest is a leap. It moves the watermark only once the
// records behind it agree, so that one bad clock does not make all else late.
const (
	minLeap     = int64(time.Hour / time.Millisecond)
	leapFactor  = 16 // times the usual gap between records
	longLeap    = 30 * 24 * minLeap
	witnesses   = 2 // records in a row that confirm a leap
	moreForLong = 16
)

// maxTime keeps sums of times far from overflow, and exact in a tab.
const maxTime = 1 << 50

// A Setting is what `time:` says.
type Setting struct {
	Field, Format, Zone string
	Lateness            time.Duration
	Adaptive            bool // no lateness was stated
}

// A Rule says where records keep their time, and how long to wait for stragglers.
type Rule struct {
	Setting
	parser *timestamp.Parser
}

// NewRule returns the rule of a setting.
func NewRule(s Setting) (*Rule, error) {
	zone, err := timestamp.Zone(s.Zone)
	if err != nil {
		return nil, err
	}
	parser, err := timestamp.New(s.Format, zone)
	return &Rule{s, parser}, err
}

// ModifiedField is where a record's meta says when its file was modified, in Unix
// milliseconds. It is there only if some rule is Yearless.
const ModifiedField = "modified"

// Yearless reports whether the times have no year, which then follows from when they were written.
func (rule *Rule) Yearless() bool { return rule.parser.Yearless() }

// Read returns the event time of a record that follows those that a clock has seen.
// arrival is when it was read.
func (rule *Rule) Read(c *wire.Clock, r *record.Record, arrival int64) (int64, error) {
	value := record.Lookup(r.Data, rule.Field)
	if value == nil {
		return 0, fmt.Errorf("it has no field %q, which `time:` names", rule.Field)
	}
	written := arrival
	if rule.Yearless() && r.Meta != "" {
		if modified, err := strconv.ParseInt(string(record.Lookup([]byte(r.Meta), ModifiedField)), 10, 64); err == nil {
			written = modified
		}
	}
	t, err := rule.parser.Parse(value, written, cmp.Or(c.Previous, timestamp.Unknown))
	if err == nil && (t < -maxTime || t > maxTime) {
		err = errors.New("it is out of range")
	}
	if err != nil {
		return 0, fmt.Errorf("its time in %q: %w", rule.Field, err)
	}
	c.Previous = t
	return t, nil
}

// Stamp gives r its event time, and notes in it whether that is behind a watermark.
func Stamp(r *record.Record, t, watermark int64) (late bool) {
	if r.Time, late = t, t < watermark; late {
		r.FallBehind(watermark)
	} else {
		r.CatchUp()
	}
	return late
}

// SeeFinite moves the clock of a lane that comes from finite files. Unless a lateness
// is stated nothing in them is late, so only a Forecast can move its watermark.
func (rule *Rule) SeeFinite(c *wire.Clock, t int64) {
	if !rule.Adaptive {
		see(c, t)
		raise(c, c.High-rule.Lateness.Milliseconds())
	}
}

// see moves the latest time that a clock believes.
func see(c *wire.Clock, t int64) {
	if !c.Running {
		if c.Leaps == 0 { // the first record may be the bad one
			c.Leaps, c.Leap = 1, t
			return
		}
		start(c, min(t, c.Leap))
		t = max(t, c.Leap)
	}
	for {
		ahead := t - c.High
		if ahead < min(max(minLeap, leapFactor*c.Gap), longLeap) { // one long pause must not excuse the next
			c.Leaps = 0
			advance(c, t)
			return
		}
		if c.Leaps++; c.Leaps == 1 || t < c.Leap {
			c.Leap = t
		}
		if c.Leaps < witnesses || c.Leaps < moreForLong && c.Leap-c.High > max(longLeap, leapFactor*c.Gap) {
			return
		}
		c.Leaps = 0
		advance(c, c.Leap) // and t may be a leap from there
	}
}

func start(c *wire.Clock, t int64) {
	c.Running, c.High, c.Watermark, c.Leaps = true, t, -maxTime, 0
}

func advance(c *wire.Clock, t int64) {
	c.Gap = max(t-c.High, c.Gap-(c.Gap+15)/16)
	c.High = max(c.High, t)
}

func raise(c *wire.Clock, watermark int64) {
	if c.Running {
		c.Watermark = max(c.Watermark, watermark)
	}
}

// Merge returns the watermark of several lanes together: the lowest, of those that
// are not idle. If all are, it is idle too, and the highest. A nil one is unknown.
func Merge(lanes ...*wire.Watermark) *wire.Watermark {
	var lowest, highest *wire.Watermark
	for _, w := range lanes {
		switch {
		case w.GetIdle():
			if highest == nil || w.At() > highest.At() {
				highest = w
			}
		case !w.GetKnown():
			return nil
		case lowest == nil || w.Time < lowest.Time:
			lowest = w
		}
	}
	if lowest != nil {
		return lowest
	}
	return highest
}
