package lane

import (
	"math"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
)

// A trunk is one edge that leaves an origin's stage, with all the routes that
// begin with it. The partitions of an instance share it.
type trunk struct {
	hop       int
	stateless []int    // hops
	consumers []int    // hops
	units     []string // of the consumers
	local     bool     // no link lies on the way, which a large batch would hold up
	early     bool     // it may be sent tentative batches
	combines  bool     // some step on the way may combine rows

	load   int     // the weight of the flights that are sent
	growth float64 // the most bytes that a byte has lately become on the way
}

func newTrunk(origin *plan.Stage, root int) *trunk {
	t := &trunk{hop: root, growth: 1}
	for h := root; h < origin.Hops[root].End; h++ {
		if stage := origin.Hops[h].Stage; stage.Consumer() {
			t.consumers, t.combines = append(t.consumers, h), t.combines || origin.Hops[h].Combined != nil
			t.units = append(t.units, stage.Units()...)
		} else {
			t.stateless = append(t.stateless, h)
		}
	}
	return t
}

func (t *trunk) has(origin *plan.Stage, hop uint32) bool {
	return t.hop <= int(hop) && int(hop) < origin.Hops[t.hop].End
}

// A branch is one lane's progress down a trunk.
type branch struct {
	*trunk
	floor   uint64 // acknowledged by all of its consumers
	cursor  uint64 // the first offset that no flight has covered
	flights []*flight
	quiet   time.Time         // since when its consumers have owed an answer
	probes  int               // sent since they last made progress
	filled  map[uint64]uint64 // by instance: the probes that its outbox had sent when it last filled a gap

	plain, refusals int // the next so many flights are not combinable, since that often one was asked for again
}

// settle retires the flights that acked covers.
func (b *branch) settle(acked map[string]uint64) {
	floor := uint64(math.MaxUint64)
	for _, unit := range b.units {
		floor = min(floor, acked[unit])
	}
	if floor <= b.floor {
		return
	}
	b.floor, b.cursor = floor, max(b.cursor, floor)
	b.quiet, b.probes = time.Time{}, 0
	for len(b.flights) > 0 && b.flights[0].to <= floor {
		b.flights[0].recall()
		b.flights = b.flights[1:]
	}
}

// isNews reports whether a gap that an instance has found is still to be filled. Several probes may wait
// on a thin link and all find the same gap, so none counts that was sent before the last filling.
func (b *branch) isNews(instance, probe, probesSent uint64) bool {
	if probe != 0 && probe <= b.filled[instance] {
		return false
	}
	if b.filled == nil || len(b.filled) > maxOnly {
		b.filled = map[uint64]uint64{}
	}
	b.filled[instance] = probesSent
	return true
}

// rewind marks the flights that reach past an offset to be sent again, for a consumer's instance.
func (b *branch) rewind(offset, instance uint64) {
	const maxRefusals = 10
	if slices.ContainsFunc(b.flights, func(f *flight) bool { return f.to > offset && f.combinable && !f.repeat }) {
		b.refusals = min(b.refusals+1, maxRefusals)
		b.plain = 1 << b.refusals
	}
	for _, f := range b.flights {
		if f.to > offset {
			f.repeatFor(instance)
		}
	}
}

// delivered returns the offset below which its consumers should have everything.
func (b *branch) delivered() uint64 {
	offset := b.floor
	for _, f := range b.flights {
		if !f.delivered() {
			break
		}
		offset = f.to
	}
	return offset
}
