package liveness

import (
	"math"
	"time"
)

// The time from one Tick to the next. It is quick while a doubt is open, or a link is busy.
const (
	SlowTick  = 500 * time.Millisecond
	quickTick = 125 * time.Millisecond
)

const (
	// Patience is a multiple of how late our own timers, or a link's heartbeats, have been of late.
	ownPatience, linkPatience = 4, 2

	usualLateness = 25 * time.Millisecond // which counts for nothing
	maxLateness   = 2500 * time.Millisecond
	halfLife      = 10 * time.Second

	// A daemon that has stood still for so long finds its connections closed, though the peers may be well.
	frozenAfter = time.Second
	waking      = 2 * time.Second
)

// A clock counts the time for which the daemon was listening. It stops when a Tick is overdue, and
// so while the daemon is frozen, asleep or starved. Setting the system's clock looks like that too.
type clock struct {
	now        time.Duration
	last, wake time.Time
	strain     peak
	awakeAt    time.Duration // when it will have got over its last freeze
}

func newClock(now time.Time) clock { return clock{last: now, wake: now.Add(SlowTick)} }

func (c *clock) advance(now time.Time) {
	c.now += max(min(now.Sub(c.last), c.wake.Sub(c.last), SlowTick), 0)
	c.last = now
	late := now.Sub(c.wake)
	if c.strain.note(c.now, late); late > frozenAfter {
		c.awakeAt = c.now + waking
	}
}

// A peak is the worst lateness so far, which fades.
type peak struct{ height, when time.Duration }

func (p peak) at(now time.Duration) time.Duration {
	if p.height == 0 {
		return 0
	}
	return time.Duration(float64(p.height) * math.Exp2(float64(p.when-now)/float64(halfLife))).Truncate(time.Millisecond)
}

func (p *peak) note(now, late time.Duration) {
	if late = min(late-usualLateness, maxLateness); late > 0 && late > p.at(now) {
		*p = peak{late, now}
	}
}
