// GROUP BY, HAVING, WINDOW and EMIT FINAL.

package planner

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

// The bounds of a window resolve to calls, so that no field is taken for one.
var bounds = map[string]string{"WINDOW_START": step.WindowStart, "WINDOW_END": step.WindowEnd, "WINDOW_FINAL": step.WindowFinal}

func isBound(e *syntax.Expr) bool { return e.Kind == syntax.Call && bounds[e.Name] != "" }

// hasBound reports whether the query's WINDOW gives it a name, which is in capitals.
func (p *planner) hasBound(name string) bool {
	return bounds[name] != "" && p.query.Windowed() && (name != "WINDOW_FINAL" || p.query.Every != nil)
}

// groupsItself reports whether the query's clauses alone show that it aggregates.
func (p *planner) groupsItself() bool { return p.query.GroupBy != nil || p.query.Windowed() }

func (p *planner) resolveGroups(final bool) {
	q := p.query
	var groups, aggregates set
	for _, e := range q.GroupBy {
		if e = p.groupItem(e); e.Kind != syntax.Field || !p.hasBound(strings.ToUpper(e.Name)) {
			groups.add(p.checked(e, clause{name: "GROUP BY"}))
		}
	}
	p.groups = groups.list
	p.having = p.conditions(q.Having, clause{name: "HAVING", aggregates: true, aliases: true})
	p.resolveOrder()
	results := slices.Concat(p.having, p.selected(), p.qualify, p.sorting)
	for _, result := range results {
		for e := range result.All() {
			if expr.IsAggregate(e) {
				aggregates.add(e)
			}
		}
	}
	p.aggregates = aggregates.list
	p.grouped = p.groupsItself() || len(p.aggregates) > 0
	if q.Distinct && q.Windowed() && q.GroupBy == nil && p.aggregates == nil { // the different rows of each window
		for _, e := range p.selected() {
			if e.Find(isBound) == nil && !hasWindowed(e) {
				groups.add(e)
			}
		}
		p.groups = groups.list
	}
	p.final = p.anySide(func(s *side) bool { return s.final }) && !p.anySide(func(s *side) bool { return !s.final && !s.Table })

	switch {
	case p.grouped:
		p.checkWindow()
		for _, result := range results {
			p.checkGrouped(result, groups)
		}
		p.paceGroups(final)
	case q.Having != nil:
		syntax.Fail(q.Having.At, "HAVING filters aggregates, and this query has none; use WHEN")
	case q.Every != nil:
		syntax.Fail(q.EmitAt, "EMIT EVERY is for aggregates, and this query has none; leave it out")
	case q.Final && p.sorting == nil && !slices.ContainsFunc(results, hasWindowed) && !p.anySide(func(s *side) bool { return s.derived }):
		syntax.Fail(q.EmitAt, "EMIT FINAL is for aggregates, and this query has none; leave it out")
	}
}

// groupItem returns what an item of GROUP BY stands for, if it is an alias or a position.
func (p *planner) groupItem(e *syntax.Expr) *syntax.Expr {
	if e.Kind == syntax.Field && p.aliased(e.Name) != nil {
		return p.aliased(e.Name)
	}
	n, err := strconv.Atoi(e.Name)
	if e.Kind != syntax.Literal || err != nil {
		return e
	} else if n < 1 || n > len(p.query.Items) {
		syntax.Fail(e.At, "a number in GROUP BY is a position after STREAM, from 1 to %d", len(p.query.Items))
	}
	return p.query.Items[n-1].Expr
}

// paceGroups decides when groups with no WINDOW are emitted.
func (p *planner) paceGroups(final bool) {
	q := p.query
	timed := q.Size != nil || q.Gap != nil || q.Every != nil
	for i, s := range p.sides {
		if s.running {
			syntax.Fail(q.Sources[i].At, "%s emits running totals, each of which would be counted again; give it a WINDOW, or end the query with EMIT FINAL", s.alias)
		} else if s.final && p.final && timed {
			syntax.Fail(q.Sources[i].At, noEventTime, s.alias)
		}
	}
	if q.Windowed() || q.Every != nil {
		return
	}
	p.instant = slices.ContainsFunc(p.groups, func(e *syntax.Expr) bool {
		t, _ := p.rowTiming(e)
		return t.bound != ""
	})
	if p.sorting != nil && !p.instant {
		p.checkEnds(p.sorting[0])
	}
	p.final = !p.instant && (p.final || final || p.ranksAtEnd())
}

