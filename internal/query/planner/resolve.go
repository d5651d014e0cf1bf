// Names: which stream, field, alias or function each one is.

package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

// A clause is where an expression stands, which decides what it may hold.
type clause struct {
	name       string
	aggregates bool // and the bounds of the window
	windows    bool // calls with OVER
	unnests    bool
	aliases    bool
	joins      bool // what is found here may be a join key
}

func (p *planner) resolve(final bool) {
	q := p.query
	for _, source := range q.Sources {
		p.addSide(source, final)
	}
	p.noteWritten()
	for _, u := range q.Unnests {
		p.addUnnest(u)
	}
	for i, source := range q.Sources {
		on := p.conditions(source.On, clause{name: "ON", joins: true})
		if s := p.sides[i]; s.left {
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
	p.resolveJoin()
	for _, item := range q.Items {
		p.addOutputs(item)
	}
	p.resolveGroups(final)
}

func (p *planner) addSide(source syntax.Source, final bool) {
	if len(p.sides) == step.MaxJoin {
		syntax.Fail(source.At, "a query joins at most %d streams; join the rest in a subquery", step.MaxJoin)
	}
	s := &side{relation: p.relation(source, final), alias: source.Alias, left: source.Left || source.AsOf, bit: 1 << len(p.sides)}
	joined, dot := len(p.query.Sources) > 1, strings.LastIndexByte(source.Name, '.')
	switch {
	case source.Name == "":
		s.alias = cmp.Or(s.alias, anonymous(len(p.sides)))
	case s.alias == "":
		s.alias, s.names = source.Name, []string{source.Name[dot+1:]}
	case joined || dot >= 0: // otherwise it could hide a field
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
		case e.Kind == syntax.Windowed:
			call, partition, order, _ := e.Window()
			step.CheckFunction(call.Map(func(arg *syntax.Expr) *syntax.Expr { return arg.Rewrite(standIn) }))
			row.Compile(syntax.NewCall("JSON_ARRAY", slices.Concat(partition, operands(order))...).Rewrite(standIn))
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
	case syntax.Windowed:
		return p.windowed(e, c)
	case syntax.Record:
		if len(e.Args) == 0 {
			return p.unqualified(e, c)
		}
		return &syntax.Expr{Kind: syntax.Record, Stream: p.mustName(e.Args[0]).tag, At: e.At}
	case syntax.Star:
		return e
	case syntax.Member:
		owner := e.Args[0]
		if element := p.element(e); element != nil {
			return element
		} else if s := p.sideNamed(owner); s != nil {
			return s.field(e.Name, e.At)
		} else if owner.Kind == syntax.Field && p.mustBeStream(owner) && (!c.aliases || p.aliased(owner.Name) == nil) {
			p.mustName(owner)
		}
	}
	return p.compareTimes(e.Map(func(arg *syntax.Expr) *syntax.Expr { return p.expr(arg, c) }))
}

// mustBeStream reports whether a name before a dot can be no field, since no stream is known to have it.
func (p *planner) mustBeStream(e *syntax.Expr) bool {
	return len(p.sides) > 1 && p.element(e) == nil && !p.anySide(func(s *side) bool { return slices.Contains(s.columns, e.Name) })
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
		hidden := func(part *syntax.Expr) bool {
			return c.name == "QUALIFY" && !p.groupsItself() && part.Kind == syntax.Field && part.Name == e.Name
		}
		if item := p.aliased(e.Name); item != nil && item.Find(hidden) == nil {
			c.aliases = false
			return p.expr(item, c)
		}
	}
	if name := strings.ToUpper(e.Name); c.aggregates && p.hasBound(name) {
		return &syntax.Expr{Kind: syntax.Call, Name: name, At: e.At}
	} else if element := p.element(e); element != nil {
		return element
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
	case strings.EqualFold(e.Name, "UNNEST"):
		return p.unnestItem(e, c)
	default:
		p.noSuchFunction(e)
	}
	if call.OfStream() {
		call.Stream = p.metaSide(e).tag
	} else {
		call.Stream = ""
	}
	if isUserCall(&call) && call.Distinct {
		syntax.Fail(e.At, "DISTINCT is only for an aggregate, and a user-defined function sees one record at a time")
	}
	if expr.IsAggregate(&call) {
		switch {
		case c.name == "WHEN":
			syntax.Fail(e.At, "%s is an aggregate, and WHEN sees one record at a time; put the condition in HAVING", title(&call))
		case !c.aggregates:
			syntax.Fail(e.At, "%s is an aggregate, and cannot stand in %s; compute it in a subquery", title(&call), c.name)
		}
		c = clause{name: "another aggregate"}
	}
	return call.Map(func(arg *syntax.Expr) *syntax.Expr { return p.expr(arg, c) })
}

// title names an aggregate, some of which are plain functions if they have several arguments.
func title(call *syntax.Expr) string {
	if len(call.Args) == 1 {
		return call.Name + " of one argument"
	}
	return call.Name
}

// metaSide returns the side that a call of META or EVENT_TIME is about.
func (p *planner) metaSide(e *syntax.Expr) *side {
	if e.Stream != "" {
		return p.mustName(&syntax.Expr{Kind: syntax.Field, Name: e.Stream, At: e.At})
	} else if len(p.sides) > 1 {
		syntax.Fail(e.At, "every stream of a join has its own META; write %s.%s", p.sides[0].alias, e)
	}
	return p.sides[0]
}
