package link

import (
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
)

const (
	// A peer's silence is counted in our own ticks, not in time, so that it does not
	// grow while this daemon is frozen.
	tick      = 500 * time.Millisecond
	maxMissed = 5

	frozenAfter = 3 * tick // without a tick
	grace       = 2 * time.Second
)

// A watch detects that this daemon was frozen or asleep. On waking it finds its connections
// closed, though the peers may be well. So they count as alive for a grace period.
type watch struct {
	ticked    time.Time
	graceEnds time.Time
	excused   map[peer.ID]int64 // StartedMs of peers without a link that still count as alive
}

// wallClock is the time without its monotonic part, which stops while a machine sleeps.
func wallClock() time.Time { return time.Now().Round(0) }

func (w *watch) inGrace(now time.Time) bool {
	if now.Sub(w.ticked) > frozenAfter {
		w.ticked, w.graceEnds = now, now.Add(grace)
	}
	left := w.graceEnds.Sub(now)
	return left > 0 && left <= grace // more means that the clock was set back
}

func (w *watch) lost(id peer.ID, startedMs int64, now time.Time) {
	if w.inGrace(now) {
		if w.excused == nil {
			w.excused = map[peer.ID]int64{}
		}
		w.excused[id] = startedMs
	}
}

// tick reports whether some peers' excuse has run out.
func (w *watch) tick(now time.Time) (changed bool) {
	if !w.inGrace(now) {
		changed, w.excused = len(w.excused) > 0, nil
	}
	w.ticked = now
	return changed
}
