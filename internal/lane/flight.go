package lane

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A flight is a range of a lane that has been sent down a branch and is not
// yet acknowledged.
type flight struct {
	trunk      *trunk
	from, to   uint64
	bytes      int             // of its records at the origin
	weight     int             // while sent: the most bytes that it is expected to take anywhere
	sent       bool            // false while it waits to be sent again
	repeat     bool            // it was sent before, so a receipt's timing says nothing
	combinable bool            // it was, when it was first sent
	legs       map[uint32]*leg // by hop: the stateless hops that have yet to pass it on
	only       []uint64        // if any: it was delivered, and only these instances have asked for it again
	moved      time.Time       // when it was sent, or last passed a hop
	queued     time.Time       // when a clone last passed on what was ahead of it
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
	f.trunk.load -= f.weight
	f.sent, f.weight = false, 0
}

// maxOnly bounds the instances that a batch names.
const maxOnly = 256

// repeatFor marks f to be sent again, for a consumer's instance that lacks it. Were it sent to all each
// time, a move of eight partitions would put eight times the load on every link.
func (f *flight) repeatFor(instance uint64) {
	switch {
	case f.delivered():
		f.only = []uint64{instance}
	case len(f.only) == maxOnly:
		f.only = nil
	case f.only != nil && !slices.Contains(f.only, instance):
		f.only = append(slices.Clip(f.only), instance) // a batch has the old slice
	}
	f.recall()
}

// stuck returns for how long nothing has brought f nearer. The wait behind other flights
// does not count: on a thin link, sending them all again would only lengthen it.
func (f *flight) stuck(now time.Time) time.Duration { return min(now.Sub(f.moved), now.Sub(f.queued)) }

// receive notes a receipt.
func (f *flight) receive(now time.Time, r *wire.Receipt) {
	l := f.legs[r.Hop]
	if l != nil && r.To <= f.from && l.clone.Id == r.Sender {
		f.queued = now
	}
	if l == nil || r.To <= f.from || r.From >= f.to {
		return
	}
	l.done.Add(r.From, r.To)
	l.bytes = int(min(uint64(l.bytes)+r.BytesOut*(min(r.To, f.to)-max(r.From, f.from))/(r.To-r.From), maxWeight))
	f.weigh(l.bytes)
	share := float64(f.bytes) * float64(r.To-r.From) / float64(f.to-f.from)
	f.trunk.growth = max(1, float64(r.BytesOut)/max(share, 1), f.trunk.growth*0.95)
	if l.done.Covers(f.from, f.to) {
		if !f.repeat {
			l.clone.turnedAround(now.Sub(f.moved))
		}
		f.endLeg(r.Hop)
	}
	f.moved = now
}

// maxWeight is far more bytes than a trunk carries at once, and keeps their sum within a 32-bit int.
const maxWeight = 64 << 20

// weigh learns that f takes at least so many bytes.
func (f *flight) weigh(bytes int) {
	if bytes > f.weight {
		f.trunk.load += bytes - f.weight
		f.weight = bytes
	}
}
