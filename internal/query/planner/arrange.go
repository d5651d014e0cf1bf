// DISTINCT, ORDER BY and LIMIT. Each numbers the rows, and keeps some of the numbers.

package planner

import (
	"slices"
	"strconv"

	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

// maxTop is the longest LIMIT whose rows are kept under one key.
const maxTop = 10_000

var rowNumber = []function{{name: step.RowField, call: syntax.NewCall("ROW_NUMBER")}}

func number(n int64) *syntax.Expr {
	return &syntax.Expr{Kind: syntax.Literal, Name: strconv.FormatInt(n, 10)}
}

func operator(name string, args ...*syntax.Expr) *syntax.Expr {
	return &syntax.Expr{Kind: syntax.Operator, Name: name, Args: args}
}

// resolveOrder resolves QUALIFY and ORDER BY.
func (p *planner) resolveOrder() {
	q := p.query
	p.qualify = p.conditions(q.Qualify, clause{name: "QUALIFY", aggregates: true, windows: true, aliases: true})
	if q.Qualify != nil && !slices.ContainsFunc(slices.Concat(p.qualify, p.selected()), hasWindowed) {
		syntax.Fail(q.Qualify.At, "QUALIFY filters by a call with OVER, and this query has none; use WHEN or HAVING")
	}
	for _, e := range q.OrderBy {
		p.sorting = append(p.sorting, e.Map(p.sortKey))
	}
}

// sortKey resolves what ORDER BY goes by. A position or a name is that of a field of the result.
func (p *planner) sortKey(e *syntax.Expr) *syntax.Expr {
	n, err := strconv.Atoi(e.Name)
	for i, o := range p.outputs {
		if e.Kind == syntax.Field && e.Name == o.name && !o.spread || e.Kind == syntax.Literal && n == i+1 && !o.spread {
			return o.expr
		} else if o.spread {
			n = 0
		}
	}
	if e.Kind == syntax.Literal && err == nil {
		syntax.Fail(e.At, "a number in ORDER BY is a position after STREAM, before any *; write the field's name")
	}
	return p.checked(e, clause{name: "ORDER BY", aggregates: true, windows: true, aliases: true})
}

// arrange returns the flow of the rows that DISTINCT and LIMIT keep, in the order of ORDER BY.
func (p *planner) arrange(f *flow) *flow {
	q, wanted := p.query, slices.Concat(p.selected(), p.sorting)
	if p.env.KeepLate && !p.grouped && p.sorting != nil {
		wanted = append(wanted, p.original(p.sides))
	}
	inWindow := exprs{syntax.NewCall("WINDOW_END")}
	if q.Distinct {
		w := window{pace: step.EachRow, partition: p.selected()}
		if q.Size != nil && q.Every == nil && !p.final {
			w.pace, w.partition, wanted = step.EachWindow, slices.Concat(w.partition, inWindow), slices.Concat(wanted, inWindow)
		} else if !p.final && slices.ContainsFunc(w.partition, p.isWindowBound) {
			w.pace = step.EachWindow
		}
		f = p.first(f, w, &syntax.Limit{Count: 1}, wanted)
	}
	switch limit := q.Limit; {
	case p.sorting == nil:
	case p.ownWindows() && !p.final:
		f = p.first(f, window{pace: step.EachWindow, partition: inWindow, order: p.sorting}, limit, wanted)
		f.Single = true // so that the windows come in order too
		return f
	case p.live() && !p.final && p.byTime(p.sorting):
		f = p.first(f, window{pace: step.EachTime, order: p.sorting}, nil, wanted)
	case limit != nil && limit.Offset+limit.Count <= maxTop:
		p.checkEnds(p.sorting[0])
		return p.first(f, window{pace: step.AtEnd, order: p.sorting}, limit, wanted)
	default:
		p.checkEnds(p.sorting[0])
		p.checkSettled()
		f, p.final = p.sortAll(f, p.sorting, wanted), true
	}
	if q.Limit != nil {
		f = p.first(f, window{pace: step.EachRow}, q.Limit, p.selected())
		f.Step.Over.Limit = true
	}
	return f
}

// first returns the flow of the rows of each partition that a limit keeps, or of all of them.
func (p *planner) first(f *flow, w window, limit *syntax.Limit, wanted exprs) *flow {
	f = p.over(f, w, rowNumber, wanted)
	if row := syntax.NewField(step.RowField); limit != nil {
		f.Step.Where = []string{operator("<=", row, number(limit.Offset+limit.Count)).String()}
		if limit.Offset > 0 {
			f.Step.Where = append(f.Step.Where, operator(">", row, number(limit.Offset)).String())
		}
	}
	return f
}

// sortAll returns the flow of all the rows, in an order, when the input ends.
func (p *planner) sortAll(f *flow, order, wanted exprs) *flow {
	f = p.call(f, operands(order), slices.Concat(wanted, order))
	rank := syntax.NewWindowed(rowNumber[0].call, nil, f.bindCall(syntax.NewCall("", order...)).Args, nil)
	name, fields := p.send(f, &step.Shuffle{Rank: rank.String()}, slices.Concat(wanted, order))
	out := newFlow("sort", scope{}.with(fields...), name)
	rank = syntax.NewWindowed(rowNumber[0].call, nil, out.bindCall(syntax.NewCall("", order...)).Args, nil)
	f.verify(operands(order))
	out.Step.Over = &step.Over{Pace: step.AtEnd, By: []string{"its place"}, Fields: fields, Functions: []step.Column{{Name: step.RowField, Expr: rank.String()}}}
	out.Key, out.Single = step.KeyField, true
	return out
}
