// Operators, with SQL's logic of three values.

package expr

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

var arithmetic = map[string]func(a, b value.Value) value.Value{
	"+": value.Add, "-": value.Subtract, "*": value.Multiply, "/": value.Divide, "%": value.Remainder,
}

// An order says whether a comparison holds for less, equal and greater.
type order [3]bool

var orders = map[string]order{
	"=": {false, true, false}, "<>": {true, false, true},
	"<": {true, false, false}, "<=": {true, true, false},
	">": {false, false, true}, ">=": {false, true, true},
}

func (o order) of(a, b value.Value) value.Value {
	if value.Comparable(a, b) {
		return value.OfBool(o[value.Compare(a, b)+1])
	} else if a.IsNull() || b.IsNull() || o[0] != o[2] {
		return null
	}
	return value.OfBool(o[0]) // they differ, though neither is less
}

func (r *Row) operator(e *syntax.Expr) Func {
	switch e.Name {
	case "IN":
		return r.in(e)
	case "LIKE", "ILIKE":
		return r.like(e)
	case "CAST":
		return r.cast(e)
	}
	args := r.All(e.Args)
	a, b := args[0], args[len(args)-1]
	if f, ok := arithmetic[e.Name]; ok {
		return func() value.Value { return f(a(), b()) }
	}
	if o, ok := orders[e.Name]; ok {
		return func() value.Value { return o.of(a(), b()) }
	}
	switch e.Name {
	case "AND":
		return connective(args, false)
	case "OR":
		return connective(args, true)
	case "NOT":
		return func() value.Value {
			if v := a(); v.Kind() == value.Bool {
				return value.OfBool(!v.IsTrue())
			}
			return null
		}
	case "NEGATE":
		return func() value.Value { return value.Subtract(value.OfInt(0), a()) }
	case "IS":
		return func() value.Value { return value.OfBool(value.Equal(a(), b())) }
	case "BETWEEN":
		var v value.Value
		atLeast, atMost := orders[">="], orders["<="]
		both := connective([]Func{
			func() value.Value { return atLeast.of(v, args[1]()) },
			func() value.Value { return atMost.of(v, b()) },
		}, false)
		return func() value.Value {
			v = a()
			return both()
		}
	}
	return r.apply(strict(concat), args) // ||
}

// connective is AND or OR: one operand that is decisive settles it.
func connective(args []Func, decisive bool) Func {
	return func() value.Value {
		result := value.OfBool(!decisive)
		for _, arg := range args {
			if v := arg(); v.Kind() != value.Bool {
				result = null
			} else if v.IsTrue() == decisive {
				return v
			}
		}
		return result
	}
}

func (r *Row) in(e *syntax.Expr) Func {
	var constants []value.Value // sorted
	var others []Func
	for _, item := range e.Args[1:] {
		if item.Kind == syntax.Literal && !constant(item).IsNull() {
			constants = append(constants, constant(item))
		} else {
			others = append(others, r.Compile(item))
		}
	}
	slices.SortFunc(constants, value.Compare)
	operand := r.Compile(e.Args[0])
	return func() value.Value {
		v := operand()
		if v.IsNull() {
			return null
		} else if _, found := slices.BinarySearchFunc(constants, v, value.Compare); found {
			return value.True
		}
		result := value.False
		for _, other := range others {
			if item := other(); item.IsNull() {
				result = null
			} else if value.Equal(v, item) {
				return value.True
			}
		}
		return result
	}
}

func (r *Row) cases(e *syntax.Expr) Func {
	args := r.All(e.Args)
	operand := func() value.Value { return value.True }
	if e.Name == "OF" {
		operand, args = args[0], args[1:]
	}
	return func() value.Value {
		v := operand()
		for i := 0; i+1 < len(args) && !v.IsNull(); i += 2 {
			if value.Equal(v, args[i]()) {
				return args[i+1]()
			}
		}
		return args[len(args)-1]()
	}
}
