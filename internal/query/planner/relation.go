// What stands after FROM: streams, subqueries and unions, and what is known of their rows.

package planner

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

// A relation is rows that a SELECT can read.
type relation struct {
	Stream
	from    []string // the stream or the parts that emit them
	derived bool     // they are parts
	streams []string // that they come from

	columns []string          // their fields, if all are known
	stamps  map[string]bool   // the fields that hold a time as our functions write it
	times   map[string]timing // by field
	final   bool              // they come when the input ends, and so have no event time
	running bool              // they are totals so far, each of which replaces an earlier one
}

// A subquery is planned once, however often WITH's name for it is used.
type subquery struct {
	*syntax.Query
	final bool
}

func (g *graph) relation(source syntax.Source, final bool) relation {
	switch {
	case source.Match != nil:
		return g.match(source, final)
	case source.Union != nil:
		return g.union(source, final)
	case source.Query != nil:
		r, ok := g.planned[subquery{source.Query, final}]
		if !ok {
			r = g.plan(source.Query, final, nil)
			g.planned[subquery{source.Query, final}] = r
		}
		if r.Name = source.Name; r.Name == "" {
			r.Name = "subquery " + r.from[0]
		}
		return r
	}
	stream, ok := g.env.Resolve(source.Name)
	if !ok {
		syntax.Fail(source.At, "there is no stream %q; %s", source.Name, suggest.Remedy(source.Name, g.env.Streams))
	}
	r := relation{Stream: stream, from: []string{stream.Name}, streams: []string{stream.Name}}
	if stream.TimeField != "" {
		r.times = map[string]timing{stream.TimeField: {tied: true}}
	}
	return r
}

// union needs no step of its own: its reader reads every branch.
func (g *graph) union(source syntax.Source, final bool) relation {
	all := g.plan(source.Union[0], final, nil)
	names, mixed := all.columns, false
	if all.PrimaryKey = nil; source.ByName {
		names = nil
	}
	for _, q := range source.Union[1:] {
		r := g.plan(q, final, names)
		if !slices.Equal(r.columns, all.columns) {
			all.columns = nil
		}
		maps.DeleteFunc(all.stamps, func(name string, _ bool) bool { return !r.stamps[name] })
		for name, t := range all.times {
			if other, ok := r.times[name]; ok {
				all.times[name] = t.or(other)
			} else {
				delete(all.times, name)
			}
		}
		all.from, all.streams = slices.Concat(all.from, r.from), slices.Concat(all.streams, r.streams)
		all.Table, all.Live, all.running = all.Table && r.Table, all.Live || r.Live, all.running || r.running
		mixed = mixed || all.final != r.final
	}
	if mixed {
		all.final, all.times = true, nil
	}
	return all
}

// rename gives the fields of a later branch of a UNION the names of the first's.
func (p *planner) rename(names []string) {
	if names == nil || slices.ContainsFunc(p.outputs, func(o output) bool { return o.spread }) {
		return
	} else if len(names) != len(p.outputs) {
		syntax.Fail(p.query.Items[0].At, "the first query of the UNION has %d fields and this one %d; make them alike, or write UNION ALL BY NAME", len(names), len(p.outputs))
	}
	for i := range p.outputs {
		p.outputs[i].name = names[i]
	}
}

// properties returns what is known of the rows of the SELECT, but for where they come from.
func (p *planner) properties() relation {
	r := relation{derived: true, stamps: map[string]bool{}, times: map[string]timing{}}
	r.Table, r.Live, r.running = true, p.live(), p.running()
	for _, s := range p.sides {
		r.Table, r.streams = r.Table && s.Table, slices.Concat(r.streams, s.streams)
	}
	r.streams = slices.Compact(slices.Sorted(slices.Values(r.streams)))
	open := false
	for _, o := range p.outputs {
		if open = open || o.spread; o.spread && len(p.sides) == 1 {
			p.inherit(&r, o.expr)
		}
	}
	for _, o := range p.outputs {
		if !o.spread {
			r.columns, r.stamps[o.name] = append(r.columns, o.name), p.isTimestamp(o.expr)
			delete(r.times, o.name)
			if t, ok := p.resultTiming(o.expr); ok {
				r.times[o.name] = t
			}
		}
	}
	maps.DeleteFunc(r.stamps, func(_ string, is bool) bool { return !is })
	if open {
		r.columns = nil
	} else if p.grouped && r.running && !p.query.Windowed() {
		r.PrimaryKey = p.groupNames()
	}
	return r
}

