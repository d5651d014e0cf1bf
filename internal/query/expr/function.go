// Calls of built-in functions, and the functions that take any type.

package expr

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A body computes a function from the values of its arguments.
type body func(r *Row, args []value.Value) value.Value

type function struct {
	fewest, most int // arguments
	body         body
	prepare      func(call *syntax.Expr) body // in place of body, if an argument must be a constant

	compile func(r *Row, call *syntax.Expr) Func // in place of either, if it decides which arguments to compute, and how

	numbers int  // if not 0, its arguments must be numbers from this one on; the first is 1
	zoned   bool // it reads a time
}

const many = math.MaxInt

// ReadsClock reports whether e is a call of NOW.
func ReadsClock(e *syntax.Expr) bool { return e.Kind == syntax.Call && e.Name == "NOW" }

// Varies reports whether e is a call that depends on more than its arguments.
func Varies(e *syntax.Expr) bool {
	return ReadsClock(e) || e.Calls("EVENT_TIME") && e.Stream == ""
}

func (r *Row) call(e *syntax.Expr) Func {
	f, ok := functions[e.Name]
	switch {
	case IsAggregate(e):
		syntax.Fail(e.At, "%s is an aggregate, and cannot stand here", e.Name)
	case !ok:
		syntax.Fail(e.At, "there is no function %q; %s", e.Name, suggest.Remedy(e.Name, Builtins()))
	case e.Distinct:
		syntax.Fail(e.At, "DISTINCT is only for an aggregate of one argument, such as COUNT(DISTINCT x)")
	case len(e.Args) > 0 && (e.Args[len(e.Args)-1].Kind == syntax.Sort || e.Args[len(e.Args)-1].Kind == syntax.Filter):
		r.Compile(e.Args[len(e.Args)-1]) // which says why not
	case len(e.Args) < f.fewest || len(e.Args) > f.most:
		syntax.Fail(e.At, "%s takes %s, not %d", e.Name, f.arity(), len(e.Args))
	case f.prepare != nil:
		f.body = f.prepare(e)
	case f.compile != nil:
		return f.compile(r, e)
	}
	plain := len(e.Args)
	if f.numbers > 0 {
		plain = f.numbers - 1
	}
	return r.apply(f.body, append(r.All(e.Args[:plain]), each(e.Args[plain:], r.numeric)...))
}

func (f function) arity() string {
	switch {
	case f.most == many:
		return fmt.Sprintf("%d or more arguments", f.fewest)
	case f.most > f.fewest:
		return fmt.Sprintf("%d or %d arguments", f.fewest, f.most)
	case f.most == 1:
		return "1 argument"
	}
	return fmt.Sprintf("%d arguments", f.most)
}

func (r *Row) apply(f body, args []Func) Func {
	values := make([]value.Value, len(args))
	return func() value.Value {
		for i, arg := range args {
			values[i] = arg()
		}
		return f(r, values)
	}
}

// strict makes f null when any of its arguments is.
func strict(f body) body {
	return func(r *Row, args []value.Value) value.Value {
		if slices.ContainsFunc(args, value.Value.IsNull) {
			return null
		}
		return f(r, args)
	}
}

// constantText returns an argument that must be a string literal.
func constantText(call *syntax.Expr, i int, what string) string {
	text, ok := call.Args[i].Text()
	if !ok {
		syntax.Fail(call.Args[i].At, "%s expects %s in single quotes here", call.Name, what)
	}
	return text
}

func coalesce(r *Row, call *syntax.Expr) Func {
	args := r.All(call.Args)
	return func() value.Value {
		for _, arg := range args {
			if v := arg(); !v.IsNull() {
				return v
			}
		}
		return null
	}
}

func nullIf(r *Row, args []value.Value) value.Value {
	if r.Equal(args[0], args[1]) {
		return null
	}
	return args[0]
}

func choose(r *Row, call *syntax.Expr) Func {
	return r.cases(&syntax.Expr{Kind: syntax.Case, Args: call.Args})
}

