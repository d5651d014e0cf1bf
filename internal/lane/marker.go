package lane

// A source marks a chunk now and then with the time at which it was read. The marker travels in
// the headers of batches, so records carry nothing, and it is never stored.

import (
	"cmp"
	"iter"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const maxMarkers = 256

// Markers are those of one lane, by offset.
type Markers []*wire.Marker

// Add notes that the offsets [from, to) derive from the records that m marks. When there
// are too many, as during an outage, every other one gives way.
func (ms *Markers) Add(m *wire.Marker, from, to uint64) {
	if from == to {
		return
	}
	if len(*ms) == maxMarkers {
		for n := range maxMarkers / 2 {
			(*ms)[n] = (*ms)[2*n]
		}
		*ms = slices.Delete(*ms, maxMarkers/2, maxMarkers)
	}
	*ms = append(*ms, &wire.Marker{From: from, To: to, Source: m.Source, ReadUs: m.ReadUs})
}

// Trim forgets the offsets below floor.
func (ms *Markers) Trim(floor uint64) { *ms = slices.Delete(*ms, 0, ms.before(floor)) }

// Within returns the first marker of any of the offsets [from, to), or nil.
func (ms Markers) Within(from, to uint64) *wire.Marker {
	if n := ms.before(from); n < len(ms) && ms[n].From < to {
		return ms[n]
	}
	return nil
}

// before counts the markers that lie wholly below an offset.
func (ms Markers) before(offset uint64) int {
	n, _ := slices.BinarySearchFunc(ms, offset+1, func(m *wire.Marker, to uint64) int { return cmp.Compare(m.To, to) })
	return n
}

// Mark notes that the offsets [from, to) derive from the records that m marks.
func (o *Origin) Mark(m *wire.Marker, from, to uint64) {
	o.markers.Trim(o.floor)
	o.markers.Add(m, from, to)
}

// Markers yields those that have come with a run, which has yet to be applied.
func (in *Inbox) Markers(run Run) iter.Seq[*wire.Marker] {
	return func(yield func(*wire.Marker) bool) {
		for _, b := range in.byLane[run.Lane].routes[0].batches {
			if b.Header.From >= run.To.Offset {
				return
			}
			if m := b.Header.Marker; m != nil && m.From < run.To.Offset && run.From < m.To && !yield(m) {
				return
			}
		}
	}
}

// Marked returns the bounds of the calls that m marks. They must be of one run.
func Marked(calls []work.Call, m *wire.Marker) (first, end int) {
	byOffset := func(c work.Call, at uint64) int { return cmp.Compare(c.Offset, at) }
	first, _ = slices.BinarySearchFunc(calls, m.From, byOffset)
	end, _ = slices.BinarySearchFunc(calls, m.To, byOffset)
	return first, end
}
