// Reading a value as the type that is wanted, or refusing it by name.

package expr

import (
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Fault returns why a value computed since its last call is void, if any is.
func (r *Row) Fault() error {
	if r.faults == 0 {
		return nil
	}
	r.faults = 0
	return r.fault
}

// Faulty reports whether Fault would return an error.
func (r *Row) Faulty() bool { return r.faults > 0 }

// Fail voids what is being computed, and returns the null that stands in for it.
func (r *Row) Fail(format string, args ...any) value.Value {
	if r.Lenient {
		return null
	}
	if r.faults++; r.faults == 1 {
		r.fault = fmt.Errorf(format, args...)
	}
	return null
}

// refuse fails because e has the value v. why goes on from "which".
func (r *Row) refuse(e *syntax.Expr, v value.Value, why any) value.Value {
	shown := record.Excerpt(v.Append(nil))
	if e.Kind == syntax.Literal {
		return r.Fail("%s %v", shown, why)
	}
	return r.Fail("%s is %s, which %v", nameOf(e), shown, why)
}

// nameOf leaves out the quotes around a field that is named for what an earlier step computed.
func nameOf(e *syntax.Expr) string {
	if e.Kind == syntax.Field {
		return e.Name
	}
	return e.Words()
}

const notANumber = "is not a number; correct it, or use CAST(… AS REAL), which makes such a value null"

// number returns the value of e as a number, or null. True is 1 and false is 0.
func (r *Row) number(e *syntax.Expr, v value.Value) value.Value {
	if v.IsNull() || r.Lenient {
		return v
	} else if n := v.Spelled(); n.IsNumber() {
		return n
	} else if n.Kind() == value.Bool {
		return value.OfInt(n.Int())
	}
	return r.refuse(e, v, notANumber)
}

// numeric compiles an expression where a number is wanted.
func (r *Row) numeric(e *syntax.Expr) Func {
	f := r.Compile(e)
	switch {
	case isArithmetic(e) || e.Kind == syntax.Literal && constant(e).IsNumber():
		return f
	case e.Kind == syntax.Field: // spares the usual operand a call
		slot := r.Slot(e.Name)
		return func() value.Value {
			v := value.Parse(r.Fields[slot])
			if v.IsNumber() {
				return v
			}
			return r.number(e, v)
		}
	}
	return func() value.Value {
		v := f()
		if v.IsNumber() {
			return v
		}
		return r.number(e, v)
	}
}

// Condition compiles an expression where true or false is wanted.
func (r *Row) Condition(e *syntax.Expr) Func {
	f := r.Compile(e)
	if r.Lenient || e.Kind == syntax.Operator && !isArithmetic(e) && !e.Is("||") && !e.Is("CAST") {
		return f
	}
	return func() value.Value {
		v := f()
		if truth := v.Spelled(); truth.Kind() <= value.Bool {
			return truth
		}
		return r.refuse(e, v, "is neither true nor false; compare it with something, or use CAST(… AS BOOLEAN)")
	}
}

// Conditions compiles each of exprs as a Condition.
func (r *Row) Conditions(exprs []*syntax.Expr) []Func { return each(exprs, r.Condition) }

// Hold reports whether every condition is true. One that rules the row out voids
// the faults of the others, so it guards them wherever it stands.
func (r *Row) Hold(conditions []Func) bool {
	start := r.faults
	for _, condition := range conditions {
		if before := r.faults; !condition().IsTrue() && r.faults == before {
			r.faults = start
			return false
		}
	}
	return r.faults == start
}

// meet returns two values as they are compared: beside a number or a truth, text
// that spells one is that. Text beside text stays text.
func (r *Row) meet(a, b value.Value) (_, _ value.Value) {
	if r.Lenient || a.Kind() == b.Kind() {
		return a, b
	}
	return a.Spelled(), b.Spelled()
}

// Equal is =, except that null equals null.
func (r *Row) Equal(a, b value.Value) bool { return value.Equal(r.meet(a, b)) }

// try is the function that makes a fault null.
func try(r *Row, call *syntax.Expr) Func {
	f := r.Compile(call.Args[0])
	return func() value.Value {
		before := r.faults
		v := f()
		if r.faults > before {
			r.faults, v = before, null
		}
		return v
	}
}
