package harness

import (
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// While a window is open, instances look at the clock twice a second, and a month of that would take minutes.
// So such polls are spaced out while nothing happens, and come closer again before a time that matters. A
// watermark follows from the time and not from the polls, so this can only make a window close a little later
// within a wait. Timers that go by the clock fire exactly.
const (
	backoff   = 16                     // a poll may be late by the time since something mattered, divided by this
	pollEvery = 500 * time.Millisecond // an instance that has looked at the clock does not do so again sooner
)

type clock struct {
	now     time.Time
	stirred time.Time             // when a record last moved
	wants   map[*member]time.Time // the event time that each has last waited for
}

func newClock(now time.Time) clock {
	return clock{now: now, stirred: now, wants: map[*member]time.Time{}}
}

// advance lets the time pass.
func (m *machine) advance(to time.Time) {
	for m.now.Before(to) && !m.halted() {
		next, poll := to, m.nextPoll(to)
		for _, x := range m.members {
			at := x.Wake()
			if at.IsZero() {
				continue
			}
			if x.stage.Kind != plan.Keyed || x.stage.EventTimers() {
				if at = later(at, poll); to.Sub(at) < pollEvery { // so that it does look at the very end
					at = to
				}
			}
			next = wire.Earliest(next, at)
		}
		m.now = next
		m.settle()
	}
}

// nextPoll returns the earliest time at which it is worth looking at the clock, on the way to a time.
func (c *clock) nextPoll(to time.Time) time.Time {
	pause := min(c.now.Sub(c.stirred)/backoff, to.Sub(c.now)/2)
	for _, wanted := range c.wants {
		if wanted.After(c.now) {
			pause = min(pause, wanted.Sub(c.now)/2)
		} else {
			pause = min(pause, c.now.Sub(wanted)/backoff)
		}
	}
	return c.now.Add(pause.Truncate(time.Millisecond))
}

// tickDue wakes the instances whose time has come, and reports whether there are any.
func (m *machine) tickDue() bool {
	for _, x := range m.members {
		if at := x.Wake(); !at.IsZero() && !at.After(m.now) {
			m.tell(x, wire.Tick{})
		}
	}
	return len(m.queue) > 0
}
