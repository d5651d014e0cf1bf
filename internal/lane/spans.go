package lane

import "slices"

// Spans is a set of offsets, held as sorted ranges that do not touch.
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
	*s = slices.Replace(spans, first, last, span{from, to})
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
