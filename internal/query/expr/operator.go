// Operators, with SQL's logic of three values.

package expr

import (
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

var arithmetic = map[string]func(a, b value.Value) value.Value{
	"+": value.Add, "-": value.Subtract, "*": value.Multiply, "/": value.Divide, "%": value.Remainder,
}

func isArithmetic(e *syntax.Expr) bool {
	return e.Kind == syntax.Operator && (arithmetic[e.Name] != nil || e.Name == "NEGATE")
}

const tooLarge = "%s is too large to compute; check its values"

func (r *Row) operator(e *syntax.Expr) Func {
	if f, ok := arithmetic[e.Name]; ok {
		a, b := r.numeric(e.Args[0]), r.numeric(e.Args[1])
		return func() value.Value {
			x, y := a(), b()
			v := f(x, y)
			if v.IsNull() && x.IsNumber() && y.IsNumber() && y.Float() != 0 {
				return r.Fail(tooLarge, e.Words())
			}
			return v
		}
	}
	if _, ok := orders[e.Name]; ok {
		return r.comparison(e.Name, e.Args[0], e.Args[1], r.Compile(e.Args[0]), r.Compile(e.Args[1]))
	}
	switch e.Name {
	case "IN":
		return r.in(e)
	case "BETWEEN":
		return r.between(e)
	case "LIKE", "ILIKE":
		return r.like(e)
	case "CAST":
		return r.cast(e)
	case "AND", "OR":
		return r.connective(r.Conditions(e.Args), e.Name == "OR")
	case "NOT":
		a := r.Condition(e.Args[0])
		return func() value.Value {
			if v := a(); v.Kind() == value.Bool {
				return value.OfBool(!v.IsTrue())
			}
			return null
		}
	case "NEGATE":
		a := r.numeric(e.Args[0])
		return func() value.Value { return value.Subtract(value.OfInt(0), a()) }
	case "IS":
		a, b := r.Compile(e.Args[0]), r.Compile(e.Args[1])
		return func() value.Value { return value.OfBool(r.Equal(a(), b())) }
	}
	return r.apply(strict(concat), r.All(e.Args)) // ||
}

// connective is AND or OR: one operand that is decisive settles it, whatever is
// wrong with the others.
func (r *Row) connective(args []Func, decisive bool) Func {
	return func() value.Value {
		result, start := value.OfBool(!decisive), r.faults
		for _, arg := range args {
			before := r.faults
			if v := arg(); v.Kind() != value.Bool || r.faults > before {
				result = null
			} else if v.IsTrue() == decisive {
				r.faults = start
				return v
			}
		}
		return result
	}
}

func (r *Row) cases(e *syntax.Expr) Func {
	operand, when, rest := func() value.Value { return value.True }, r.Condition, e.Args
	if e.Name == "OF" {
		operand, when, rest = r.Compile(rest[0]), r.Compile, rest[1:]
	}
	var args []Func
	for ; len(rest) > 1; rest = rest[2:] {
		args = append(args, when(rest[0]), r.Compile(rest[1]))
	}
	otherwise := r.Compile(rest[0])
	return func() value.Value {
		v := operand()
		for i := 0; i < len(args) && !v.IsNull(); i += 2 {
			if r.Equal(v, args[i]()) {
				return args[i+1]()
			}
		}
		return otherwise()
	}
}
