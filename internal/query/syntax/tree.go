// Package syntax turns the text of a query into a tree, and expressions back
// into text. That text is canonical: it parses to the same tree, and two
// spellings of one expression print alike. Steps store expressions in it.
package syntax

import (
	"iter"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Limits on a query.
const (
	MaxLength = 64 << 10 // bytes
	MaxDepth  = 200      // levels of an expression, or of subqueries
)

// A Kind is a form of expression.
type Kind uint8

// The kinds, and what Name and Args hold for each.
const (
	Literal  Kind = iota // Name is JSON
	Field                // the top-level field Name
	Record               // $, the whole record; Args may hold what stood before it
	Star                 // *; Args as for Record
	Member               // Args[0].Name
	Index                // Args[0][Args[1]]
	Operator             // Name is its symbol or its words in capitals
	Case                 // Args are the operand if Name is "OF", then WHEN and THEN in turns, then ELSE
	Call                 // Name(Args)
	UserCall             // a Call that was found to be of a user-defined function
	Sort                 // Args[0] in an ORDER BY; Name has DESC and NULLS FIRST, where they hold
	Filter               // FILTER (WHERE Args[0]); like Sort, it may follow the arguments of a call
	Windowed             // a Call with OVER, which is the last of its Args
	Over                 // Args are what it is partitioned by, and then its Sorts
)

// An Expr is an expression. It is not changed once it is built.
type Expr struct {
	Kind     Kind
	Name     string
	Args     []*Expr
	Stream   string // the alias of the stream that it belongs to, in a join; see OfStream
	Distinct bool   // of a Call
	Frame    *Frame // of an Over, if it has one
	At       int

	depth int // known only to the parser
}

// NewField returns a reference to a top-level field.
func NewField(name string) *Expr { return &Expr{Kind: Field, Name: name} }

// NewCall returns a call of a built-in function.
func NewCall(name string, args ...*Expr) *Expr { return &Expr{Kind: Call, Name: name, Args: args} }

// NewText returns a string literal.
func NewText(text string) *Expr {
	return &Expr{Kind: Literal, Name: string(record.AppendQuoted(nil, []byte(text)))}
}

// Text returns what a string literal says.
func (e *Expr) Text() (text string, ok bool) {
	if e.Kind != Literal || e.Name[0] != '"' {
		return "", false
	}
	return string(record.AppendUnquoted(nil, []byte(e.Name))), true
}

// Is reports whether e applies the named operator.
func (e *Expr) Is(operator string) bool { return e.Kind == Operator && e.Name == operator }

// IsPath reports whether e names a part of a record, and computes nothing.
func (e *Expr) IsPath() bool {
	if e.Kind == Member || e.Kind == Index && e.Args[1].Kind == Literal {
		return e.Args[0].IsPath()
	}
	return e.OfStream()
}

// Operands returns what a call has between its parentheses, and its FILTER if it has one.
func (e *Expr) Operands() (args, order []*Expr, filter *Expr) {
	for _, arg := range e.Args {
		switch arg.Kind {
		case Sort:
			order = append(order, arg)
		case Filter:
			filter = arg.Args[0]
		default:
			args = append(args, arg)
		}
	}
	return args, order, filter
}

// Direction returns how a Sort sorts.
func (e *Expr) Direction() (descending, nullsFirst bool) {
	return strings.Contains(e.Name, "DESC"), strings.Contains(e.Name, "FIRST")
}

// OfStream reports whether e reads one stream's record, or what came with that.
func (e *Expr) OfStream() bool {
	return e.Kind == Field || e.Kind == Record || e.Calls("META") || e.Calls("EVENT_TIME") && e.Stream != ""
}

// Calls reports whether e is a call of the named built-in function.
func (e *Expr) Calls(name string) bool { return e.Kind == Call && e.Name == name }

// Path returns a, b and c if e is a.b.c, and nil if it is more than names.
func (e *Expr) Path() []string {
	switch e.Kind {
	case Field:
		return []string{e.Name}
	case Member:
		if path := e.Args[0].Path(); path != nil {
			return append(path, e.Name)
		}
	}
	return nil
}

// Fields returns the dotted paths that exprs read, unless they read the whole record. It gives
// both a and a.b, which may be a field's own name. Paths that begin with a name in except are left out.
func Fields(exprs []*Expr, except ...string) (paths []string, whole bool) {
	for _, root := range exprs {
		for e := range root.All() {
			if path := e.Path(); e.Kind == Record {
				return nil, true
			} else if path != nil && !slices.Contains(except, path[0]) {
				paths = append(paths, strings.Join(path, "."))
			}
		}
	}
	return paths, false
}

// All yields e and everything in it, parents first.
func (e *Expr) All() iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) { e.walk(yield) }
}

func (e *Expr) walk(yield func(*Expr) bool) bool {
	return yield(e) && !slices.ContainsFunc(e.Args, func(arg *Expr) bool { return !arg.walk(yield) })
}

// Find returns the first expression in e that matches, or nil.
func (e *Expr) Find(match func(*Expr) bool) *Expr {
	for part := range e.All() {
		if match(part) {
			return part
		}
	}
	return nil
}

// Rewrite returns a copy of e with the outermost expressions replaced for which
// replace does not return nil.
func (e *Expr) Rewrite(replace func(*Expr) *Expr) *Expr {
	if other := replace(e); other != nil {
		return other
	}
	return e.Map(func(arg *Expr) *Expr { return arg.Rewrite(replace) })
}

// Map returns a copy of e with f applied to each of its arguments.
func (e *Expr) Map(f func(*Expr) *Expr) *Expr {
	c := *e
	c.Args = make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		c.Args[i] = f(arg)
	}
	return &c
}

// Conjuncts returns the conditions that e joins with AND. A nil e has none.
func (e *Expr) Conjuncts() (all []*Expr) {
	if e == nil {
		return nil
	} else if !e.Is("AND") {
		return []*Expr{e}
	}
	for _, arg := range e.Args {
		all = append(all, arg.Conjuncts()...)
	}
	return all
}