// inherit gives r what is known of the fields that a * passes on.
func (p *planner) inherit(r *relation, spread *syntax.Expr) {
	var excluded exprs
	if spread.Calls("JSON_REMOVE") {
		spread, excluded = spread.Args[0], spread.Args[1:]
	}
	if spread.Kind == syntax.Record {
		maps.Copy(r.times, p.sides[0].times)
		maps.Copy(r.stamps, p.sides[0].stamps)
	}
	for _, e := range excluded {
		name, _ := e.Text()
		delete(r.times, name)
	}
}

// groupNames returns the fields that tell the groups apart, or nil if some are not selected.
func (p *planner) groupNames() (names []string) {
	for _, g := range texts(p.groups) {
		i := slices.IndexFunc(p.outputs, func(o output) bool { return o.expr.String() == g })
		if i < 0 || strings.Contains(p.outputs[i].name, ".") {
			return nil
		}
		names = append(names, p.outputs[i].name)
	}
	return names
}

func (p *planner) anySide(is func(*side) bool) bool { return slices.ContainsFunc(p.sides, is) }

func (p *planner) live() bool { return p.anySide(func(s *side) bool { return s.Live }) }

// running reports whether the SELECT's rows are totals so far.
func (p *planner) running() bool {
	if q := p.query; p.grouped {
		return q.Every != nil || !q.Windowed() && !p.instant && !p.final
	}
	return p.anySide(func(s *side) bool { return s.running })
}

// A side is one relation of a SELECT, under its alias.
type side struct {
	relation
	alias   string
	tag     string   // what its fields have as their Stream: the alias, in a join
	names   []string // its other names
	bit     mask
	unnests []unnest

	left bool  // its ON decides what it matches, and WHEN sees the outcome
	on   exprs // if so: the conditions that no step has been given yet
	key  exprs // in its join

	asOf  *asOf
	brief bool // it meets no row that is later than its own
}

// A mask is a set of sides.
type mask uint

func (s *side) owns(e *syntax.Expr) bool { return e.OfStream() && e.Stream == s.tag }

func (s *side) record() *syntax.Expr { return &syntax.Expr{Kind: syntax.Record, Stream: s.tag} }

// lacks reports whether s is known not to have a field.
func (s *side) lacks(name string) bool {
	return s.columns != nil && !slices.ContainsFunc(s.columns, func(c string) bool { return c == name || strings.HasPrefix(c, name+".") })
}

// field returns a field of s, written at a place.
func (s *side) field(name string, at int) *syntax.Expr {
	if s.lacks(name) {
		syntax.Fail(at, "%s has no field %q; %s", s.alias, name, suggest.Remedy(name, s.columns))
	}
	return &syntax.Expr{Kind: syntax.Field, Name: name, Stream: s.tag, At: at}
}

// reads returns the sides that e reads.
func (p *planner) reads(e *syntax.Expr) (m mask) {
	for _, s := range p.sides {
		if e.Find(s.owns) != nil {
			m |= s.bit
		}
	}
	return m
}

// reader returns the one side that e reads, or nil.
func (p *planner) reader(e *syntax.Expr) *side {
	m := p.reads(e)
	if i := slices.IndexFunc(p.sides, func(s *side) bool { return s.bit == m }); i >= 0 {
		return p.sides[i]
	}
	return nil
}

// anonymous is the alias of the nth side of a SELECT, if it has no name.
func anonymous(n int) string {
	if n == 0 {
		return "subquery"
	}
	return "subquery" + strconv.Itoa(n+1)
}
