// Calls with OVER. Those that share a partition and an order share a step.

package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

// windowFunctions are those that need OVER.
var windowFunctions = []string{"ROW_NUMBER", "RANK", "DENSE_RANK", "LAG", "LEAD", "FIRST_VALUE", "LAST_VALUE"}

// paces are in the order of their steps, since each loses what the one before it goes by.
var paces = []step.Pace{step.EachRow, step.EachTime, step.EachWindow, step.AtEnd}

func hasWindowed(e *syntax.Expr) bool {
	return e.Find(func(e *syntax.Expr) bool { return e.Kind == syntax.Windowed }) != nil
}

// operands returns expressions without the Sort or Filter that is around them.
func operands(all exprs) (plain exprs) {
	for _, e := range all {
		if e.Kind == syntax.Sort || e.Kind == syntax.Filter {
			e = e.Args[0]
		}
		plain = append(plain, e)
	}
	return plain
}

// windowed resolves a call with OVER.
func (p *planner) windowed(e *syntax.Expr, c clause) *syntax.Expr {
	if !c.windows {
		syntax.Fail(e.At, "a call with OVER cannot stand in %s; test it in QUALIFY, or compute it in a subquery", c.name)
	}
	call := *e
	if call.Name = strings.ToUpper(e.Name); !slices.Contains(windowFunctions, call.Name) {
		if call.Name = expr.Builtin(e.Name); call.Name == "" && !slices.Contains(p.env.Functions, e.Name) {
			plain, _, _, _ := e.Window()
			p.noSuchFunction(plain)
		}
		call.Name = cmp.Or(call.Name, e.Name)
	}
	inner := clause{name: "another call with OVER", aggregates: true, aliases: p.groupsItself()}
	resolved := call.Map(func(arg *syntax.Expr) *syntax.Expr { return p.expr(arg, inner) })
	name, edge := strings.CutSuffix(call.Name, "_VALUE")
	if !edge {
		return resolved
	} else if args, _, _ := resolved.Operands(); len(args) != 2 || len(e.Args) != 2 || e.Distinct {
		syntax.Fail(e.At, "%s takes 1 argument, as in %[1]s(x)", call.Name)
	}
	// Unlike FIRST and LAST these count a null, so they see it in an array.
	resolved.Name, resolved.Args[0] = name, syntax.NewCall("JSON_ARRAY", resolved.Args[0])
	return &syntax.Expr{Kind: syntax.Index, Args: exprs{resolved, number(0)}, At: e.At}
}

// A window is how some calls see the rows.
type window struct {
	pace             step.Pace
	partition, order exprs
	span             int64 // of the tumbling windows that the partition makes of event time, if it does
}

func (w window) String() string {
	return string(w.pace) + syntax.NewWindowed(syntax.NewCall(""), w.partition, w.order, nil).String()
}

func (p *planner) windowedCalls() exprs {
	var calls set
	for _, root := range p.results() {
		for e := range root.All() {
			if e.Kind == syntax.Windowed {
				calls.add(e)
			}
		}
	}
	return calls.list
}

// byTime reports whether an order is that of event time.
func (p *planner) byTime(order exprs) bool {
	if len(order) == 0 {
		return false
	}
	descending, _ := order[0].Direction()
	t, _ := p.resultTiming(order[0].Args[0])
	return t.tied && !descending
}

func (p *planner) isWindowBound(e *syntax.Expr) bool {
	t, _ := p.resultTiming(e)
	return t.bound != ""
}

// ownWindows reports whether the query's groups have the same windows, so that there is an order in each.
func (p *planner) ownWindows() bool {
	return p.query.Size != nil && p.query.Every == nil && !p.query.Final
}

// ranksAtEnd reports whether some call puts the totals of the groups in an order.
func (p *planner) ranksAtEnd() bool {
	return slices.ContainsFunc(p.windowedCalls(), func(e *syntax.Expr) bool {
		_, _, order, _ := e.Window()
		if order != nil {
			p.checkEnds(order[0])
		}
		return order != nil
	})
}

