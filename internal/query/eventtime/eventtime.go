// Package eventtime turns the times of a lane's records into its watermark.
//
// A watermark is a pure function of the records before it, so a file that is
// read again gives the same one, and the same records are late. Only Drift brings
// in the wall clock, and a lane that uses it commits before it sends.
package eventtime

import (
	"errors"
	"fmt"
	"strings"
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

// A Rule says where records keep their time, and how long to wait for stragglers.
type Rule struct {
	field    string
	path     []string
	parser   *timestamp.Parser
	lateness int64
}

// NewRule returns the rule of a `time:` setting.
func NewRule(field, format string, lateness time.Duration) (*Rule, error) {
	parser, err := timestamp.New(format, time.UTC)
	return &Rule{field, strings.Split(field, "."), parser, lateness.Milliseconds()}, err
}

// Stamp sets r's event time, notes in it whether it is late, and moves the clock.
func (rule *Rule) Stamp(c *wire.Clock, r *record.Record) (late bool, err error) {
	value := record.Field(r.Data, rule.path)
	if value == nil {
		return false, fmt.Errorf("it has no field %q, which `time:` names", rule.field)
	}
	t, err := rule.parser.Parse(value, timestamp.Unknown, timestamp.Unknown)
	if err == nil && (t < -maxTime || t > maxTime) {
		err = errors.New("it is out of range")
	}
	if err != nil {
		return false, fmt.Errorf("its time in %q: %w", rule.field, err)
	}
	r.Time = t
	if late = c.Running && t < c.Watermark; late {
		r.FallBehind(c.Watermark)
	} else {
		r.CatchUp()
	}
	rule.see(c, t)
	return late, nil
}

func (rule *Rule) see(c *wire.Clock, t int64) {
	if !c.Running {
		if c.Leaps == 0 { // the first record may be the bad one
			c.Leaps, c.Leap = 1, t
			return
		}
		rule.start(c, min(t, c.Leap))
		t = max(t, c.Leap)
	}
	for {
		ahead := t - c.High
		if ahead < min(max(minLeap, leapFactor*c.Gap), longLeap) { // one long pause must not excuse the next
			c.Leaps = 0
			rule.advance(c, t)
			return
		}
		if c.Leaps++; c.Leaps == 1 || t < c.Leap {
			c.Leap = t
		}
		if c.Leaps < witnesses || c.Leaps < moreForLong && c.Leap-c.High > max(longLeap, leapFactor*c.Gap) {
			return
		}
		c.Leaps = 0
		rule.advance(c, c.Leap) // and t may be a leap from there
	}
}

func (rule *Rule) start(c *wire.Clock, t int64) {
	c.Running, c.High, c.Watermark, c.Leaps = true, t, t-rule.lateness, 0
}

func (rule *Rule) advance(c *wire.Clock, t int64) {
	c.Gap = max(t-c.High, c.Gap-(c.Gap+15)/16)
	c.High = max(c.High, t)
	c.Watermark = max(c.Watermark, c.High-rule.lateness)
}

// Drift moves the watermark of a lane that has been silent as if its time had gone
// on. A leap that no record has followed is believed, unless it is in the future.
func (rule *Rule) Drift(c *wire.Clock, now time.Time, silence time.Duration) {
	if c.Leaps > 0 && c.Leap < now.UnixMilli()+minLeap {
		if !c.Running {
			rule.start(c, c.Leap)
		}
		c.Leaps = 0
		rule.advance(c, c.Leap)
	}
	if c.Running {
		c.Watermark = max(c.Watermark, c.High-rule.lateness+silence.Milliseconds())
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
