// Package expr compiles expressions to closures, and holds the built-in
// functions and aggregates.
//
// There is one rule for types: nothing is converted unless text is wanted.
// Values of different types are unequal, and any other operation on a value of
// the wrong type is null. So evaluation never fails.
package expr

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A Func is a compiled expression. It reads the Row that compiled it.
type Func func() value.Value

// A Row is what expressions are compiled against, and later read. It is for one
// goroutine. Its methods that compile give up by syntax.Fail.
type Row struct {
	Names  []string // of the fields that have a slot
	Fields []string // their JSON, by slot; empty if missing
	Record string   // the JSON of all of it
	Time   int64    // its event time
	Now    int64

	scratch []byte // the texts computed since Reset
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
func (r *Row) room(n int) bool { return len(r.scratch)+n <= 2*record.MaxSize }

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
		return func() string { return value.Member(object(), e.Name) }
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
func (r *Row) All(exprs []*syntax.Expr) []Func {
	all := make([]Func, len(exprs))
	for i, e := range exprs {
		all[i] = r.Compile(e)
	}
	return all
}

// Hold reports whether every condition is true.
func Hold(conditions []Func) bool {
	for _, condition := range conditions {
		if !condition().IsTrue() {
			return false
		}
	}
	return true
}

func constant(e *syntax.Expr) value.Value {
	if text, ok := e.Text(); ok {
		return value.OfText(text)
	}
	return value.Parse(e.Name)
}

var null value.Value
