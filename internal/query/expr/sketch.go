// The approximate aggregates. Neither depends on the order of its values, or on how
// they were split among tallies, so each gives the same result in every run.

package expr

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

const (
	fineShift  = 46   // leaves a float 6 bits of its mantissa, so a bucket's middle is within 0.8% of its values
	maxBuckets = 4096 // which at that width span 19 powers of ten

	registerBits = 12 // for a standard error of 1.04 / √4096, or 1.6%
	registers    = 1 << registerBits
	maxExact     = registers / 8 // hashes, which take as much room as the registers
)

// A histogram counts numbers by the leading bits of their floats.
type histogram struct {
	fraction float64
	shift    int64
	buckets  []bucket // in order
}

type bucket struct{ id, n int64 } // the id is negative for negative numbers

func approxPercentile(a *Aggregate, constants []*syntax.Expr) func() accumulator {
	fraction := a.fraction(constants)
	return func() accumulator { return &histogram{fraction: fraction, shift: fineShift} }
}

func (h *histogram) add(args []value.Value) int {
	x, before := args[0].Float(), len(h.buckets)
	id := int64(math.Float64bits(math.Abs(x)))
	if x < 0 {
		id = -id
	}
	h.count(bucket{id, 1}, 0)
	return 4 * (len(h.buckets) - before)
}

// count adds a bucket of a histogram that is at least as fine, and widens the buckets if there are too many.
func (h *histogram) count(b bucket, shift int64) {
	b.id /= 1 << (h.shift - shift)
	if at, found := slices.BinarySearchFunc(h.buckets, b, func(x, y bucket) int { return cmp.Compare(x.id, y.id) }); found {
		h.buckets[at].n += b.n
	} else if h.buckets = slices.Insert(h.buckets, at, b); len(h.buckets) > maxBuckets {
		h.widen()
	}
}

func (h *histogram) widen() {
	fine := *h
	h.shift, h.buckets = h.shift+1, nil
	h.merge(&fine)
}

func (h *histogram) merge(later accumulator) {
	other := later.(*histogram)
	for h.shift < other.shift {
		h.widen()
	}
	for _, b := range other.buckets {
		h.count(b, other.shift)
	}
}

func (h *histogram) result() value.Value {
	var n int64
	for _, b := range h.buckets {
		n += b.n
	}
	return interpolate(n, h.fraction, func(rank int64) float64 {
		id := h.buckets[slices.IndexFunc(h.buckets, func(b bucket) bool { rank -= b.n; return rank < 0 })].id
		middle := math.Float64frombits(uint64(max(id, -id))<<h.shift | 1<<(h.shift-1))
		return middle * float64(cmp.Compare(id, 0))
	})
}

func (h *histogram) pack(dst []byte) []byte {
	dst = pack.Len(pack.Int(dst, h.shift), len(h.buckets))
	var last int64
	for _, b := range h.buckets {
		dst, last = pack.Int(pack.Int(dst, b.id-last), b.n), b.id
	}
	return dst
}

func (h *histogram) unpack(r *pack.Reader) {
	h.shift = max(fineShift, min(r.Int(), 62))
	var id int64
	for range r.Len() {
		id += r.Int()
		h.buckets = append(h.buckets, bucket{id, r.Int()})
	}
}

// A counter counts different values: exactly by their hashes while they are few, and then as a HyperLogLog.
type counter struct {
	row    *Row
	hashes []uint64
	ranks  []byte // by register
	tally  []int  // how many registers have each rank
}

func approxCountDistinct(a *Aggregate, constants []*syntax.Expr) func() accumulator {
	a.constants(constants, 0)
	return func() accumulator { return &counter{row: a.row} }
}

func (c *counter) add(args []value.Value) int {
	before := 8*len(c.hashes) + len(c.ranks)
	c.see(c.row.hash(args[0]))
	return 8*len(c.hashes) + len(c.ranks) - before
}

// hash is the same for equal values, on every peer.
func (r *Row) hash(v value.Value) uint64 {
	start := len(r.scratch)
	r.scratch = v.AppendKey(r.scratch)
	return xxhash.Sum64String(r.since(start))
}

func (c *counter) see(hash uint64) {
	switch {
	case c.ranks != nil:
		c.raise(int(hash>>(64-registerBits)), byte(min(bits.LeadingZeros64(hash<<registerBits), 64-registerBits)+1))
	case !slices.Contains(c.hashes, hash):
		if c.hashes = append(c.hashes, hash); len(c.hashes) > maxExact {
			c.estimate()
		}
	}
}

// estimate goes over from hashes to registers.
func (c *counter) estimate() {
	c.ranks, c.tally = make([]byte, registers), make([]int, 64-registerBits+2)
	c.tally[0] = registers
	for _, hash := range c.hashes {
		c.see(hash)
	}
	c.hashes = nil
}

func (c *counter) raise(register int, rank byte) {
	if old := c.ranks[register]; rank > old && int(rank) < len(c.tally) {
		c.ranks[register] = rank
		c.tally[old]--
		c.tally[rank]++
	}
}

func (c *counter) take(hashes []uint64, ranks []byte) {
	for _, hash := range hashes {
		c.see(hash)
	}
	if len(ranks) == registers {
		if c.ranks == nil {
			c.estimate()
		}
		for register, rank := range ranks {
			c.raise(register, rank)
		}
	}
}

func (c *counter) merge(later accumulator) { c.take(later.(*counter).hashes, later.(*counter).ranks) }

// result is Ertl's estimator, which needs no table of biases.
func (c *counter) result() value.Value {
	if c.ranks == nil {
		return value.OfInt(int64(len(c.hashes)))
	}
	var z float64
	for _, n := range slices.Backward(c.tally[1:]) {
		z = (z + float64(n)) / 2
	}
	empty := float64(c.tally[0]) / registers
	sigma := empty
	for weight := 1.0; 0 < empty && empty < 1; weight *= 2 {
		empty = float64(empty * empty)
		sigma += float64(empty * weight)
	}
	return value.OfInt(int64(math.Round(registers * registers / (2 * math.Ln2) / (z + float64(registers*sigma)))))
}

func (c *counter) pack(dst []byte) []byte {
	dst = pack.Len(dst, len(c.hashes))
	for _, hash := range c.hashes {
		dst = pack.Int(dst, int64(hash))
	}
	return pack.String(dst, value.String(c.ranks))
}

func (c *counter) unpack(r *pack.Reader) {
	for range r.Len() {
		c.hashes = append(c.hashes, uint64(r.Int()))
	}
	c.take(nil, value.Bytes(r.String()))
}
