// Package clock tells the time on a daemon whose system clock may be behind, as that
// of a board without a clock battery is from each boot until it is set.
//
// Daemons tell each other what their system clocks say. A clock is in doubt while it is
// before a time that its daemon knows to have passed, and those of the other hosts and
// admins vouch for the time. No daemon passes on what it has heard, so a wrong clock
// has no effect once it is set or gone.
package clock

import (
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
)

// Tolerance is how far clocks may differ and count as the same. A reading may have waited on a full link for seconds.
const Tolerance = 30 * time.Second

// A Clock is safe for concurrent use.
type Clock struct {
	// system returns the system's time, and how long the Clock has run, which no setting of the former changes.
	system func() (time.Time, time.Duration)
	passed time.Time

	mu     sync.Mutex
	others map[peer.ID]reading
}

// A reading is another daemon's clock.
type reading struct {
	start   time.Time // what it would have said when ours began to run
	vouches bool
}

// New returns the clock of a daemon that knows some time to have passed, such as its last start.
func New(passed time.Time) *Clock {
	began := time.Now()
	return &Clock{passed: passed, others: map[peer.ID]reading{}, system: func() (time.Time, time.Duration) {
		now := time.Now()
		return now.Round(0), now.Sub(began)
	}}
}

// Own returns what the system's clock says, and whether that is in doubt.
func (c *Clock) Own() (now time.Time, doubted bool) {
	now, _ = c.system()
	return now, c.doubts(now)
}

func (c *Clock) doubts(now time.Time) bool { return now.Add(Tolerance).Before(c.passed) }

// Hear takes what another daemon's clock says, and whether to go by that.
func (c *Clock) Hear(id peer.ID, now time.Time, vouches bool) {
	_, run := c.system()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.others[id] = reading{now.Add(-run), vouches}
}

// Forget drops the clock of a daemon that is gone.
func (c *Clock) Forget(id peer.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.others, id)
}

// A poll is the clocks at one moment.
type poll struct {
	own      time.Time
	run      time.Duration
	vouching []time.Time // earliest first; ours among them unless it is in doubt
	fallback time.Time   // for when none vouches
}

func (c *Clock) poll() (p poll) {
	p.own, p.run = c.system()
	if p.fallback = c.passed.Add(p.run); !c.doubts(p.own) {
		p.vouching = append(p.vouching, p.own)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.others {
		if r.vouches {
			p.vouching = append(p.vouching, r.start.Add(p.run))
		}
	}
	slices.SortFunc(p.vouching, time.Time.Compare)
	return p
}

// agreed is the median. Of two it is the later, since clocks are more often behind than ahead.
func (p poll) agreed() time.Time {
	if len(p.vouching) == 0 {
		return p.fallback
	}
	return p.vouching[len(p.vouching)/2]
}

// unlessBehind returns the system's time, unless that is behind t.
func (p poll) unlessBehind(t time.Time) time.Time {
	if p.own.Add(Tolerance).Before(t) {
		return t
	}
	return p.own
}

// Now returns the system's time or, if that is behind, the mesh's. One fast clock among three does not move it.
func (c *Clock) Now() time.Time {
	p := c.poll()
	return p.unlessBehind(p.agreed())
}

// Latest is like Now, but goes by the latest clock. It is for what must not be allowed too late, and can be tried again.
func (c *Clock) Latest() time.Time {
	p := c.poll()
	if len(p.vouching) == 0 {
		return p.unlessBehind(p.fallback)
	}
	return p.unlessBehind(p.vouching[len(p.vouching)-1])
}

// Lag returns how far the system's clock is behind, if it is in doubt and others vouch for the time.
// It is for what could not be undone if a fast clock were believed.
func (c *Clock) Lag() time.Duration {
	if _, doubted := c.Own(); !doubted {
		return 0
	}
	if p := c.poll(); len(p.vouching) > 0 {
		return p.unlessBehind(p.agreed()).Sub(p.own)
	}
	return 0
}

// Skews returns how far each clock is ahead of the mesh's, for those beyond the tolerance. Ours has the id self.
func (c *Clock) Skews(self peer.ID) map[peer.ID]time.Duration {
	p := c.poll()
	skews, agreed := map[peer.ID]time.Duration{}, p.agreed()
	note := func(id peer.ID, now time.Time) {
		if skew := now.Sub(agreed); skew.Abs() > Tolerance {
			skews[id] = skew
		}
	}
	note(self, p.own)
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, r := range c.others {
		note(id, r.start.Add(p.run))
	}
	return skews
}
