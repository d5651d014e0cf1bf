// Package expr compiles expressions to closures, and holds the built-in
// functions and aggregates.
//
// There is one rule for types: a value is read as what it plainly is, or refused
// by name. Text that spells a number is one where a number is wanted, and any other
// text there is a fault. A fault gives null, and the Row keeps it for whoever
// asked for the value.
package expr

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A Func is a compiled expression. It reads the Row that compiled it.
type Func func() value.Value

// A Row is what expressions are compiled against, and later read. It is for one
// goroutine. Its methods that compile give up by syntax.Fail.
type Row struct {
	Dialect

	Names  []string // of the fields that have a slot
	Fields []string // their JSON, by slot; empty if missing
	Record string   // the JSON of all of it
	Meta   string   // the JSON of what its source knew of it
	Time   int64    // its event time
	Now    int64

	scratch []byte // the texts computed since Reset

	faults    int   // since Fault was called
	fault     error // the first of them
	anyFormat *timestamp.Parser
	bound     bound
}

// A Dialect is how a Row reads values. It is set before anything is compiled.
type Dialect struct {
	Zone *time.Location // nil is UTC
	// Lenient is for steps that were stored at version 1, and go on as they began:
	// nothing is converted, and what would be a fault is only null.
	Lenient bool
}

// Slot returns the index in Fields of the named field, and adds it if need be.
func (r *Row) Slot(name string) int {
	if i := slices.Index(r.Names, name); i >= 0 {
		return i
	}
	r.Names, r.Fields = append(r.Names, name), append(r.Fields, "")
	return len(r.Names) - 1
}

// Reset voids the values computed so far, to use their memory again.
func (r *Row) Reset() { r.scratch = r.scratch[:0] }

// since returns what was added to the scratch from start on.
func (r *Row) since(start int) string { return value.String(r.scratch[start:]) }

// room reports whether n more bytes may be computed for this row.
func (r *Row) room(n int) bool {
	const limit = 2 * record.MaxSize
	if len(r.scratch)+n > limit {
		r.Fail("the text computed for one row would pass the limit of %d MiB; compute less", limit>>20)
		return false
	}
	return true
}

// Compile returns the function that evaluates e.
func (r *Row) Compile(e *syntax.Expr) Func {
	switch e.Kind {
	case syntax.Literal:
		v := constant(e)
		return func() value.Value { return v }
	case syntax.Field:
		slot := r.Slot(e.Name)
		return func() value.Value { return value.Parse(r.Fields[slot]) }
	case syntax.Record, syntax.Member, syntax.Index:
		json := r.JSON(e)
		return func() value.Value { return value.Parse(json()) }
	case syntax.Operator:
		return r.operator(e)
	case syntax.Case:
		return r.cases(e)
	case syntax.Sort:
		syntax.Fail(e.At, "among the functions, only ARRAY_AGG and STRING_AGG take an ORDER BY; for the first or last by some order, use ARG_MIN or ARG_MAX")
	case syntax.Filter:
		syntax.Fail(e.At, "%s", syntax.FilterNeedsAggregate)
	case syntax.Star:
		syntax.Fail(e.At, "* stands only on its own after STREAM, or in COUNT(*)")
	}
	return r.call(e)
}

// JSON returns the function that gives the JSON of e, or "" for a missing
// field. A part of the record is passed on unread.
func (r *Row) JSON(e *syntax.Expr) func() string {
	switch e.Kind {
	case syntax.Field:
		slot := r.Slot(e.Name)
		return func() string { return r.Fields[slot] }
	case syntax.Record:
		return func() string { return value.Trim(r.Record) }
	case syntax.Member:
		object := r.JSON(e.Args[0])
		path := e.Path()
		if path == nil || r.Lenient {
			return func() string { return value.Member(object(), e.Name) }
		}
		flat := r.Slot(strings.Join(path, ".")) // a field whose own name has the dots
		return func() string { return cmp.Or(value.Member(object(), e.Name), r.Fields[flat]) }
	case syntax.Index:
		compound, index := r.JSON(e.Args[0]), r.Compile(e.Args[1])
		return func() string {
			i := index()
			if n, ok := i.Whole(); ok {
				return value.Element(compound(), n)
			} else if i.Kind() == value.Text {
				return value.Member(compound(), i.Text())
			}
			return ""
		}
	}
	f := r.Compile(e)
	return func() string { return r.Spell(f()) }
}

// Spell returns the JSON of v.
func (r *Row) Spell(v value.Value) string {
	start := len(r.scratch)
	r.scratch = v.Append(r.scratch)
	return r.since(start)
}

// Keep returns a copy of a text that is good until the next Reset.
func (r *Row) Keep(text string) string {
	start := len(r.scratch)
	r.scratch = append(r.scratch, text...)
	return r.since(start)
}

// text is v.Text, but spells a number without allocating.
func (r *Row) text(v value.Value) string {
	if v.Kind() < value.Text {
		return r.Spell(v)
	}
	return v.Text()
}

// Appender returns the function that appends the JSON of e.
func (r *Row) Appender(e *syntax.Expr) func(dst []byte) []byte {
	if !e.IsPath() {
		f := r.Compile(e)
		return func(dst []byte) []byte { return f().Append(dst) }
	}
	json := r.JSON(e)
	return func(dst []byte) []byte {
		if text := json(); text != "" {
			return append(dst, text...)
		}
		return append(dst, "null"...)
	}
}

// All compiles each of exprs.
func (r *Row) All(exprs []*syntax.Expr) []Func { return each(exprs, r.Compile) }

func each(exprs []*syntax.Expr, compile func(*syntax.Expr) Func) []Func {
	all := make([]Func, len(exprs))
	for i, e := range exprs {
		all[i] = compile(e)
	}
	return all
}

func constant(e *syntax.Expr) value.Value {
	if text, ok := e.Text(); ok {
		return value.OfText(text)
	}
	return value.Parse(e.Name)
}

var null value.Value
