// The functions that take OVER, and the frames of those that aggregate.

package step

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

const shortFrame = 8 // rows, which cost less to fold again than to keep in parts

// A function is a compiled call with OVER.
type function struct {
	name string
	slot int // of the machine's row

	aggregate *expr.Aggregate
	bounds    syntax.Frame

	// For LAG and LEAD.
	offset          int64
	value, fallback expr.Func
}

// CheckFunction gives up by syntax.Fail unless a call may take OVER.
func CheckFunction(call *syntax.Expr) { newFunction(new(expr.Row), call, &syntax.Frame{}, 0) }

func newFunction(in *expr.Row, call *syntax.Expr, bounds *syntax.Frame, slot int) function {
	f := function{name: call.Name, slot: slot}
	switch args := call.Args; {
	case expr.IsAggregate(call) && bounds != nil:
		f.aggregate, f.bounds = in.Aggregate(call), *bounds
	case call.Distinct:
		syntax.Fail(call.At, "DISTINCT is only for an aggregate of one argument, such as COUNT(DISTINCT x)")
	case f.name == "ROW_NUMBER" || f.name == "RANK" || f.name == "DENSE_RANK":
		if len(args) > 0 {
			syntax.Fail(call.At, "%s takes no arguments; it goes by the ORDER BY after OVER", f.name)
		}
	case f.name == "LAG" || f.name == "LEAD":
		if len(args) < 1 || len(args) > 3 {
			syntax.Fail(call.At, "%s is written as in %[1]s(x), %[1]s(x, 2) or %[1]s(x, 2, default)", f.name)
		}
		args = append(slices.Clip(args), []*syntax.Expr{nil, {Name: "1"}, {Name: "null"}}[len(args):]...)
		f.value, f.offset, f.fallback = in.Compile(args[0]), Offset(args[1]), in.Compile(args[2])
		if f.name == "LAG" {
			f.offset = -f.offset
		}
	default:
		syntax.Fail(call.At, "OVER is for an aggregate, or for a function such as LAG or ROW_NUMBER, and %s is neither", f.name)
	}
	return f
}

// Offset returns an argument that counts rows, or gives up by syntax.Fail.
func Offset(e *syntax.Expr) int64 {
	const most = 1_000_000
	if e.Kind == syntax.Literal {
		if n, ok := value.Parse(e.Name).Whole(); ok && 0 <= n && n <= most {
			return n
		}
	}
	syntax.Fail(e.At, "expected a number of rows, from 0 to %d", most)
	return 0
}

// running reports whether f's frame starts with the partition, so that one tally will do.
func (f *function) running() bool { return f.aggregate != nil && f.bounds.From == -syntax.Unbounded }

// A span is the rows from one index up to another.
type span struct{ from, to int }

// A cursor is the row that is being emitted.
type cursor struct {
	*partition
	row   int
	peers span
}

// near returns the index that is so many rows from another, or the nearest that there is.
func (p *partition) near(i int, offset int64) int {
	return i + int(max(int64(-i), min(offset, int64(len(p.rows)-i))))
}

// since returns the index of the first row that is not before a time.
func (p *partition) since(time int64) int {
	i, _ := slices.BinarySearchFunc(p.rows, time, func(row taped, time int64) int { return cmp.Compare(row.time, time) })
	return i
}

// edge returns where a frame starts, or with past 1 where it ends.
func (c cursor) edge(rows bool, offset int64, past int) int {
	switch {
	case rows || offset == syntax.Unbounded || offset == -syntax.Unbounded:
		return c.near(c.row+past, offset)
	case offset == 0:
		return [...]int{c.peers.from, c.peers.to}[past]
	}
	return c.since(c.rows[c.row].time + offset + int64(past))
}

// oldest returns the first row that f may read for one that is still to come. p must have emitted some.
func (f *function) oldest(p *partition, fr *frame) int {
	switch {
	case f.aggregate == nil:
		return p.near(p.done, f.offset)
	case f.running():
		return int(fr.end - p.dropped)
	case f.bounds.Rows:
		return p.near(p.done, f.bounds.From)
	}
	return p.since(p.rows[p.done-1].time + f.bounds.From)
}

func (a *analyst) evaluate(n int, at cursor) value.Value {
	f := &a.functions[n]
	switch {
	case f.aggregate != nil:
		from, to := at.edge(f.bounds.Rows, f.bounds.From, 0), at.edge(f.bounds.Rows, f.bounds.To, 1)
		return f.aggregate.Result(a.tally(f, &at.frames[n], at.partition, span{from, to}))
	case f.value != nil:
		if other := int64(at.row) + f.offset; 0 <= other && other < int64(len(at.rows)) {
			a.play(&at.rows[other])
			return f.value()
		}
		a.play(&at.rows[at.row])
		return f.fallback()
	case f.name == "RANK":
		return value.OfInt(at.dropped + int64(at.peers.from) + 1)
	case f.name == "DENSE_RANK":
		return value.OfInt(at.groups)
	}
	return value.OfInt(at.dropped + int64(at.row) + 1)
}

// A frame has the tallies of the rows on both sides of a pivot, so that sliding it costs
// a few merges however long it is. Rows are known by their number in the partition.
type frame struct {
	pivot int64
	tails []expr.Tally // of the last row before the pivot, of the last two, and so on
	head  expr.Tally   // of the rows from the pivot up to end
	end   int64
}

func (fr *frame) restart(pivot int64) {
	fr.pivot, fr.end, fr.tails = pivot, pivot, fr.tails[:0]
	fr.head.Reset()
}

// tally returns that of some rows, which are not before those of its last call.
func (a *analyst) tally(f *function, fr *frame, p *partition, rows span) *expr.Tally {
	add := func(t *expr.Tally, number int64) {
		a.play(&p.rows[number-p.dropped])
		f.aggregate.Add(t)
	}
	from, to := p.dropped+int64(rows.from), p.dropped+int64(rows.to)
	if !f.running() {
		a.scratch.Reset()
		if to-from <= shortFrame || !f.aggregate.Small() {
			for number := from; number < to; number++ {
				add(&a.scratch, number)
			}
			return &a.scratch
		}
		// The roundest number in the frame. It follows from the frame alone, so floats are
		// added in the same order wherever a job began.
		if pivot := to &^ (1<<(bits.Len64(uint64(from^to))-1) - 1); pivot != fr.pivot {
			fr.restart(pivot)
		}
	}
	for ; fr.end < to; fr.end++ {
		add(&fr.head, fr.end)
	}
	if f.running() {
		return &fr.head
	}
	for n := len(fr.tails); int64(n) < fr.pivot-from; n++ {
		fr.tails = resize(fr.tails, n+1)
		fr.tails[n].Reset()
		if add(&fr.tails[n], fr.pivot-1-int64(n)); n > 0 {
			f.aggregate.Merge(&fr.tails[n], &fr.tails[n-1])
		}
	}
	f.aggregate.Merge(&a.scratch, &fr.tails[fr.pivot-from-1])
	f.aggregate.Merge(&a.scratch, &fr.head)
	return &a.scratch
}
