package lane

import (
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	// batchTime is how long a batch should keep one worker busy: long enough to
	// hide the cost of a message, short enough that a slow clone holds little up.
	batchTime = 50 * time.Millisecond

	firstBatch  = 16 // offsets, until a clone's speed is known
	firstWait   = time.Second
	minWait     = 250 * time.Millisecond
	maxBackOff  = 4 * time.Second
	maxDoubling = 4
)

// A clone is what an outbox has learnt of one instance of a stateless stage.
type clone struct {
	*wire.Instance
	owed         uint64        // offsets that it was given and has not passed on
	size         uint64        // offsets that it gets through in batchTime
	cost         time.Duration // of one offset
	turnaround   time.Duration // from a batch reaching it to its receipt; follows peaks at once
	strikes      int           // times that it was overdue since its last receipt
	doublings    int           // likewise since turnaround was last measured, which no repeat can do
	backoffUntil time.Time     // until then, other clones get its share
}

// hasCredit allows a batch for each worker and one that waits behind each. A
// clone that was overdue gets one at a time.
func (c *clone) hasCredit() bool {
	if c.strikes > 0 {
		return c.owed == 0
	}
	return c.owed < 2*uint64(max(c.Workers, 1))*c.size
}

// backlog estimates when c would be done with one more offset.
func (c *clone) backlog() time.Duration {
	return time.Duration(c.owed+1) * max(c.cost, 1) / time.Duration(max(c.Workers, 1))
}

// patience is how long c may take over a batch before it is sent again.
func (c *clone) patience() time.Duration {
	wait := firstWait
	if c.turnaround > 0 {
		wait = max(minWait, 3*c.turnaround)
	}
	wait = max(wait, 3*c.cost)
	return max(wait, min(wait<<min(c.doublings, maxDoubling), maxBackOff))
}

// measure learns from a receipt.
func (c *clone) measure(r *wire.Receipt) {
	offsets := r.To - r.From
	cost := max(time.Duration(r.BusyNs)/time.Duration(offsets), 1)
	if c.cost > 0 {
		cost = (3*c.cost + cost) / 4
	}
	c.cost, c.strikes, c.backoffUntil = cost, 0, time.Time{}
	// Grow by steps, since a few cheap records say little about the next thousand.
	c.size = max(1, min(uint64(batchTime/cost), max(c.size, 4*offsets)))
}

func (c *clone) turnedAround(d time.Duration) {
	c.turnaround, c.doublings = max(d, c.turnaround-c.turnaround/16, 1), 0
}
