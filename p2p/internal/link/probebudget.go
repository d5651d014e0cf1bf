package link

import (
	"sync"
	"time"
)

const (
	probeShare = 50          // probes may fill a link for one part in so many of the time
	probeBurst = time.Second // and for this long without a rest
)

// A probeBudget rations the probes that a daemon sends, or those that it answers, while its work may need
// all of its bandwidth. Its links often share one line. When work fills that, every one of them seems to
// have changed, and all their probes together would leave the work nothing.
type probeBudget struct {
	mu       sync.Mutex
	underWay int
	rested   time.Time // when the whole burst will be allowed again
}

// begin reports whether a probe may start. If so, end must follow.
func (b *probeBudget) begin(now time.Time, rationed bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !rationed {
		b.rested = now
	} else if b.underWay > 0 || b.rested.Sub(now) > probeShare*probeBurst {
		return false
	}
	if b.underWay++; b.rested.Before(now) {
		b.rested = now
	}
	return true
}

// end takes the time for which a probe's trains filled the link.
func (b *probeBudget) end(filled time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.underWay--
	b.rested = b.rested.Add(probeShare * min(filled, probeTimeout))
}
