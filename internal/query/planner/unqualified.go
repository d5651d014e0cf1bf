// Fields of a join that are written without their stream. Streams have no
// schema, so either the rest of the query shows whose they are, or each row does.

package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

// noteWritten finds every field that the query writes with its stream, or that a subquery is known to have.
func (p *planner) noteWritten() {
	q := p.query
	all := slices.Concat(exprs{q.Where, q.Having, q.Qualify}, q.GroupBy, q.OrderBy)
	for _, item := range q.Items {
		all = append(all, item.Expr)
	}
	for _, source := range q.Sources {
		all = append(all, source.On)
	}
	for _, u := range q.Unnests {
		all = append(all, u.Array)
	}
	p.written = map[string]mask{}
	for _, s := range p.sides {
		for _, name := range s.columns {
			p.written[name] |= s.bit
		}
	}
	for _, root := range slices.DeleteFunc(all, func(e *syntax.Expr) bool { return e == nil }) {
		root.Rewrite(func(e *syntax.Expr) *syntax.Expr {
			if e.Kind != syntax.Member {
				return nil
			}
			named := p.sideNamed(e.Args[0])
			if named == nil {
				return nil
			}
			for _, s := range p.sides {
				if slices.Equal(s.from, named.from) { // in a self-join, both have it
					p.written[e.Name] |= s.bit
				}
			}
			return e
		})
	}
}

func equatesFields(e *syntax.Expr) bool {
	isField := func(e *syntax.Expr) bool { return e.Kind == syntax.Field }
	return e.Is("=") && e.Args[0].Find(isField) != nil && e.Args[1].Find(isField) != nil
}

// unqualified resolves a Field or a Record that names no stream.
func (p *planner) unqualified(e *syntax.Expr, c clause) *syntax.Expr {
	if len(p.sides) == 1 && e.Kind == syntax.Field {
		return p.sides[0].field(e.Name, e.At)
	} else if len(p.sides) == 1 {
		return e
	}
	known := p.written[e.Name]
	var fields exprs
	var choices []string
	for _, s := range p.sides {
		if known&s.bit != 0 || known == 0 && (e.Kind == syntax.Record || !s.lacks(e.Name)) {
			fields = append(fields, &syntax.Expr{Kind: e.Kind, Name: e.Name, Stream: s.tag, At: e.At})
			choices = append(choices, fmt.Sprintf("%s.%s", s.alias, e))
		}
	}
	switch remedy := strings.Join(choices, " or "); {
	case len(fields) == 0:
		syntax.Fail(e.At, "no subquery of this join has a field %q", e.Name)
	case len(fields) == 1:
		return fields[0]
	case known != 0 || e.Kind == syntax.Record:
		syntax.Fail(e.At, "several streams have this; write %s", remedy)
	case c.joins: // a record goes where its key says before it meets any other
		syntax.Fail(e.At, "to join on a field, name its stream; write %s", remedy)
	}
	if !slices.Contains(p.anywhere, e.Name) {
		p.anywhere = append(p.anywhere, e.Name)
	}
	return syntax.NewCall("COALESCE", fields...)
}

// showsColumns reports whether a field that the rows of the last join lack is in no
// stream's header. It might also be missing because an earlier LEFT JOIN had no match.
func (p *planner) showsColumns(last *step.Join) bool {
	return !slices.ContainsFunc(p.sides, func(s *side) bool { return !s.Headed || s.left && len(last.Inputs) < len(p.sides) })
}