func typeOf(_ *Row, args []value.Value) value.Value {
	if isArray(args[0]) {
		return value.OfText("array")
	}
	return value.OfText([...]string{"null", "boolean", "number", "number", "number", "text", "object"}[args[0].Kind()])
}

func meta(call *syntax.Expr) body {
	name, within, nested := strings.Cut(constantText(call, 0, "a name such as 'topic'"), ".") // a header's own name may have dots
	return func(r *Row, _ []value.Value) value.Value {
		found := value.Member(r.Meta, name)
		if nested {
			found = value.Member(found, within)
		}
		return value.Parse(found)
	}
}

func isArray(v value.Value) bool { return v.Kind() == value.Compound && v.Text()[0] == '[' }

func jsonArray(r *Row, args []value.Value) value.Value { return r.array(args) }

func jsonObject(call *syntax.Expr) body {
	if len(call.Args)%2 != 0 {
		syntax.Fail(call.At, "JSON_OBJECT takes names and values in turns")
	}
	for i := 0; i < len(call.Args); i += 2 {
		constantText(call, i, "a name")
	}
	return func(r *Row, args []value.Value) value.Value { return r.compound(args, "{,:}") }
}

// compound writes values between the first and last of marks, and the other two
// between them in turns.
func (r *Row) compound(values []value.Value, marks string) value.Value {
	start := len(r.scratch)
	r.scratch = append(r.scratch, marks[0])
	for i, v := range values {
		if !r.room(v.Size()) {
			return null
		} else if i > 0 {
			r.scratch = append(r.scratch, marks[1+i%2])
		}
		r.scratch = v.Append(r.scratch)
	}
	r.scratch = append(r.scratch, marks[3])
	return value.Parse(r.since(start))
}

func toJSON(r *Row, args []value.Value) value.Value {
	if !r.room(args[0].Size()) {
		return null
	}
	return value.OfText(r.Spell(args[0]))
}

func fromJSON(r *Row, args []value.Value) value.Value {
	text := r.text(args[0])
	if record.Validate(value.Bytes(text)) != nil {
		return null
	}
	return value.Parse(oneLine.Replace(value.Trim(text)))
}

var oneLine = strings.NewReplacer("\n", " ", "\r", " ")

var casts = map[string]body{
	"INTEGER": func(_ *Row, args []value.Value) value.Value { return value.Integer(toNumber(args[0]), math.Trunc) },
	"REAL":    func(_ *Row, args []value.Value) value.Value { return toNumber(args[0]) },
	"TEXT":    func(r *Row, args []value.Value) value.Value { return value.OfText(r.text(args[0])) },
	"BOOLEAN": toBool,
}

func (r *Row) cast(e *syntax.Expr) Func {
	to, _ := e.Args[1].Text()
	if casts[to] == nil { // a time, which the function of that name reads
		return r.call(syntax.NewCall("TRY", syntax.NewCall(to, e.Args[0])))
	}
	return r.apply(strict(casts[to]), r.All(e.Args[:1]))
}

func toNumber(v value.Value) value.Value {
	switch {
	case v.IsNumber():
		return v
	case v.Kind() == value.Bool:
		return value.OfInt(v.Int())
	}
	text := strings.TrimSpace(v.Text())
	if record.IsNumber(value.Bytes(text)) {
		return value.Parse(text)
	} else if n, err := strconv.ParseInt(text, 10, 64); err == nil { // such as 007 or +1
		return value.OfInt(n)
	} else if n, err := strconv.ParseInt(text, 0, 64); err == nil && strings.ContainsAny(text, "xX") {
		return value.OfInt(n)
	} else if f, err := strconv.ParseFloat(text, 64); err == nil {
		return value.OfFloat(f)
	}
	return null
}

func toBool(r *Row, args []value.Value) value.Value {
	if n := toNumber(args[0]); !n.IsNull() {
		return value.OfBool(n.Float() != 0)
	} else if b, err := strconv.ParseBool(strings.TrimSpace(r.text(args[0]))); err == nil {
		return value.OfBool(b)
	}
	return null
}
