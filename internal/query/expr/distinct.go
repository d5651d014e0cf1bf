// DISTINCT in an aggregate: a set of values, in front of the aggregate itself.

package expr

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

const (
	largeSet    = 2048 // values, from which a set is worth keeping for the next job
	fewSearches = 16   // of a log, which cost less than making its index
)

var setSeed = maphash.MakeSeed()

// sets is what the sets of one aggregate share.
type sets struct {
	plain *Aggregate // the same without DISTINCT
	// The large ones that this job and the last have unpacked. A set only grows at its end,
	// so one from the last job that a stored one starts with need not be read again.
	current, spare []*set
}

type set struct {
	*sets
	n        int
	log      []byte   // the canonical JSON of each value, packed, as they came
	index    []uint32 // a hash table of 1 + where each starts; nil until it is needed
	searches int      // without it
	tally    Tally
	folded   int // the bytes of log that tally has seen
}

// distinct returns the aggregate that gives a each value once.
func (a *Aggregate) distinct() *Aggregate {
	_, order, _ := a.call.Operands()
	if a.inputs > 1 || slices.ContainsFunc(order, func(e *syntax.Expr) bool { return e.Args[0].String() != a.call.Args[0].String() }) {
		syntax.Fail(a.call.At, "DISTINCT is for an aggregate of one value, which is also all that it may be ordered by")
	}
	d := *a
	d.sets, d.small = &sets{plain: a}, false
	d.create = func() accumulator { return &set{sets: d.sets} }
	return &d
}

// Recycle says that no tally of a is in use any more.
func (a *Aggregate) Recycle() {
	if s := a.sets; s != nil && len(s.current) > 0 {
		s.spare, s.current = s.current, nil
	}
}

// at returns the value that starts at an offset of the log, and where the next does.
func (s *set) at(offset int) (key string, next int) {
	r := pack.NewReader(value.String(s.log[offset:]))
	key = r.String()
	return key, len(s.log) - len(r.Rest())
}

// slot returns the place in the index that has a value, or that should.
func (s *set) slot(key string) *uint32 {
	mask := uint64(len(s.index) - 1)
	for i := maphash.String(setSeed, key); ; i++ {
		slot := &s.index[i&mask]
		if *slot == 0 {
			return slot
		} else if held, _ := s.at(int(*slot - 1)); held == key {
			return slot
		}
	}
}

// search reports whether the log has a value.
func (s *set) search(key string) bool {
	if !strings.Contains(value.String(s.log), key) {
		return false
	}
	for r := pack.NewReader(value.String(s.log)); r.Rest() != ""; {
		if r.String() == key {
			return true
		}
	}
	return false
}

// insert adds a value, unless s has it.
func (s *set) insert(key string) (grown int) {
	if s.index == nil && s.searches < fewSearches {
		if s.searches++; s.search(key) {
			return 0
		}
		s.log, s.n = pack.String(s.log, key), s.n+1
		return len(key) + 2
	}
	if 2*s.n >= len(s.index) {
		size := 8
		for size < 3*s.n {
			size *= 2
		}
		s.index = make([]uint32, size)
		for offset := 0; offset < len(s.log); {
			held, next := s.at(offset)
			*s.slot(held), offset = uint32(offset+1), next
		}
	}
	slot := s.slot(key)
	if *slot != 0 {
		return 0
	}
	*slot, s.log, s.n = uint32(len(s.log)+1), pack.String(s.log, key), s.n+1
	return len(key) + 2
}

func (s *set) add(args []value.Value) int {
	row := s.plain.row
	start := len(row.scratch)
	row.scratch = args[0].AppendKey(row.scratch)
	return s.insert(row.since(start))
}

func (s *set) merge(later accumulator) {
	for other, offset := later.(*set), 0; offset < len(other.log); {
		var key string
		key, offset = other.at(offset)
		s.insert(key)
	}
}

func (s *set) result() value.Value {
	a := s.plain
	if a.fold == count {
		return value.OfInt(int64(s.n))
	}
	for s.folded < len(s.log) {
		var key string
		if key, s.folded = s.at(s.folded); a.create == nil {
			a.add(&s.tally, value.Parse(key))
		} else {
			a.accumulator(&s.tally).add(a.order.alike(value.Parse(key)))
		}
	}
	return a.Result(&s.tally)
}

func (s *set) pack(dst []byte) []byte { return append(pack.Len(dst, s.n), s.log...) }

func (s *set) unpack(r *pack.Reader) {
	n, stored := r.Len(), r.Rest()
	if n >= largeSet {
		s.current = append(s.current, s)
		begins := func(old *set) bool { return old.n <= n && strings.HasPrefix(stored, value.String(old.log)) }
		if i := slices.IndexFunc(s.spare, begins); i >= 0 {
			*s = *s.spare[i]
			s.spare = slices.Delete(s.spare, i, i+1)
			r.Skip(len(s.log))
			for range n - s.n {
				s.insert(r.String())
			}
			return
		}
	}
	for range n {
		_ = r.String()
	}
	s.n, s.log = n, slices.Clip(value.Bytes(stored[:len(stored)-len(r.Rest())]))
}