func (p *planner) checkWindow() {
	q := p.query
	for _, span := range []*syntax.Span{q.Slide, q.Gap, q.Every} {
		if span != nil && span.Ms+span.Months == 0 {
			syntax.Fail(span.At, "a window needs a length of at least 1ms")
		}
	}
	switch size, slide := q.Size, q.Slide; {
	case q.Every != nil && (q.Gap != nil || q.Rows > 0):
		syntax.Fail(q.EmitAt, "EMIT EVERY is for windows whose bounds are known ahead: TUMBLING and SLIDING")
	case size == nil:
	case (size.Months > 0) != (slide.Months > 0):
		syntax.Fail(slide.At, "a window of months slides by months, and no other does")
	case slide.Ms+slide.Months > size.Ms+size.Months:
		syntax.Fail(slide.At, "EVERY is longer than the window, so records would fall between windows; write SLIDING length EVERY step")
	case size.Ms > 0 && size.Ms/slide.Ms > step.MaxPanes:
		syntax.Fail(slide.At, "a window may be at most %d times as long as its EVERY; slide it less often", step.MaxPanes)
	}
}

// checkGrouped fails if e reads a field that has many values in a group.
func (p *planner) checkGrouped(e *syntax.Expr, groups set) {
	e.Rewrite(func(e *syntax.Expr) *syntax.Expr {
		switch {
		case expr.IsAggregate(e) || groups.has[e.String()]:
			return e
		case e.Kind == syntax.Record:
			syntax.Fail(e.At, "a query that aggregates cannot select whole records; name what it groups by, and aggregates")
		case e.Kind == syntax.Field && bounds[strings.ToUpper(e.Name)] != "" && !p.query.Windowed():
			syntax.Fail(e.At, "%s needs a WINDOW, such as WINDOW TUMBLING 1m; or put it in GROUP BY", e.Name)
		case e.OfStream():
			if slices.Contains(p.anywhere, e.Name) {
				e = &syntax.Expr{Kind: syntax.Field, Name: e.Name, At: e.At}
			}
			syntax.Fail(e.At, "%[1]s has many values in a group; put it in GROUP BY, or in an aggregate such as MAX(%[1]s) or LAST(%[1]s)", e)
		}
		return nil
	})
}

// original returns what NAME.late shows of a row that joins some sides, or nil
// if nothing reads that: the stream's record, or those of several by alias.
func (p *planner) original(sides []*side) *syntax.Expr {
	if !p.env.KeepLate {
		return nil
	}
	var members exprs
	for i, s := range sides {
		if !s.Table || i == 0 {
			members = append(members, syntax.NewText(s.alias), s.record())
		}
	}
	if len(members) == 2 {
		return members[1]
	}
	return syntax.NewCall("JSON_OBJECT", members...)
}

// tallied returns what the step that aggregates reads of each row.
func (p *planner) tallied() (all exprs) {
	for _, call := range p.aggregates {
		all = append(all, call.Args...)
	}
	if (p.query.Size != nil || p.query.Gap != nil) && p.env.KeepLate {
		all = append(all, p.original(p.sides))
	}
	return all
}

func (p *planner) groupInputs() exprs { return slices.Concat(p.groups, p.tallied()) }

func (p *planner) group(f *flow) *flow {
	q := p.query
	shuffle := &step.Shuffle{Key: f.bindAll(p.groups)}
	var from []string
	final := p.final && !q.Windowed()
	if final && len(p.groups) == 0 {
		if f.side != nil {
			shuffle.Seed = true
		} else { // no row may get as far as f
			seed := p.read(p.sides[0])
			seed.Name, seed.Step.Where, seed.Step.Unnest = "start", []string{"FALSE"}, nil
			name, _ := p.send(seed, &step.Shuffle{Seed: true}, nil)
			from = append(from, name)
		}
	}
	for _, call := range p.aggregates {
		if expr.MayFail(call) {
			f.Step.Verify = append(f.Step.Verify, f.bind(call))
		}
	}
	name, fields := p.send(f, shuffle, p.tallied())
	rows := newFlow("", scope{}.with(fields...))

	g := &step.Group{By: texts(p.groups), Final: final, Rows: q.Rows}
	for _, call := range p.aggregates {
		g.Aggregates = append(g.Aggregates, step.Column{Name: call.String(), Expr: rows.bind(call)})
	}
	out := newFlow("group", scope{}.with(g.By...).with(texts(p.aggregates)...), append(from, name)...)
	switch {
	case p.instant:
		g.Size, g.Slide = 1, 1
	case q.Gap != nil:
		g.Gap = q.Gap.Ms
	case q.Size != nil && q.Size.Months > 0:
		g.Size, g.Slide, g.Months = q.Size.Months, q.Slide.Months, true
	case q.Size != nil:
		g.Size, g.Slide, g.Origin = q.Size.Ms, q.Slide.Ms, timestamp.Origin(q.Slide.Ms)
	}
	if q.Every != nil {
		g.Every = q.Every.Ms
	}
	for name, field := range bounds {
		out.scope[syntax.NewCall(name).String()] = syntax.NewField(field)
	}
	if p.env.KeepLate && (q.Size != nil || q.Gap != nil) {
		g.Late = rows.bind(p.original(p.sides))
	}
	out.Step.Group, out.Key, out.Single = g, step.KeyField, len(p.groups) == 0
	return out
}
