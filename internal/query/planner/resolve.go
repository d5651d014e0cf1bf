// Names: which stream, field, alias or function each one is.

package planner

import (
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

// A side is one stream of a query, under its alias.
type side struct {
	Stream
	alias string
	tag   string   // what its fields have as their Stream: the alias, in a join
	names []string // its other names
	bit   mask
	left  bool
	on    exprs // of a LEFT JOIN: the conditions that no step has been given yet
	key   exprs // in its join
}

// A mask is a set of sides.
type mask uint

func (s *side) owns(e *syntax.Expr) bool {
	return (e.Kind == syntax.Field || e.Kind == syntax.Record || e.IsMeta()) && e.Stream == s.tag
}

func (s *side) record() *syntax.Expr { return &syntax.Expr{Kind: syntax.Record, Stream: s.tag} }

// reads returns the sides that e reads.
func (p *planner) reads(e *syntax.Expr) (m mask) {
	for _, s := range p.sides {
		if e.Find(s.owns) != nil {
			m |= s.bit
		}
	}
	return m
}

// A clause is where an expression stands, which decides what it may hold.
type clause struct {
	name       string
	aggregates bool // and the bounds of the window
	aliases    bool
	joins      bool // what is found here may be a join key
}

func (p *planner) resolve() {
	q := p.query
	for _, source := range q.Sources {
		p.addSide(source)
	}
	p.noteWritten()
	for i, source := range q.Sources {
		on := p.conditions(source.On, clause{name: "ON", joins: true})
		if s := p.sides[i]; source.Left {
			s.on = on
			for _, e := range on {
				if p.reads(e) >= s.bit<<1 {
					syntax.Fail(e.At, "the ON of a LEFT JOIN cannot read a stream that is joined after it")
				}
			}
		} else {
			p.where = append(p.where, on...)
		}
	}
	for _, e := range q.Where.Conjuncts() {
		p.where = append(p.where, p.conditions(e, clause{name: "WHEN", joins: equatesFields(e)})...)
	}
	if q.Within != nil && len(p.sides) == 1 {
		syntax.Fail(q.Within.At, "WITHIN is for a join of two or more streams; to aggregate by time, use WINDOW")
	}
	for _, item := range q.Items {
		p.addOutputs(item)
	}
	p.resolveGroups()
}

func (p *planner) addSide(source syntax.Source) {
	if len(p.sides) == step.MaxJoin {
		syntax.Fail(source.At, "a query joins at most %d streams; join the rest in a second query", step.MaxJoin)
	}
	stream, ok := p.env.Resolve(source.Name)
	if !ok {
		syntax.Fail(source.At, "there is no stream %q; %s", source.Name, suggest.Remedy(source.Name, p.env.Streams))
	}
	s := &side{Stream: stream, alias: source.Alias, left: source.Left, bit: 1 << len(p.sides)}
	joined, dot := len(p.query.Sources) > 1, strings.LastIndexByte(source.Name, '.')
	if s.alias == "" {
		s.alias, s.names = source.Name, []string{source.Name[dot+1:]}
	} else if joined || dot >= 0 { // otherwise it could hide a field
		s.names = []string{source.Name}
	}
	if joined {
		s.tag = s.alias
	}
	if slices.ContainsFunc(p.sides, func(other *side) bool { return other.alias == s.alias }) {
		syntax.Fail(source.At, "two streams are called %q; give each an alias of its own", s.alias)
	}
	p.sides = append(p.sides, s)
}

// sideNamed returns the side that e is the name of, or nil.
func (p *planner) sideNamed(e *syntax.Expr) (found *side) {
	name := strings.Join(e.Path(), ".")
	if i := slices.IndexFunc(p.sides, func(s *side) bool { return s.alias == name }); i >= 0 {
		return p.sides[i]
	}
	for _, s := range p.sides {
		if name != "" && slices.Contains(s.names, name) {
			if found != nil {
				syntax.Fail(e.At, "%q could be %s or %s; use one of those names", name, found.alias, s.alias)
			}
			found = s
		}
	}
	return found
}

func (p *planner) aliases() (all []string) {
	for _, s := range p.sides {
		all = append(all, s.alias)
	}
	return all
}

func (p *planner) conditions(e *syntax.Expr, c clause) exprs {
	if e == nil {
		return nil
	}
	return p.checked(e, c).Conjuncts()
}

// checked resolves e, and fails unless the result compiles.
func (p *planner) checked(e *syntax.Expr, c clause) *syntax.Expr {
	e = p.expr(e, c)
	var row expr.Row
	var standIn func(e *syntax.Expr) *syntax.Expr
	standIn = func(e *syntax.Expr) *syntax.Expr {
		switch {
		case expr.IsAggregate(e):
			row.Aggregate(e.Map(func(arg *syntax.Expr) *syntax.Expr { return arg.Rewrite(standIn) }))
		case isUserCall(e):
			row.Compile(syntax.NewCall("JSON_ARRAY", e.Args...).Rewrite(standIn))
		case !isBound(e) && e.Kind != syntax.Field:
			return nil
		}
		return &syntax.Expr{Kind: syntax.Field, At: e.At}
	}
	row.Compile(e.Rewrite(standIn))
	return e
}

func (p *planner) expr(e *syntax.Expr, c clause) *syntax.Expr {
	if p.budget--; p.budget < 0 {
		syntax.Fail(e.At, "the query is too large once its aliases are written out; split it into several")
	}
	switch e.Kind {
	case syntax.Field:
		return p.bare(e, c)
	case syntax.Call:
		return p.function(e, c)
	case syntax.Record:
		if len(e.Args) == 0 {
			return p.unqualified(e, c)
		}
		return &syntax.Expr{Kind: syntax.Record, Stream: p.mustName(e.Args[0]).tag, At: e.At}
	case syntax.Star:
		return e
	case syntax.Member:
		owner := e.Args[0]
		if s := p.sideNamed(owner); s != nil {
			return &syntax.Expr{Kind: syntax.Field, Name: e.Name, Stream: s.tag, At: e.At}
		} else if owner.Kind == syntax.Field && len(p.sides) > 1 && (!c.aliases || p.aliased(owner.Name) == nil) {
			p.mustName(owner)
		}
	}
	return compareTimes(e.Map(func(arg *syntax.Expr) *syntax.Expr { return p.expr(arg, c) }))
}

func (p *planner) mustName(e *syntax.Expr) *side {
	s := p.sideNamed(e)
	if s == nil {
		syntax.Fail(e.At, "no stream of this query is called %q; %s", e.Words(), suggest.Remedy(e.Words(), p.aliases()))
	}
	return s
}

// bare resolves a name with nothing before it.
func (p *planner) bare(e *syntax.Expr, c clause) *syntax.Expr {
	if c.aliases && !slices.ContainsFunc(p.groups, func(g *syntax.Expr) bool { return g.String() == e.String() }) {
		if item := p.aliased(e.Name); item != nil {
			c.aliases = false
			return p.expr(item, c)
		}
	}
	if name := strings.ToUpper(e.Name); c.aggregates && p.query.Size != nil && bounds[name] != "" {
		return &syntax.Expr{Kind: syntax.Call, Name: name, At: e.At}
	}
	return p.unqualified(e, c)
}

// aliased returns what the query selects under a name, or nil.
func (p *planner) aliased(name string) *syntax.Expr {
	for _, item := range p.query.Items {
		if item.Alias == name && name != "" {
			return item.Expr
		}
	}
	return nil
}

func (p *planner) function(e *syntax.Expr, c clause) *syntax.Expr {
	call := *e
	mine := slices.IndexFunc(p.env.Functions, func(name string) bool { return strings.EqualFold(name, e.Name) })
	switch builtin := expr.Builtin(e.Name); {
	case slices.Contains(p.env.Functions, e.Name): // so that a new built-in function changes no query
		call.Kind = syntax.UserCall
	case builtin != "":
		call.Name = builtin
	case mine >= 0:
		call.Kind, call.Name = syntax.UserCall, p.env.Functions[mine]
	default:
		syntax.Fail(e.At, "there is no function %q; %s", e.Name, suggest.Remedy(e.Name, slices.Concat(p.env.Functions, expr.Builtins())))
	}
	if call.IsMeta() {
		call.Stream = p.metaSide(e).tag
	}
	if isUserCall(&call) && call.Distinct {
		syntax.Fail(e.At, "DISTINCT is only for an aggregate, and a user-defined function sees one record at a time")
	}
	if expr.IsAggregate(&call) {
		switch {
		case c.name == "WHEN":
			syntax.Fail(e.At, "%s of one argument is an aggregate, and WHEN sees one record at a time; put the condition in HAVING", call.Name)
		case !c.aggregates:
			syntax.Fail(e.At, "%s of one argument is an aggregate, and cannot stand in %s; compute it in an earlier query", call.Name, c.name)
		}
		c = clause{name: "another aggregate"}
	}
	return call.Map(func(arg *syntax.Expr) *syntax.Expr { return p.expr(arg, c) })
}

// metaSide returns the side whose meta a call of META reads.
func (p *planner) metaSide(e *syntax.Expr) *side {
	if e.Stream != "" {
		return p.mustName(&syntax.Expr{Kind: syntax.Field, Name: e.Stream, At: e.At})
	} else if len(p.sides) > 1 {
		syntax.Fail(e.At, "every stream of a join has its own META; write %s.%s", p.sides[0].alias, e)
	}
	return p.sides[0]
}

func (p *planner) addOutputs(item syntax.Item) {
	e, c := item.Expr, clause{name: "STREAM", aggregates: true}
	if e.Kind == syntax.Star {
		for _, s := range p.sides {
			if len(e.Args) == 0 || p.sideNamed(e.Args[0]) == s {
				whole := s.record()
				whole.At = e.At
				p.outputs = append(p.outputs, output{name: s.alias, expr: whole, spread: true})
			}
		}
		if len(e.Args) > 0 && p.sideNamed(e.Args[0]) == nil { // the members of a nested object
			if e.Args[0].Kind == syntax.Field && len(p.sides) > 1 {
				p.mustName(e.Args[0])
			}
			p.outputs = append(p.outputs, output{name: e.Args[0].Name, expr: p.checked(e.Args[0], c), spread: true})
		}
		return
	}
	o := output{name: item.Alias, expr: p.checked(e, c)}
	switch {
	case o.name != "":
	case e.Kind == syntax.Field || e.Kind == syntax.Member:
		o.name = e.Name
	case e.Kind == syntax.Record:
		o.name = "record"
	default:
		o.name = item.Text
	}
	taken := func(other output) bool { return other.name == o.name && !other.spread }
	if item.Alias == "" && e.Kind == syntax.Member && o.expr.Stream != "" && slices.ContainsFunc(p.outputs, taken) {
		o.name = o.expr.Stream + "_" + o.name // as in *
	}
	if slices.ContainsFunc(p.outputs, taken) {
		syntax.Fail(item.At, "the result already has a field %q; give this one another name with AS", o.name)
	}
	p.outputs = append(p.outputs, o)
}
