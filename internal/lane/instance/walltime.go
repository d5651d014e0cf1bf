package instance

import "time"

// catchUp is how slowly a wall clock that is ahead lets the system's meet it: it loses 1 s in so many.
const catchUp = 10

// A wallClock is the time by which an instance's records arrive, its windows close and its timers
// fire. It is the system's, except that it never goes back, so that setting that clock holds nothing
// up. It then runs on, a little slow, until the two meet. It follows the system's forward at once.
type wallClock struct {
	system time.Time     // at the last step, with its monotonic reading
	ahead  time.Duration // of that
}

// advance takes the system's time, and how far that is known to lag.
func (c *wallClock) advance(now time.Time, lag time.Duration) {
	var set time.Duration
	passed := max(now.Sub(c.system), 0)
	if !c.system.IsZero() {
		set = now.Round(0).Sub(c.system.Round(0)) - now.Sub(c.system)
	}
	c.moved(passed, set.Truncate(time.Second), lag) // less is only the two clocks being read a moment apart
	c.system = now
}

func (c *wallClock) moved(passed, set, lag time.Duration) {
	c.ahead = max(max(c.ahead-passed/catchUp, 0)-set, lag)
}

// reach moves it on to a time that it is known to have shown before, as before a boot in the past.
func (c *wallClock) reach(unixMs int64) {
	c.ahead = max(c.ahead, time.UnixMilli(unixMs).Sub(c.system))
}

func (c *wallClock) now() time.Time { return c.system.Add(c.ahead) }

// arrival converts the time at which the system's clock saw a record come. One that is still to come is not by that clock.
func (c *wallClock) arrival(unixMs int64) int64 {
	if unixMs > c.system.UnixMilli() {
		return unixMs
	}
	return unixMs + c.ahead.Milliseconds()
}

// when returns what the system's clock will say, at the earliest, when this one says a time.
func (c *wallClock) when(unixMs int64) time.Time { return time.UnixMilli(unixMs).Add(-c.ahead) }
