package lane

import "slices"

// maxSpans is far more gaps than a lane's flights can leave.
const maxSpans = 4 * maxFlights

// Spans is a set of offsets, held as sorted ranges that do not touch. Beyond
// maxSpans, the lowest gap is closed.
type Spans []span

type span struct{ from, to uint64 }

// Add puts [from, to) in the set.
func (s *Spans) Add(from, to uint64) {
	if from >= to {
		return
	}
	spans, first := *s, 0
	for first < len(spans) && spans[first].to < from {
		first++
	}
	last := first
	for ; last < len(spans) && spans[last].from <= to; last++ {
		from, to = min(from, spans[last].from), max(to, spans[last].to)
	}
	if spans = slices.Replace(spans, first, last, span{from, to}); len(spans) > maxSpans {
		spans[1].from = spans[0].from
		spans = spans[1:]
	}
	*s = spans
}

// Covers reports whether all of [from, to) is in the set.
func (s Spans) Covers(from, to uint64) bool {
	for _, sp := range s {
		if sp.from <= from && to <= sp.to {
			return true
		}
	}
	return false
}