// checkEnds fails if an order would keep a live query silent for ever, unless it asks for that.
func (p *planner) checkEnds(order *syntax.Expr) {
	if p.live() && !p.query.Final {
		syntax.Fail(order.At, "the order of %s is known only when the input ends, which it may never; order the results of a WINDOW, "+
			"or go by the event time, which `time:` names and EVENT_TIME() gives, or write EMIT FINAL", order.Args[0].Words())
	}
}

// windowOf returns how a call sees the rows, and its frame if it aggregates.
func (p *planner) windowOf(e *syntax.Expr) (window, *syntax.Frame) {
	call, partition, order, frame := e.Window()
	w, byTime := window{partition: partition, order: order}, p.byTime(order)
	if !expr.IsAggregate(call) {
		frame = nil
	}
	looksAhead := call.Name == "LEAD" || frame != nil && frame.To > 0
	total := expr.IsAggregate(call) && frame == nil && order == nil
	if frame.Timed() && (p.final || order != nil && !byTime) {
		syntax.Fail(e.At, "a RANGE goes by event time; ORDER BY the field that `time:` names, or by nothing")
	} else if frame.Timed() && order == nil {
		w.order, byTime = exprs{{Kind: syntax.Sort, Args: exprs{syntax.NewCall("EVENT_TIME")}}}, true
	}
	switch sorts := order != nil && !byTime; {
	case p.final:
		w.pace = step.AtEnd
	case slices.ContainsFunc(partition, p.isWindowBound):
		w.pace = step.EachWindow
	case sorts && p.ownWindows():
		w.pace, w.partition = step.EachWindow, slices.Concat(partition, exprs{syntax.NewCall("WINDOW_END")})
	case sorts && !p.query.Final && p.spanOf(partition) > 0:
		w.pace, w.span = step.EachWindow, p.spanOf(partition)
	case sorts:
		p.checkEnds(order[0])
		fallthrough
	case p.query.Final && (looksAhead || total):
		w.pace = step.AtEnd
	case looksAhead:
		syntax.Fail(e.At, "LEAD and FOLLOWING wait for rows that may never come; look back with LAG or PRECEDING, or write EMIT FINAL")
	case byTime || p.hasWindowResults():
		w.pace = step.EachTime
	default:
		w.pace = step.EachRow
	}
	if expr.IsAggregate(call) && frame == nil {
		frame = &syntax.Frame{From: -syntax.Unbounded, Rows: order == nil && w.pace == step.EachTime}
	}
	return w, frame
}

// spanOf returns the span to which a partition truncates the event time, if the zone makes no difference; or else 0.
func (p *planner) spanOf(partition exprs) int64 {
	const quarterHour = 15 * 60_000
	for _, e := range partition {
		if e.Calls("DATE_TRUNC") && !p.grouped {
			span, _ := expr.UnitOf(e)
			t, _ := p.rowTiming(e.Args[1])
			if t.tied && t.low == 0 && t.high == 0 && span > 0 && timestamp.Origin(span) == 0 && (!p.zoned() || quarterHour%span == 0) {
				return span
			}
		}
	}
	return 0
}

// hasWindowResults reports whether the rows are those of windows, which arrive in no one order.
func (p *planner) hasWindowResults() bool {
	if q := p.query; p.grouped {
		return q.Size != nil || q.Gap != nil || q.Every != nil || p.instant
	}
	return p.anySide(func(s *side) bool {
		for name := range s.times {
			if p.isWindowBound(s.field(name, 0)) {
				return true
			}
		}
		return false
	})
}

