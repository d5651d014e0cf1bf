// A flow is a step under construction, and what its rows hold.

package planner

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

// A scope maps the text of a resolved expression to how a step reads it.
type scope map[string]*syntax.Expr

type flow struct {
	Part
	side  *side // set if its rows are the records of this stream
	scope scope // otherwise
}

func newFlow(word string, s scope, from ...string) *flow {
	return &flow{Part: Part{Name: word, From: from, Step: &step.Step{Version: step.Version}}, scope: s}
}

// read begins the step that stands directly behind a stream.
func (p *planner) read(s *side) *flow {
	f := newFlow(s.alias, nil, slices.Clone(s.from)...)
	if len(p.sides) == 1 {
		f.Name = "read"
	}
	if f.side = s; !s.derived {
		f.Step.Stream, f.Step.Headed, f.Step.Bare = s.Name, s.Headed, p.anywhere
	}
	for _, u := range s.unnests {
		made := step.Unnest{Column: step.Column{Name: u.element.Name, Expr: f.bind(u.array)}, Left: u.left}
		if u.index != nil {
			made.Index = u.index.Name
		}
		f.Step.Unnest = append(f.Step.Unnest, made)
	}
	return f
}

// find returns how the flow's step reads e without computing it, or nil.
func (f *flow) find(e *syntax.Expr) *syntax.Expr {
	switch {
	case e.Kind == syntax.Sort || e.Kind == syntax.Filter || e.Kind == syntax.Over: // which are no values
		return nil
	case f.side == nil:
		return f.scope[e.String()]
	case !e.IsPath() || e.Find(f.side.owns) == nil:
		return nil
	}
	return e.Rewrite(func(e *syntax.Expr) *syntax.Expr {
		if !f.side.owns(e) {
			return nil
		}
		return &syntax.Expr{Kind: e.Kind, Name: e.Name, Args: e.Args}
	})
}

// bind returns the text by which the flow's step evaluates e.
func (f *flow) bind(e *syntax.Expr) string {
	bound := e.Rewrite(f.find)
	if call := bound.Find(isUserCall); call != nil { // everywhere else, it has been called by now
		syntax.Fail(call.At, "in the ON of a LEFT JOIN, %s may read only the stream that is joined; call it in a subquery", call.Name)
	}
	return bound.String()
}

// spread returns the column that is all of an object.
func (f *flow) spread(e *syntax.Expr) step.Column { return step.Column{Expr: f.bind(e), Spread: true} }

func (f *flow) bindAll(all exprs) (list []string) {
	for _, e := range all {
		list = append(list, f.bind(e))
	}
	return list
}

// holdings returns the largest parts of wanted that the flow has, but for those
// inside an expression that is known otherwise.
func (f *flow) holdings(wanted exprs, known set) exprs {
	var held set
	for _, e := range wanted {
		e.Rewrite(func(e *syntax.Expr) *syntax.Expr {
			if f.find(e) != nil {
				held.add(e)
			} else if !isUserCall(e) || !known.has[e.String()] {
				return nil
			}
			return e
		})
	}
	return held.list
}

// send ends a flow with rows for a keyed step. It returns the name of its part,
// and the fields of those rows.
func (p *planner) send(f *flow, shuffle *step.Shuffle, wanted exprs) (name string, fields []string) {
	for _, e := range f.holdings(wanted, set{}) {
		f.Step.Select = append(f.Step.Select, step.Column{Name: e.String(), Expr: f.bind(e)})
		fields = append(fields, e.String())
	}
	f.Step.Shuffle = shuffle
	return p.add(f.Part), fields
}

// with adds to s fields that are named for what they hold.
func (s scope) with(fields ...string) scope {
	for _, name := range fields {
		s[name] = syntax.NewField(name)
	}
	return s
}

// filter gives a flow conditions. Those that need no user-defined function come
// first, to spare it calls.
func (p *planner) filter(f *flow, conditions, wanted exprs) *flow {
	costly := extract(&conditions, func(e *syntax.Expr) bool { return e.Find(isUserCall) != nil })
	f.Step.Where = append(f.Step.Where, f.bindAll(conditions)...)
	f = p.call(f, costly, slices.Concat(costly, wanted))
	f.Step.Where = append(f.Step.Where, f.bindAll(costly)...)
	return f
}
