// OVER, and the windows that a query names.

package syntax

import (
	"math"
	"slices"
	"strconv"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

// Unbounded is the end of a Frame that has none, and its negative the start.
const Unbounded = math.MaxInt64

// A Frame is the rows that an aggregate with OVER sees. Its ends count from the current
// row, in rows or else in milliseconds, and are negative for what precedes it.
type Frame struct {
	Rows     bool
	From, To int64
}

// Timed reports whether f has an end that is a length of time.
func (f *Frame) Timed() bool {
	return f != nil && !f.Rows && (f.From != 0 && f.From != -Unbounded || f.To != 0 && f.To != Unbounded)
}

func (f *Frame) String() string {
	unit, spell := "RANGE", timestamp.Span
	if f.Rows {
		unit, spell = "ROWS", func(n int64) string { return strconv.FormatInt(n, 10) }
	}
	bound := func(n int64) string {
		distance := "UNBOUNDED"
		if n != Unbounded && n != -Unbounded {
			distance = spell(max(n, -n))
		}
		switch {
		case n < 0:
			return distance + " PRECEDING"
		case n > 0:
			return distance + " FOLLOWING"
		}
		return "CURRENT ROW"
	}
	if f.To == 0 {
		return unit + " " + bound(f.From)
	}
	return unit + " BETWEEN " + bound(f.From) + " AND " + bound(f.To)
}

// NewWindowed returns a call with OVER. frame may be nil.
func NewWindowed(call *Expr, partition, order []*Expr, frame *Frame) *Expr {
	e := *call
	e.Kind, e.Args = Windowed, append(slices.Clip(e.Args), &Expr{Kind: Over, Args: slices.Concat(partition, order), Frame: frame})
	return &e
}

// Window reverses NewWindowed.
func (e *Expr) Window() (call *Expr, partition, order []*Expr, frame *Frame) {
	plain, over := *e, e.Args[len(e.Args)-1]
	plain.Kind, plain.Args = Call, slices.Clip(e.Args[:len(e.Args)-1])
	partition, order, _ = over.Operands()
	return &plain, partition, order, over.Frame
}

// namedWindows are those of one SELECT, which uses them before it defines them.
type namedWindows struct {
	defined map[string]*Expr
	used    []*Expr // each an Over, with the Name of the one that it builds on
}

func (p *parser) defineWindows() {
	if p.windows.defined == nil {
		p.windows.defined = map[string]*Expr{}
	}
	for more := true; more; more = p.take(",") {
		name := p.name("a name for the window")
		p.need("AS")
		over := p.overClause()
		if over.Name != "" || over.Find(func(e *Expr) bool { return e.Kind == Windowed }) != nil {
			Fail(over.At, "a named window cannot use another; write it out")
		}
		p.windows.defined[name] = over
	}
}

func (w *namedWindows) resolve() {
	for _, over := range w.used {
		base := w.defined[over.Name]
		if base == nil {
			Fail(over.At, "there is no window %q; define it with WINDOW %[1]s AS (PARTITION BY …)", over.Name)
		}
		if over.Name, over.Args = "", slices.Concat(base.Args, over.Args); over.Frame == nil {
			over.Frame = base.Frame
		}
	}
}

// windowed reads the OVER after a call, if it has one.
func (p *parser) windowed(call *Expr) *Expr {
	next := p.peek()
	if p.at("IGNORE") && next.key == "NULLS" {
		p.stuck("OVER")
	} else if !p.at("OVER") || call.Kind != Call || followsOperand(next) { // it may be an alias
		return call
	}
	p.next()
	over := p.node(Over, "", p.token.at)
	if p.at("(") {
		over = p.overClause()
	} else {
		over.Name = p.name(`"(" or the name of a window`)
	}
	if over.Name != "" && p.windows == nil {
		Fail(over.At, `expected "(" after OVER`)
	} else if over.Name != "" {
		p.windows.used = append(p.windows.used, over)
	}
	call.Kind = Windowed
	p.adopt(call, over)
	return call
}

func (p *parser) overClause() *Expr {
	over := p.node(Over, "", p.token.at)
	p.need("(")
	if !p.at("PARTITION", "ORDER", "ROWS", "RANGE", "GROUPS", ")") {
		over.Name = p.name("PARTITION BY, ORDER BY, ROWS or RANGE")
	}
	if p.take("PARTITION") {
		p.need("BY")
		p.adopt(over, p.list()...)
	}
	if p.take("ORDER") {
		p.adopt(over, p.order()...)
	}
	if p.at("ROWS", "RANGE") {
		over.Frame = p.frame()
	}
	if p.at("GROUPS", "EXCLUDE") {
		Fail(p.token.at, "a frame has no %s; use ROWS or RANGE, such as ROWS BETWEEN 9 PRECEDING AND 1 PRECEDING", p.token.key)
	}
	p.need(")")
	return over
}

func (p *parser) frame() *Frame {
	start := p.next()
	f := &Frame{Rows: start.key == "ROWS"}
	between := p.take("BETWEEN")
	if f.From = p.frameBound(f.Rows); between {
		p.need("AND")
		f.To = p.frameBound(f.Rows)
	}
	if f.From > f.To || f.From == Unbounded || f.To == -Unbounded {
		Fail(start.at, "this frame ends before it starts")
	}
	return f
}

func (p *parser) frameBound(rows bool) (n int64) {
	switch {
	case p.take("CURRENT"):
		p.need("ROW")
		return 0
	case p.take("UNBOUNDED"):
		n = Unbounded
	case rows:
		n = p.count("a number of rows")
	default:
		n = p.span().Ms
	}
	if p.take("FOLLOWING") {
		return n
	}
	p.need("PRECEDING")
	return -n
}

func (p *printer) windowed(e *Expr) {
	call, partition, order, frame := e.Window()
	p.call(call)
	p.write(" OVER (")
	space := ""
	for i, list := range [][]*Expr{partition, order} {
		if len(list) > 0 {
			p.write(space, [...]string{"PARTITION BY ", "ORDER BY "}[i])
			p.list(list, ", ", 0)
			space = " "
		}
	}
	if frame != nil {
		p.write(space, frame.String())
	}
	p.write(")")
}
