package lane

import (
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A flight is a range of a lane that has been sent down a branch and is not
// yet acknowledged. It keeps its bounds when it is sent again.
type flight struct {
	from, to uint64
	bytes    int             // of its records at the origin
	weight   int             // the most bytes that it is expected to take anywhere
	sent     bool            // false while it waits to be sent again
	repeat   bool            // it was sent before, so a receipt's timing says nothing
	legs     map[uint32]*leg // by hop: the stateless hops that have yet to pass it on
	moved    time.Time       // when it was sent, or last passed a hop
}

// A leg is a flight's way through one clone.
type leg struct {
	clone *clone
	done  Spans
	bytes int // that came out
}

// delivered reports whether f should have reached its consumers.
func (f *flight) delivered() bool { return f.sent && len(f.legs) == 0 }

// endLeg gives a clone its credit back.
func (f *flight) endLeg(hop uint32) {
	f.legs[hop].clone.owed -= f.to - f.from
	delete(f.legs, hop)
}

// recall marks f to be sent again.
func (f *flight) recall() {
	for hop := range f.legs {
		f.endLeg(hop)
	}
	f.repeat = f.repeat || f.sent
	f.sent = false
}

// receive notes a receipt, and returns the leg if that completes it.
func (f *flight) receive(now time.Time, r *wire.Receipt) *leg {
	l := f.legs[r.Hop]
	if l == nil || r.From < f.from || r.To > f.to {
		return nil
	}
	l.done.Add(r.From, r.To)
	l.bytes += int(r.BytesOut)
	if !l.done.Covers(f.from, f.to) {
		return nil
	}
	if !f.repeat {
		l.clone.turnedAround(now.Sub(f.moved))
	}
	f.moved = now
	f.endLeg(r.Hop)
	return l
}
