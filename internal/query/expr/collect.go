// The aggregates that keep values: all of them, or one that another value chooses.

package expr

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

// A list is the JSON of values, packed, as they came. It is read only for a result.
type list struct {
	a   *Aggregate
	log []byte
}

func (l *list) add(args []value.Value) int {
	before := len(l.log)
	for _, v := range args {
		l.log = pack.String(l.log, l.a.row.Spell(v))
	}
	return len(l.log) - before
}

func (l *list) packed() []byte { return l.log }
func (l *list) merge(later accumulator) {
	l.log = append(l.log, later.(interface{ packed() []byte }).packed()...)
}
func (l *list) pack(dst []byte) []byte { return pack.String(dst, value.String(l.log)) }
func (l *list) unpack(r *pack.Reader)  { l.log = slices.Clip(value.Bytes(r.String())) }

// values returns those from an offset of the log on.
func (l *list) values(offset int) (all []value.Value) {
	for r := pack.NewReader(value.String(l.log[offset:])); r.Rest() != ""; {
		all = append(all, value.Parse(r.String()))
	}
	return all
}

// A collection is the state of ARRAY_AGG or STRING_AGG.
type collection struct {
	list
	join func(values []value.Value) value.Value
}

func arrayAgg(a *Aggregate, constants []*syntax.Expr) func() accumulator {
	a.constants(constants, 0)
	return func() accumulator { return &collection{list{a: a}, a.row.array} }
}

func stringAgg(a *Aggregate, constants []*syntax.Expr) func() accumulator {
	separator := ","
	if len(constants) > 0 {
		a.constants(constants, 1)
		separator = constant(constants[0]).Text()
	}
	join := func(values []value.Value) value.Value { return a.row.joined(values, separator) }
	return func() accumulator { return &collection{list{a: a}, join} }
}

func (c *collection) result() value.Value {
	if len(c.log) == 0 {
		return null
	}
	rows := slices.Collect(slices.Chunk(c.values(0), len(c.a.args)))
	slices.SortStableFunc(rows, func(x, y []value.Value) int { return c.a.order.Compare(x[1:], y[1:]) })
	values := make([]value.Value, len(rows))
	for i, row := range rows {
		values[i] = row[0]
	}
	return c.join(values)
}

// A quantile is the state of MEDIAN or PERCENTILE.
type quantile struct {
	list
	fraction float64
	sorted   []float64
	read     int // the bytes of the log that are in sorted
}

func median(a *Aggregate, constants []*syntax.Expr) func() accumulator {
	a.constants(constants, 0)
	return func() accumulator { return &quantile{list: list{a: a}, fraction: 0.5} }
}

func percentile(a *Aggregate, constants []*syntax.Expr) func() accumulator {
	fraction := a.fraction(constants)
	return func() accumulator { return &quantile{list: list{a: a}, fraction: fraction} }
}

func (a *Aggregate) fraction(constants []*syntax.Expr) float64 {
	a.constants(constants, 1)
	f := float(constant(constants[0]))
	if !(0 <= f && f <= 1) {
		syntax.Fail(constants[0].At, "%s takes a fraction from 0 to 1, such as 0.95 for the 95th percentile", a.call.Name)
	}
	return f
}

func (q *quantile) result() value.Value {
	if fresh := q.values(q.read); len(fresh) == 1 { // as for a running value
		at, _ := slices.BinarySearch(q.sorted, fresh[0].Float())
		q.sorted = slices.Insert(q.sorted, at, fresh[0].Float())
	} else if len(fresh) > 1 {
		for _, v := range fresh {
			q.sorted = append(q.sorted, v.Float())
		}
		slices.Sort(q.sorted)
	}
	q.read = len(q.log)
	return interpolate(int64(len(q.sorted)), q.fraction, func(rank int64) float64 { return q.sorted[rank] })
}

// interpolate returns what lies a fraction of the way from the least of n values to the greatest.
func interpolate(n int64, fraction float64, at func(rank int64) float64) value.Value {
	if n == 0 {
		return null
	}
	place := float64(fraction * float64(n-1))
	rank := int64(place)
	low, high := at(rank), at(min(rank+1, n-1))
	return value.OfFloat(low + float64((high-low)*(place-float64(rank))))
}

// A choice is the state of ARG_MIN or ARG_MAX. Of those that tie, it keeps the first.
type choice struct {
	fold    fold
	term    term
	by      value.Value
	buf, of []byte // by's memory, and the JSON of the value that is chosen
}

func argument(f fold) func(*Aggregate, []*syntax.Expr) func() accumulator {
	return func(a *Aggregate, constants []*syntax.Expr) func() accumulator {
		a.constants(constants, 0)
		t := term{data: isData(a.call.Args[1])}
		return func() accumulator { return &choice{fold: f, term: t} }
	}
}

func (c *choice) add(args []value.Value) int {
	before := len(c.buf) + len(c.of)
	if by := c.term.read(args[1]); !by.IsNull() && (c.by.IsNull() || c.fold.beats(by, c.by)) {
		c.by, c.buf = by.Keep(c.buf)
		c.of = args[0].Append(c.of[:0])
	}
	return len(c.buf) + len(c.of) - before
}

func (c *choice) merge(later accumulator) { c.add([]value.Value{later.result(), later.(*choice).by}) }
func (c *choice) result() value.Value     { return value.Parse(value.String(c.of)) }

func (c *choice) pack(dst []byte) []byte {
	return pack.String(pack.String(dst, value.String(c.of)), value.String(c.by.Append(nil)))
}

func (c *choice) unpack(r *pack.Reader) {
	c.add([]value.Value{value.Parse(r.String()), value.Parse(r.String())})
}
