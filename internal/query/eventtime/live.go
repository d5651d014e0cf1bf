package eventtime

import (
	"cmp"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// In milliseconds.
const (
	// A time that is ahead of the wall clock is not believed, until all have been for
	// trustAfter. One that is ahead by no more than skew counts as the present.
	trustAfter = 60_000
	skew       = 5_000

	// The bounds of a lateness that follows the disorder.
	minLateness = 2_000
	maxLateness = 300_000
	// Disorder is remembered for one to two times this much event time.
	disorderSpan = 3_600_000
	// For so long after its first record a lane only learns, since not every device has been heard.
	learnFor = 3_000
)

// SeeLive moves the clock of a live lane, for a record with the time t. arrival is the
// clock of the peer that read it, and now our own.
func (rule *Rule) SeeLive(c *wire.Clock, t, arrival int64, now time.Time) {
	c.FirstMs = cmp.Or(c.FirstMs, now.UnixMilli())
	if t <= arrival {
		c.AheadMs = 0
	} else if c.AheadMs = cmp.Or(c.AheadMs, arrival); arrival-c.AheadMs < trustAfter {
		if t > arrival+skew {
			return
		}
		t = arrival
	}
	if latest, known := latest(c); known && c.AheadMs == 0 {
		noteDisorder(c, min(latest, arrival)-t)
	} else if known {
		noteDisorder(c, latest-t)
	}
	see(c, t)
	rule.Settle(c, now)
}

// latest returns the latest time that a clock has had, which before it runs is the first.
func latest(c *wire.Clock) (_ int64, known bool) {
	if c.Running {
		return c.High, true
	}
	return c.Leap, c.Leaps > 0
}

func noteDisorder(c *wire.Clock, behind int64) {
	if !c.Running {
		c.DisorderFrom = c.Leap
	} else if passed := c.High - c.DisorderFrom; passed >= disorderSpan {
		c.EarlierDisorder, c.Disorder, c.DisorderFrom = c.Disorder, 0, c.High
	}
	if behind <= maxLateness { // to wait for the others would not have saved it
		c.Disorder = max(c.Disorder, behind)
	}
}

// lateness allows half as much again as the disorder, whose next may be the largest yet.
func (rule *Rule) lateness(c *wire.Clock) int64 {
	if !rule.Adaptive {
		return rule.Lateness.Milliseconds()
	}
	return min(max(max(c.Disorder, c.EarlierDisorder)*3/2, minLateness), maxLateness)
}

// Settle brings a live lane's watermark up to its latest time, less its lateness.
func (rule *Rule) Settle(c *wire.Clock, now time.Time) {
	if rule.Adaptive && now.UnixMilli()-c.FirstMs < learnFor {
		raise(c, c.High-maxLateness)
	} else {
		raise(c, c.High-rule.lateness(c))
	}
}

// Drift moves the watermark of a lane that has been silent as if its time had gone
// on. A leap that no record has followed is believed, unless it is in the future.
func (rule *Rule) Drift(c *wire.Clock, now time.Time, silence time.Duration) {
	switch {
	case c.Leaps > 0 && c.Leap < now.UnixMilli()+minLeap:
		if !c.Running {
			start(c, c.Leap)
		}
		c.Leaps = 0
		advance(c, c.Leap)
	case !c.Running && c.AheadMs != 0:
		start(c, c.AheadMs)
	}
	raise(c, c.High-rule.lateness(c)+silence.Milliseconds())
}
