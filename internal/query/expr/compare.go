// Comparisons.

package expr

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// An order says whether a comparison holds for less, equal and greater.
type order [3]bool

var orders = map[string]order{
	"=": {false, true, false}, "<>": {true, false, true},
	"<": {true, false, false}, "<=": {true, true, false},
	">": {false, false, true}, ">=": {false, true, true},
}

// sorts is false of = and <>, which any two values can answer.
func (o order) sorts() bool { return o[0] != o[2] }

// comparison compiles an operator of orders, given its operands and what computes them.
func (r *Row) comparison(operator string, left, right *syntax.Expr, a, b Func) Func {
	o := orders[operator]
	usual := func(v value.Value) bool { return v.Kind() != value.Text || !o.sorts() }
	return func() value.Value {
		x, y := a(), b()
		if value.Comparable(x, y) && usual(x) {
			return value.OfBool(o[value.Compare(x, y)+1])
		}
		return r.compare(o, left, right, x, y)
	}
}

// compare is for the order of texts, and for values of different types.
func (r *Row) compare(o order, left, right *syntax.Expr, a, b value.Value) value.Value {
	switch x, y := r.meet(a, b); {
	case a.IsNull() || b.IsNull():
		return null
	case a.Kind() == value.Text && b.Kind() == value.Text:
		return value.OfBool(o[r.compareTexts(a.Text(), b.Text())+1])
	case value.Comparable(x, y):
		return value.OfBool(o[value.Compare(x, y)+1])
	case !o.sorts():
		return value.OfBool(o[0]) // they differ, though neither is less
	case b.IsNumber():
		return r.refuse(left, a, notANumber)
	case a.IsNumber() && right.Kind != syntax.Literal:
		return r.refuse(right, b, notANumber)
	}
	return r.refuse(left, a, "is neither less nor more than "+record.Excerpt(b.Append(nil))+"; CAST them to one type")
}

// A bound is the last date on the right of a comparison, which is mostly a constant.
type bound struct {
	text   []byte
	unixMs int64
	err    error
}

// compareTexts orders two dates by time. As text, every 2001/01/01 would be later than 2001-12-31.
func (r *Row) compareTexts(a, b string) int {
	if timestamp.Dated(a) && timestamp.Dated(b) && !r.Lenient && !differInDay(a, b) {
		x, errA := r.parser().Text(a, timestamp.Unknown, timestamp.Unknown)
		if string(r.bound.text) != b {
			r.bound.text = append(r.bound.text[:0], b...)
			r.bound.unixMs, r.bound.err = r.parser().Text(b, timestamp.Unknown, timestamp.Unknown)
		}
		y, errB := r.bound.unixMs, r.bound.err
		// Times are kept to the millisecond, and texts that are written alike may say more.
		if errA == nil && errB == nil && (x != y || !finer(a) && !finer(b)) {
			return cmp.Compare(x, y)
		}
	}
	return cmp.Compare(a, b)
}

// differInDay reports whether two dates plainly differ, and in the order of their texts.
// That spares most comparisons the parser.
func differInDay(a, b string) bool {
	isPlain := func(text string) bool { // it has all its leading zeros, and no zone
		n := len(text)
		return (n == 10 || (n == 16 || n == 19) && text[13] == ':' && text[n-3] == ':') && text[7] == a[4]
	}
	return isPlain(a) && isPlain(b) && a[:10] != b[:10]
}

// finer reports whether a time has digits beyond the millisecond.
func finer(text string) bool {
	const at = len("2001-01-31T23:59:58.123")
	return len(text) > at && text[at-4] == '.' && !slices.ContainsFunc([]byte(text[at-3:at+1]), func(c byte) bool { return c-'0' > 9 })
}

func (r *Row) between(e *syntax.Expr) Func {
	args := r.All(e.Args)
	var v value.Value
	operand := func() value.Value { return v }
	both := r.connective([]Func{
		r.comparison(">=", e.Args[0], e.Args[1], operand, args[1]),
		r.comparison("<=", e.Args[0], e.Args[2], operand, args[2]),
	}, false)
	return func() value.Value {
		v = args[0]()
		return both()
	}
}

func (r *Row) in(e *syntax.Expr) Func {
	var texts, spelled, plain []value.Value // constants, sorted: texts, what those spell, and the rest
	var others []Func
	for _, item := range e.Args[1:] {
		switch {
		case item.Kind != syntax.Literal || constant(item).IsNull():
			others = append(others, r.Compile(item))
		case constant(item).Kind() == value.Text:
			texts, spelled = append(texts, constant(item)), append(spelled, constant(item).Spelled())
		default:
			plain = append(plain, constant(item))
		}
	}
	for _, list := range [][]value.Value{texts, spelled, plain} {
		slices.SortFunc(list, value.Compare)
	}
	has := func(list []value.Value, v value.Value) bool {
		_, found := slices.BinarySearchFunc(list, v, value.Compare)
		return found
	}
	isConstant := func(v value.Value) bool {
		if v.Kind() == value.Text {
			return has(texts, v) || plain != nil && !r.Lenient && has(plain, v.Spelled())
		}
		return has(plain, v) || !r.Lenient && has(spelled, v)
	}
	operand := r.Compile(e.Args[0])
	return func() value.Value {
		v := operand()
		if v.IsNull() {
			return null
		} else if isConstant(v) {
			return value.True
		}
		result := value.False
		for _, other := range others {
			if item := other(); item.IsNull() {
				result = null
			} else if r.Equal(v, item) {
				return value.True
			}
		}
		return result
	}
}
