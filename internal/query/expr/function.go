// The table of built-in functions, and those that take any type.

package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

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

var functions map[string]function

// init fills functions, some of which compile their arguments and so refer to it.
func init() { functions = builtins() }

func builtins() map[string]function {
	return map[string]function{
		"COALESCE": {fewest: 1, most: many, compile: coalesce},
		"NULLIF":   {fewest: 2, most: 2, body: nullIf},
		"IF":       {fewest: 3, most: 3, compile: choose},
		"TRY":      {fewest: 1, most: 1, compile: try},
		"TYPEOF":   {fewest: 1, most: 1, body: typeOf},
		"META":     {fewest: 1, most: 1, prepare: meta},
		"SUM":      {fewest: 1, most: many, numbers: 1, body: across(sum)},
		"AVG":      {fewest: 1, most: many, numbers: 1, body: across(mean)},
		"MIN":      {fewest: 1, most: many, body: across(least)},
		"MAX":      {fewest: 1, most: many, body: across(greatest)},
		"LEAST":    {fewest: 1, most: many, body: across(least)},
		"GREATEST": {fewest: 1, most: many, body: across(greatest)},

		"JSON_ARRAY":  {most: many, body: jsonArray},
		"JSON_OBJECT": {most: many, prepare: jsonObject},
		"TO_JSON":     {fewest: 1, most: 1, body: strict(toJSON)},
		"FROM_JSON":   {fewest: 1, most: 1, body: strict(fromJSON)},

		"PRECISION": {fewest: 1, most: 2, numbers: 1, body: round},
		"ABS":       {fewest: 1, most: 1, numbers: 1, body: abs},
		"SIGN":      {fewest: 1, most: 1, numbers: 1, body: sign},
		"FLOOR":     integer(math.Floor),
		"CEIL":      integer(math.Ceil),
		"TRUNC":     integer(math.Trunc),
		"MOD":       binary(value.Remainder),
		"POWER":     binary(value.Power),
		"SQRT":      real1(math.Sqrt),
		"EXP":       real1(math.Exp),
		"LN":        real1(math.Log),
		"LOG":       {fewest: 1, most: 2, numbers: 1, body: logarithm},
		"LOG10":     real1(log10),
		"LOG2":      real1(math.Log2),
		"SIN":       real1(math.Sin),
		"COS":       real1(math.Cos),
		"TAN":       real1(math.Tan),
		"ASIN":      real1(math.Asin),
		"ACOS":      real1(math.Acos),
		"ATAN":      real1(math.Atan),
		"ATAN2":     binary(atan2),
		"RADIANS":   real1(func(x float64) float64 { return x * (math.Pi / 180) }),
		"DEGREES":   real1(func(x float64) float64 { return x * (180 / math.Pi) }),
		"PI":        {body: func(*Row, []value.Value) value.Value { return value.OfFloat(math.Pi) }},

		"LENGTH":         {fewest: 1, most: 1, body: strict(length)},
		"LOWER":          {fewest: 1, most: 1, body: strict(lower)},
		"UPPER":          {fewest: 1, most: 1, body: strict(upper)},
		"TRIM":           trimmer(strings.Trim),
		"LTRIM":          trimmer(strings.TrimLeft),
		"RTRIM":          trimmer(strings.TrimRight),
		"SUBSTR":         {fewest: 2, most: 3, numbers: 2, body: strict(substr)},
		"LEFT":           {fewest: 2, most: 2, numbers: 2, body: strict(left)},
		"RIGHT":          {fewest: 2, most: 2, numbers: 2, body: strict(right)},
		"INSTR":          {fewest: 2, most: 2, body: strict(instr)},
		"REPLACE":        {fewest: 3, most: 3, body: strict(replace)},
		"SPLIT_PART":     {fewest: 3, most: 3, numbers: 3, body: strict(splitPart)},
		"CONCAT":         {fewest: 1, most: many, body: concat},
		"CONTAINS":       test(strings.Contains),
		"STARTS_WITH":    test(strings.HasPrefix),
		"ENDS_WITH":      test(strings.HasSuffix),
		"REGEXP_LIKE":    {fewest: 2, most: 2, prepare: regexpLike},
		"REGEXP_EXTRACT": {fewest: 2, most: 2, prepare: regexpExtract},

		"NOW":        {body: func(r *Row, _ []value.Value) value.Value { return r.Timestamp(r.Now) }},
		"EVENT_TIME": {body: func(r *Row, _ []value.Value) value.Value { return r.Timestamp(r.Time) }},
		"TIMESTAMP":  {fewest: 1, most: 2, zoned: true, compile: parseTime},
		"DATE":       {fewest: 1, most: 1, zoned: true, compile: date},
		"UNIX_MS":    part(func(t time.Time) int64 { return t.UnixMilli() }),
		"EPOCH":      part(func(t time.Time) int64 { return t.Unix() }),
		"YEAR":       part(time.Time.Year),
		"MONTH":      part(time.Time.Month),
		"DAY":        part(time.Time.Day),
		"HOUR":       part(time.Time.Hour),
		"MINUTE":     part(time.Time.Minute),
		"SECOND":     part(time.Time.Second),
		"WEEKDAY":    part(time.Time.Weekday),
		"STRFTIME":   {fewest: 2, most: 2, zoned: true, compile: strftime},
		"DATE_TRUNC": {fewest: 2, most: 2, zoned: true, compile: dateTrunc},
		"DATE_ADD":   {fewest: 3, most: 3, zoned: true, compile: dateAdd},
		"DATE_DIFF":  {fewest: 3, most: 3, zoned: true, compile: dateDiff},
	}
}

var synonyms = map[string]string{
	"IFNULL": "COALESCE", "IIF": "IF", "ROUND": "PRECISION", "CEILING": "CEIL", "POW": "POWER",
	"SUBSTRING": "SUBSTR", "CHAR_LENGTH": "LENGTH", "STRPOS": "INSTR",
	"TO_TIMESTAMP": "TIMESTAMP", "UNIXEPOCH": "EPOCH", "DOW": "WEEKDAY", "DAYOFWEEK": "WEEKDAY",
}

// Builtin returns the canonical name of a built-in function or aggregate, or "".
func Builtin(name string) string {
	name = strings.ToUpper(name)
	if _, ok := functions[name]; ok || folds[name] != 0 {
		return name
	}
	return synonyms[name]
}

// Builtins returns the names of the built-in functions and aggregates.
func Builtins() []string {
	names := slices.Concat(slices.Collect(maps.Keys(functions)), slices.Collect(maps.Keys(synonyms)), slices.Collect(maps.Keys(folds)))
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// ReadsClock reports whether e is a call of NOW.
func ReadsClock(e *syntax.Expr) bool { return e.Kind == syntax.Call && e.Name == "NOW" }

// Varies reports whether e is a call that depends on more than its arguments.
func Varies(e *syntax.Expr) bool {
	return ReadsClock(e) || e.Kind == syntax.Call && e.Name == "EVENT_TIME"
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
	name := constantText(call, 0, "a name such as 'topic'")
	return func(r *Row, _ []value.Value) value.Value { return value.Parse(value.Member(r.Meta, name)) }
}

func isArray(v value.Value) bool { return v.Kind() == value.Compound && v.Text()[0] == '[' }

func jsonArray(r *Row, args []value.Value) value.Value { return r.compound(args, "[,,]") }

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
