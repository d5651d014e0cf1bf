// Aggregates. Each gathers values into a Tally, and two tallies merge, so a window
// never keeps its records.

package expr

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

// An accumulator is the state of an aggregate that is more than a fold. What it
// packs grows at its end or changes in place, so that a commit holds little of it.
type accumulator interface {
	// add takes the values of a row, and returns about how many bytes that added.
	add(args []value.Value) (grown int)
	// merge takes the values of a later accumulator of its own kind.
	merge(later accumulator)
	result() value.Value
	pack(dst []byte) []byte
	unpack(r *pack.Reader)
}

// A statistic defines an aggregate that has an accumulator.
type statistic struct {
	usage   string // its arguments, for messages
	inputs  int    // the arguments that are computed for each row; constants may follow
	numeric bool   // they must be numbers
	ordered bool   // it takes an ORDER BY, whose values follow its own
	nulls   bool   // it does not leave out a row that has a null
	small   bool   // its size is fixed, and small
	prepare func(a *Aggregate, constants []*syntax.Expr) (create func() accumulator)
}

var statistics = map[string]statistic{
	"VARIANCE":              spread(1, (*moments).variance),
	"VAR_POP":               spread(0, (*moments).variance),
	"STDDEV":                spread(1, (*moments).deviation),
	"STDDEV_POP":            spread(0, (*moments).deviation),
	"COVAR_SAMP":            relation(1, (*moments).covariance),
	"COVAR_POP":             relation(0, (*moments).covariance),
	"CORR":                  relation(0, (*moments).correlation),
	"MEDIAN":                {usage: "x", inputs: 1, numeric: true, prepare: median},
	"PERCENTILE":            {usage: "x, 0.95", inputs: 1, numeric: true, prepare: percentile},
	"APPROX_PERCENTILE":     {usage: "x, 0.95", inputs: 1, numeric: true, prepare: approxPercentile},
	"APPROX_COUNT_DISTINCT": {usage: "x", inputs: 1, prepare: approxCountDistinct},
	"ARRAY_AGG":             {usage: "x", inputs: 1, ordered: true, nulls: true, prepare: arrayAgg},
	"STRING_AGG":            {usage: "x, ', '", inputs: 1, ordered: true, prepare: stringAgg},
	"ARG_MIN":               {usage: "x, y", inputs: 2, small: true, prepare: argument(least)},
	"ARG_MAX":               {usage: "x, y", inputs: 2, small: true, prepare: argument(greatest)},
}

// IsAggregate reports whether e is a call that works across records.
func IsAggregate(e *syntax.Expr) bool {
	if e.Kind != syntax.Call {
		return false
	}
	f := folds[e.Name]
	return f != 0 && (len(e.Args) == 1 || f == count || f >= first) || statistics[e.Name].inputs > 0
}

// Grows reports whether the tally of a call gets larger with its values, without a bound.
func Grows(call *syntax.Expr) bool {
	return call.Distinct || slices.Contains([]string{"MEDIAN", "PERCENTILE", "ARRAY_AGG", "STRING_AGG"}, call.Name)
}

// An Aggregate is a compiled call of one.
type Aggregate struct {
	row  *Row
	call *syntax.Expr

	fold  fold
	ranks bool // it keeps a ranking
	arg   Func

	// For a statistic, or DISTINCT.
	create func() accumulator
	args   []Func
	values []value.Value // of args, for the row at hand
	filter []Func
	order  Ordering
	sets   *sets
	statistic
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

	more accumulator // in place of all that, if the aggregate is no plain fold
}

// Aggregate compiles a call of an aggregate.
func (r *Row) Aggregate(e *syntax.Expr) *Aggregate {
	a := &Aggregate{row: r, call: e, fold: folds[e.Name], statistic: statistics[e.Name]}
	if a.prepare != nil {
		a.compileStatistic()
	} else {
		a.compileFold()
	}
	if e.Distinct {
		return a.distinct()
	}
	return a
}