// windows returns the flow that has the value of every call with OVER.
func (p *planner) windows(f *flow) *flow {
	var all []window
	calls, frames := map[string]exprs{}, map[*syntax.Expr]*syntax.Frame{}
	for _, e := range p.windowedCalls() {
		w, frame := p.windowOf(e)
		if calls[w.String()] == nil {
			all = append(all, w)
		}
		calls[w.String()], frames[e] = append(calls[w.String()], e), frame
	}
	slices.SortStableFunc(all, func(a, b window) int { return slices.Index(paces, a.pace) - slices.Index(paces, b.pace) })
	wanted := p.results()
	for _, w := range all {
		wanted = slices.Concat(wanted, w.partition)
	}
	for _, w := range all {
		var functions []function
		for _, e := range calls[w.String()] {
			call, _, _, _ := e.Window()
			functions = append(functions, function{e.String(), call, frames[e]})
		}
		f = p.over(f, w, functions, wanted)
	}
	return f
}

// A function is a call that an Over computes, and the field that it is given.
type function struct {
	name  string
	call  *syntax.Expr
	frame *syntax.Frame
}

// over ends a flow, and begins the step that computes functions over its rows.
func (p *planner) over(f *flow, w window, functions []function, wanted exprs) *flow {
	if w.pace == step.AtEnd {
		p.checkSettled()
	}
	inputs := operands(w.order)
	for _, fn := range functions {
		inputs = slices.Concat(inputs, operands(fn.call.Args))
	}
	wanted = slices.Concat(wanted, inputs)
	f = p.call(f, slices.Concat(w.partition, inputs), slices.Concat(wanted, w.partition))
	f.verify(operands(w.order))
	for _, fn := range functions {
		if !expr.IsAggregate(fn.call) {
			f.verify(fn.call.Args)
		} else if expr.MayFail(fn.call) {
			f.Step.Verify = append(f.Step.Verify, f.bindCall(fn.call).String())
		}
	}
	name, fields := p.send(f, &step.Shuffle{Key: f.bindAll(w.partition)}, wanted)

	out := newFlow("over", scope{}.with(fields...), name)
	over := &step.Over{Pace: w.pace, By: texts(w.partition), Fields: fields, Span: w.span}
	if p.retimed = p.retimed || w.span > 0; w.span > 0 && p.env.KeepLate {
		over.Late = out.bind(p.original(p.sides))
	}
	order := out.bindCall(syntax.NewCall("", w.order...)).Args
	for _, fn := range functions {
		over.Functions = append(over.Functions, step.Column{Name: fn.name, Expr: syntax.NewWindowed(out.bindCall(fn.call), nil, order, fn.frame).String()})
	}
	for _, fn := range functions {
		out.scope.with(fn.name)
	}
	if w.pace == step.EachTime {
		if out.Step.Sorted = new(step.Sorted); p.env.KeepLate && !p.grouped {
			out.Step.Sorted.Late = out.bindAll(exprs{p.original(p.sides)})
		}
	}
	p.final = p.final || w.pace == step.AtEnd
	out.Step.Over, out.Key, out.Single = over, step.KeyField, len(w.partition) == 0
	return out
}

// checkSettled fails if the rows that are to be put in order are not the last word.
func (p *planner) checkSettled() {
	if p.running() {
		syntax.Fail(p.query.Items[0].At, "these rows are running totals, and every one of them would be put in order; use a WINDOW or EMIT FINAL, and no EMIT EVERY")
	}
}

// bindCall binds the arguments of a call, which the flow may also have as a whole.
func (f *flow) bindCall(call *syntax.Expr) *syntax.Expr {
	return call.Map(func(arg *syntax.Expr) *syntax.Expr { return arg.Rewrite(f.find) })
}

// verify makes the flow's step refuse a row for which a later one could not compute some values.
func (f *flow) verify(all exprs) {
	for _, e := range all {
		if bound := e.Rewrite(f.find); !bound.IsPath() && bound.Kind != syntax.Literal && !bound.Calls("EVENT_TIME") {
			f.Step.Verify = append(f.Step.Verify, bound.String())
		}
	}
}
