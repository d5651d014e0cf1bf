// Aggregates. Each folds values into a Tally, and two tallies merge, so a window
// never keeps its records.

package expr

import (
	"math"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

type fold uint8

const (
	count fold = iota + 1
	sum
	mean
	least
	greatest
	first
	last
)

var folds = map[string]fold{"COUNT": count, "SUM": sum, "AVG": mean, "MIN": least, "MAX": greatest, "FIRST": first, "LAST": last}

// IsAggregate reports whether e is a call that works across records.
func IsAggregate(e *syntax.Expr) bool {
	if e.Kind != syntax.Call || folds[e.Name] == 0 {
		return false
	}
	f := folds[e.Name]
	return len(e.Args) == 1 || f == count || f >= first
}

// An Aggregate is a compiled call of one.
type Aggregate struct {
	fold     fold
	distinct bool
	ranks    bool // it keeps a ranking
	arg      Func
	row      *Row
	call     *syntax.Expr
}

// A Tally is what an Aggregate knows of the values so far. The zero one has seen none.
type Tally struct {
	n     int64
	value value.Value // the sum of the integers, or the value that is chosen so far
	buf   []byte      // holds a chosen value

	// The sum of the floats, and what rounding has lost from it. With that
	// added back, the order of the values hardly ever shows in the result.
	floats, lost float64

	ranking ranking // for MIN and MAX

	seen  map[string]bool // for DISTINCT: canonical JSON
	order []string        // the same, as they came
}

// Aggregate compiles a call of an aggregate.
func (r *Row) Aggregate(e *syntax.Expr) Aggregate {
	if !IsAggregate(e) || len(e.Args) != 1 {
		syntax.Fail(e.At, "%s takes 1 argument, as in %s(x)", e.Name, e.Name)
	}
	a := Aggregate{fold: folds[e.Name], distinct: e.Distinct, row: r, call: e}
	a.ranks = (a.fold == least || a.fold == greatest) && !r.Lenient && isData(e.Args[0])
	if arg := e.Args[0]; a.fold == count && !a.distinct && arg.Kind == syntax.Star && len(arg.Args) == 0 {
		a.arg = func() value.Value { return value.True }
	} else if a.fold == sum || a.fold == mean {
		a.arg = r.numeric(arg)
	} else {
		a.arg = r.Compile(arg)
	}
	return a
}

// Verify compiles the function that has the faults that Add would have.
func (r *Row) Verify(call *syntax.Expr) func() {
	a := r.Aggregate(call)
	if arg := call.Args[0]; arg.Kind == syntax.Field { // a number need not be read to be known for one
		slot := r.Slot(arg.Name)
		return func() {
			if json := r.Fields[slot]; json != "" && json[0] != '-' && json[0]-'0' > 9 {
				a.arg()
			}
		}
	}
	return func() { a.arg() }
}

// MayFail reports whether a call of an aggregate may have a fault in a row.
func MayFail(call *syntax.Expr) bool {
	f, arg := folds[call.Name], call.Args[0]
	return f == sum || f == mean || !arg.IsPath() && arg.Kind != syntax.Star
}

// Add folds the row into t, and returns about how many bytes that added to it.
func (a *Aggregate) Add(t *Tally) (grown int) {
	v := a.arg()
	if !a.distinct || v.IsNull() {
		return a.add(t, v)
	}
	start := len(a.row.scratch)
	a.row.scratch = v.AppendKey(a.row.scratch)
	key := a.row.since(start)
	if t.seen[key] {
		return 0
	}
	a.addDistinct(t, strings.Clone(key))
	return len(key) + 2
}

func (a *Aggregate) addDistinct(t *Tally, key string) {
	if t.seen == nil {
		t.seen = map[string]bool{}
	}
	if !t.seen[key] {
		t.seen[key], t.order = true, append(t.order, key)
		a.add(t, value.Parse(key))
	}
}

func (a *Aggregate) add(t *Tally, v value.Value) (grown int) {
	if v.Kind() == value.Text || t.ranking.state != unranked {
		a.rank(t, v)
	}
	return a.fold.add(t, v)
}

func (f fold) add(t *Tally, v value.Value) (grown int) {
	switch {
	case v.IsNull():
		return 0
	case f == count:
	case f > mean:
		if f.prefers(t, v) {
			grown = v.Size() - t.value.Size()
			t.value, t.buf = v.Keep(t.buf)
		}
	case v.Kind() == value.Float:
		t.addFloat(v.Float())
	case v.IsNumber():
		t.addInteger(v)
	case v.Kind() == value.Bool: // as in SUM(delay > 15)
		t.addInteger(value.OfInt(v.Int()))
	default:
		return 0
	}
	t.n++
	return grown
}

func (f fold) prefers(t *Tally, v value.Value) bool {
	if t.n == 0 || f >= first {
		return t.n == 0 || f == last
	}
	return f.beats(v, t.value)
}

func (f fold) beats(v, chosen value.Value) bool {
	order := value.Compare(v, chosen)
	return f == least && order < 0 || f == greatest && order > 0
}

func (t *Tally) addInteger(v value.Value) {
	if t.value.IsNull() {
		t.value = value.OfInt(0)
	}
	if t.value = value.Add(t.value, v); t.value.IsNull() { // too long to add
		t.floats = math.NaN()
	}
}

// addFloat is Neumaier's compensated summation.
func (t *Tally) addFloat(x float64) {
	total := t.floats + x
	if math.Abs(t.floats) >= math.Abs(x) {
		t.lost += t.floats - total + x
	} else {
		t.lost += x - total + t.floats
	}
	t.floats = total
}

// Merge folds into t the values of a later tally.
func (a *Aggregate) Merge(t, later *Tally) {
	switch n := t.n + later.n; {
	case a.distinct:
		for _, key := range later.order {
			a.addDistinct(t, key)
		}
	default:
		if later.ranking.state != unranked {
			a.rank(t, later.ranking.outcome())
		}
		a.add(t, later.value)
		t.addFloat(later.floats)
		t.n, t.lost = n, t.lost+later.lost
	}
}

// Result returns the aggregate of what t has seen. It is good until t changes.
func (a *Aggregate) Result(t *Tally) value.Value {
	if t.ranking.state == numbers {
		return t.ranking.best
	}
	v := a.fold.result(t)
	if v.IsNull() && t.n > 0 {
		return a.row.Fail(tooLarge, a.call.Words())
	}
	return v
}

func (f fold) result(t *Tally) value.Value {
	if f == count {
		return value.OfInt(t.n)
	} else if f > mean || t.n == 0 {
		return t.value
	}
	total := t.value
	if floats := value.OfFloat(t.floats + t.lost); total.IsNull() {
		total = floats
	} else if t.floats+t.lost != 0 {
		total = value.Add(total, floats)
	}
	if f == mean {
		return value.Divide(total, value.OfInt(t.n))
	}
	return total
}

// Reset empties t, and keeps its memory.
func (t *Tally) Reset() {
	clear(t.seen)
	*t = Tally{buf: t.buf, ranking: ranking{buf: t.ranking.buf}, seen: t.seen, order: t.order[:0]}
}

// Pack appends t in its stored form.
func (a *Aggregate) Pack(dst []byte, t *Tally) []byte {
	if a.distinct {
		dst = pack.Len(dst, len(t.order))
		for _, key := range t.order {
			dst = pack.String(dst, key)
		}
		return dst
	}
	a.row.Reset()
	if t.ranking.state != unranked && t.value.Spelled().IsNumber() { // otherwise the value shows it
		return pack.String(pack.String(pack.Int(dst, -t.n), a.row.Spell(t.value)), a.row.Spell(t.ranking.outcome()))
	} else if dst = pack.Int(dst, t.n); a.fold == count {
		return dst
	}
	if dst = pack.String(dst, a.row.Spell(t.value)); a.fold > mean {
		return dst
	}
	return pack.Float(pack.Float(dst, t.floats), t.lost)
}

// Unpack reads into an empty t what Pack wrote.
func (a *Aggregate) Unpack(r *pack.Reader, t *Tally) {
	if a.distinct {
		for range r.Len() {
			a.addDistinct(t, r.String())
		}
		return
	}
	if t.n = r.Int(); a.fold == count {
		return
	}
	if t.value = value.Parse(r.String()); a.fold <= mean {
		t.floats, t.lost = r.Float(), r.Float()
	} else if t.n < 0 {
		t.n = -t.n
		t.ranking.restore(value.Parse(r.String()))
	}
}

// across applies a fold to the arguments of one call. Like an aggregate, it
// leaves out nulls.
func across(f fold) body {
	return func(r *Row, args []value.Value) value.Value {
		var t Tally
		besideNumber := f > mean && !r.Lenient && slices.ContainsFunc(args, value.Value.IsNumber)
		for _, v := range args {
			if besideNumber {
				v = v.Spelled()
			}
			if f <= mean {
				f.add(&t, v)
			} else if !v.IsNull() && f.prefers(&t, v) {
				t.n, t.value = 1, v
			}
		}
		return f.result(&t)
	}
}