func (a *Aggregate) compileFold() {
	r, e := a.row, a.call
	if _, order, _ := e.Operands(); len(order) > 0 {
		r.Compile(order[0]) // which says why not
	} else if !IsAggregate(e) || len(e.Args) != 1 {
		syntax.Fail(e.At, "%s takes 1 argument, as in %s(x)", e.Name, e.Name)
	}
	a.ranks = (a.fold == least || a.fold == greatest) && !r.Lenient && isData(e.Args[0])
	if arg := e.Args[0]; a.fold == count && !e.Distinct && arg.Kind == syntax.Star && len(arg.Args) == 0 {
		a.arg = func() value.Value { return value.True }
	} else if a.fold == sum || a.fold == mean {
		a.arg = r.numeric(arg)
	} else {
		a.arg = r.Compile(arg)
	}
	a.args = []Func{a.arg}
}

func (a *Aggregate) compileStatistic() {
	r, n := a.row, a.inputs
	args, order, filter := a.call.Operands()
	if len(args) < n {
		a.misused()
	} else if len(order) > 0 && !a.ordered {
		r.Compile(order[0])
	}
	if a.args = r.All(args[:n]); a.numeric {
		a.args = each(args[:n], r.numeric)
	}
	if filter != nil {
		a.filter = []Func{r.Condition(filter)}
	}
	a.order = r.Ordering(order)
	a.args = append(a.args, a.order.keys...)
	a.create = a.prepare(a, args[n:])
}

func (a *Aggregate) misused() {
	syntax.Fail(a.call.At, "%s is written as in %[1]s(%s)", a.call.Name, a.usage)
}

// constants fails unless there are n, and all are literals.
func (a *Aggregate) constants(all []*syntax.Expr, n int) {
	if len(all) != n || slices.ContainsFunc(all, func(e *syntax.Expr) bool { return e.Kind != syntax.Literal }) {
		a.misused()
	}
}

// Small reports whether a's tallies take a few bytes, however many values they have seen.
func (a *Aggregate) Small() bool { return a.create == nil || a.small }

// Verify compiles the function that has the faults that e would have. For an
// aggregate, they are those of Add.
func (r *Row) Verify(e *syntax.Expr) func() {
	if !IsAggregate(e) {
		f := r.Compile(e)
		return func() { f() }
	}
	a := r.Aggregate(e)
	if a.create != nil {
		return func() { a.read() }
	} else if arg := e.Args[0]; arg.Kind == syntax.Field { // a number need not be read to be known for one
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
	computes := func(arg *syntax.Expr) bool {
		return !arg.IsPath() && arg.Kind != syntax.Star && arg.Kind != syntax.Literal
	}
	f := folds[call.Name]
	return f == sum || f == mean || statistics[call.Name].numeric || slices.ContainsFunc(call.Args, computes)
}

// read computes a.values, and reports whether the row counts.
func (a *Aggregate) read() bool {
	if !a.row.Hold(a.filter) {
		return false
	}
	a.values = a.values[:0]
	for _, arg := range a.args {
		a.values = append(a.values, arg())
	}
	return a.nulls || !slices.ContainsFunc(a.values[:len(a.args)-len(a.order.keys)], value.Value.IsNull)
}

func (a *Aggregate) accumulator(t *Tally) accumulator {
	if t.more == nil {
		t.more = a.create()
	}
	return t.more
}

// Add gives t the row, and returns about how many bytes that added to it.
func (a *Aggregate) Add(t *Tally) (grown int) {
	if a.create == nil {
		return a.add(t, a.arg())
	} else if !a.read() {
		return 0
	}
	return a.accumulator(t).add(a.values)
}

// Merge gives t the values of a later tally.
func (a *Aggregate) Merge(t, later *Tally) {
	if a.create == nil {
		a.mergeFold(t, later)
	} else if later.more != nil {
		a.accumulator(t).merge(later.more)
	}
}

// Result returns the aggregate of what t has seen. It is good until t changes, or the Row is reset.
func (a *Aggregate) Result(t *Tally) value.Value {
	if a.create == nil {
		return a.foldResult(t)
	}
	return a.accumulator(t).result()
}

// Reset empties t, and keeps its memory.
func (t *Tally) Reset() { *t = Tally{buf: t.buf, ranking: ranking{buf: t.ranking.buf}} }

// Pack appends t in its stored form.
func (a *Aggregate) Pack(dst []byte, t *Tally) []byte {
	if a.create == nil {
		return a.packFold(dst, t)
	}
	return a.accumulator(t).pack(dst)
}

// Unpack reads into an empty t what Pack wrote.
func (a *Aggregate) Unpack(r *pack.Reader, t *Tally) {
	if a.create == nil {
		a.unpackFold(r, t)
	} else {
		a.accumulator(t).unpack(r)
	}
}
