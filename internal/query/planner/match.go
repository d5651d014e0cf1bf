// MATCH_RECOGNIZE. Each reference to the rows of a match becomes a lookup, and what
// is left of an expression reads only those.

package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

// A matching is a MATCH_RECOGNIZE as far as it has been planned.
type matching struct {
	*syntax.Match
	in, out *planner // of its input, and of its lookups
	lookups []step.Lookup
	values  exprs // by lookup, resolved
}

func (g *graph) match(source syntax.Source, final bool) relation {
	m := &matching{
		Match: source.Match,
		in:    &planner{graph: g, query: &syntax.Query{Sources: []syntax.Source{source.Match.Input}}},
		out:   &planner{graph: g, query: &syntax.Query{}, sides: []*side{{relation: relation{derived: true}, alias: "$match", bit: 1}}},
	}
	in := m.in
	in.addSide(m.Input, final)
	m.check()

	var partition exprs
	var items []syntax.Item
	for _, e := range m.Partition {
		if partition = append(partition, m.plain(e)); e.Path() != nil {
			items = append(items, syntax.Item{Expr: e, Alias: e.Name, At: e.At})
		}
	}
	spec := &step.Match{By: texts(partition), Pattern: m.Pattern, Overlap: m.Overlap}
	if m.Within != nil {
		spec.Within = m.Within.Ms
	}
	for _, d := range m.Define {
		spec.Define = append(spec.Define, step.Column{Name: d.Alias, Expr: m.resolve(d.Expr).String()})
	}
	result := relation{derived: true, streams: in.sides[0].streams, Stream: Stream{Name: "matches", Table: in.sides[0].Table, Live: in.live()}}
	out := newFlow("match", nil)
	for _, item := range append(items, m.Measures...) {
		if slices.Contains(result.columns, item.Alias) {
			syntax.Fail(item.At, "a match already has a field %q; give this one another name", item.Alias)
		}
		result.columns = append(result.columns, item.Alias)
		out.Step.Select = append(out.Step.Select, step.Column{Name: item.Alias, Expr: m.resolve(item.Expr).String()})
	}

	wanted := m.values
	if g.env.KeepLate {
		wanted = append(slices.Clone(wanted), in.sides[0].record())
	}
	f := in.read(in.sides[0])
	name, fields := in.send(f, &step.Shuffle{Key: f.bindAll(partition)}, wanted)
	rows := newFlow("", scope{}.with(fields...))
	for i := range m.lookups {
		m.lookups[i].Expr = rows.bind(m.values[i])
	}
	spec.Fields, spec.Lookups = fields, m.lookups
	out.From, out.Step.Match, out.Step.Sorted = []string{name}, spec, &step.Sorted{Late: rows.bindAll(wanted[len(m.values):])}
	out.Key, out.Single = step.KeyField, len(partition) == 0
	result.from = []string{g.add(out.Part)}
	return result
}

func (m *matching) check() {
	switch s := m.in.sides[0]; {
	case s.final:
		syntax.Fail(m.Input.At, noEventTime, s.alias)
	case m.Order != nil && (len(m.Order) > 1 || !m.in.byTime(exprs{m.Order[0].Map(m.plain)})):
		syntax.Fail(m.Order[0].At, "a pattern goes by event time; ORDER BY only the field that `time:` names, or by nothing")
	case !slices.ContainsFunc(m.Pattern, func(t syntax.Term) bool { return t.Min > 0 }):
		syntax.Fail(m.PatternAt, "this pattern would match no rows at all; make one of its variables take at least one")
	case m.Within != nil && m.Within.Ms == 0:
		syntax.Fail(m.Within.At, "a pattern needs a WITHIN of at least 1ms")
	case m.Within == nil && slices.ContainsFunc(m.Pattern, func(t syntax.Term) bool { return t.Min != t.Max || t.Absent }):
		syntax.Fail(m.PatternAt, "a pattern with NOT, or of no fixed length, could wait for ever; add WITHIN, such as WITHIN 10m")
	}
	for i, d := range m.Define {
		if !m.isVariable(d.Alias) || slices.ContainsFunc(m.Define[:i], func(other syntax.Item) bool { return other.Alias == d.Alias }) {
			syntax.Fail(d.At, "%s is not in the PATTERN, or is defined twice", d.Alias)
		}
	}
}

func (m *matching) isVariable(name string) bool {
	return slices.ContainsFunc(m.Pattern, func(t syntax.Term) bool { return t.Variable == strings.ToUpper(name) })
}

// plain resolves an expression of one row of the input.
func (m *matching) plain(e *syntax.Expr) *syntax.Expr {
	return builtIn(m.in.checked(e, clause{name: "MATCH_RECOGNIZE"}))
}

func builtIn(e *syntax.Expr) *syntax.Expr {
	if call := e.Find(isUserCall); call != nil {
		syntax.Fail(call.At, "MATCH_RECOGNIZE calls no user-defined function; call %s in a subquery before it, or in the query around it", call.Name)
	}
	return e
}

// resolve returns an expression of DEFINE or MEASURES, over lookups.
func (m *matching) resolve(e *syntax.Expr) *syntax.Expr {
	return builtIn(m.out.checked(e.Rewrite(m.lookup), clause{name: "MATCH_RECOGNIZE"}))
}

// lookup returns the field that stands for e, or nil if e reads no row by itself.
func (m *matching) lookup(e *syntax.Expr) *syntax.Expr {
	var l step.Lookup
	inner, offset := e, func(call *syntax.Expr) int {
		if len(call.Args) < 1 || len(call.Args) > 2 || call.Distinct {
			syntax.Fail(call.At, "in a match, %s is written as in %[1]s(A.x) or %[1]s(A.x, 2)", strings.ToUpper(call.Name))
		} else if len(call.Args) == 1 {
			return -1
		}
		return int(step.Offset(call.Args[1]))
	}
	calls := func(e *syntax.Expr, name string) bool {
		return e.Kind == syntax.Call && strings.EqualFold(e.Name, name)
	}
	if calls(inner, "PREV") {
		if l.Back = offset(inner); l.Back < 0 {
			l.Back = 1
		}
		inner = inner.Args[0]
	}
	if calls(inner, "FIRST") || calls(inner, "LAST") {
		l.First, l.Skip = calls(inner, "FIRST"), max(offset(inner), 0)
		inner = inner.Args[0]
	}
	aggregates := inner == e && e.Kind == syntax.Call && expr.IsAggregate(syntax.NewCall(expr.Builtin(e.Name), e.Args...))
	if inner == e && !aggregates && !e.IsPath() && !calls(e, "META") && !calls(e, "EVENT_TIME") {
		return nil
	}
	inner = m.withoutVariable(inner, &l.Variable)
	value := builtIn(m.in.checked(inner, clause{name: "PREV, FIRST or LAST", aggregates: aggregates}))
	l.Name = lookupName(l, value)
	if !slices.ContainsFunc(m.lookups, func(other step.Lookup) bool { return other.Name == l.Name }) {
		m.lookups, m.values = append(m.lookups, l), append(m.values, value)
	}
	return &syntax.Expr{Kind: syntax.Field, Name: l.Name, At: e.At}
}

// withoutVariable returns e without the variable before its fields, and notes which that is.
func (m *matching) withoutVariable(e *syntax.Expr, variable *string) *syntax.Expr {
	note := func(name string, at int) {
		if name = strings.ToUpper(name); *variable != "" && *variable != name {
			syntax.Fail(at, "this reads the rows of both %s and %s; give each a call of its own", *variable, name)
		}
		*variable = name
	}
	return e.Rewrite(func(e *syntax.Expr) *syntax.Expr {
		plain := *e
		switch owned := len(e.Args) == 1 && e.Args[0].Kind == syntax.Field && m.isVariable(e.Args[0].Name); {
		case e.Kind == syntax.Call && m.isVariable(e.Stream):
			note(e.Stream, e.At)
			plain.Stream = ""
		case owned && (e.Kind == syntax.Member || e.Kind == syntax.Record || e.Kind == syntax.Star):
			note(e.Args[0].Name, e.At)
			if plain.Args = nil; e.Kind == syntax.Member {
				plain.Kind = syntax.Field
			}
		default:
			return nil
		}
		return &plain
	})
}

// lookupName spells a lookup much as a query would.
func lookupName(l step.Lookup, value *syntax.Expr) string {
	name := value.String()
	switch {
	case l.Variable != "" && value.IsPath():
		name = l.Variable + "." + name
	case l.Variable != "":
		name += " of " + l.Variable
	}
	if which := map[bool]string{false: "LAST", true: "FIRST"}[l.First]; l.First || l.Skip > 0 {
		name = fmt.Sprintf("%s(%s, %d)", which, name, l.Skip)
	}
	if l.Back > 0 {
		name = fmt.Sprintf("PREV(%s, %d)", name, l.Back)
	}
	return name
}
