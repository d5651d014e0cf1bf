// Package planner turns the tree of a query into a graph of steps, in passes.
//
// The first builds steps for each SELECT, innermost first. It resolves every name,
// which gives expressions over the SELECT's streams. Those are the currency of
// planning: a flow knows which of them its rows hold, and each step passes on just
// those that a later one needs. The other passes, in passes.go, see only steps.
package planner

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

const maxParts = 200

// A Stream is something that a query can name after FROM.
type Stream struct {
	Name       string
	Table      bool
	PrimaryKey []string
	TTL        time.Duration
	Remote     bool   // it is topology.operator
	Headed     bool   // a header names its fields, as in CSV
	Live       bool   // it may never end
	TimeField  string // that has its event time, if any does
}

// An Env is what surrounds a query.
type Env struct {
	Name      string                           // of the query's operator
	Resolve   func(name string) (Stream, bool) // "flights", "late.errors", "other.op"
	Streams   []string                         // for suggestions
	Functions []string                         // exported by `functions:`
	KeepLate  bool                             // something reads NAME.late
	Zone      string                           // an IANA name; empty is UTC
	TTL       time.Duration                    // after which it forgets an idle key; 0 for never
}

// A Part is one operator of a compiled query.
type Part struct {
	Name   string
	From   []string                   // streams as resolved, or earlier parts
	Step   *step.Step                 // nil for a part that calls user-defined functions
	Key    string                     // the field of its input that keys it; "" if stateless
	Single bool                       // it has only one key, or its order matters, so it takes one partition
	Script func(module string) string // for a nil Step: the source of its script, which imports the user's module
	Late   bool                       // it has the port `late`
}

type exprs = []*syntax.Expr

// A graph is what the SELECTs of a query share.
type graph struct {
	env     Env
	parts   []Part
	planned map[subquery]relation
	budget  int // of nodes, which aliases multiply
}

// Plan returns the parts of a query; the last is its result. It gives up by
// syntax.Fail.
func Plan(q *syntax.Query, env Env) []Part {
	parts := build(q, env)
	for _, pass := range passes {
		parts = pass(parts, env)
	}
	parts[len(parts)-1].Name = env.Name
	return parts
}

func build(q *syntax.Query, env Env) []Part {
	g := &graph{env: env, planned: map[subquery]relation{}, budget: 4 * syntax.MaxLength}
	g.plan(q, false, nil)
	return g.parts
}

// A planner plans one SELECT.
type planner struct {
	*graph
	query *syntax.Query // a copy, which gains what the query only implies
	sides []*side

	// Resolved.
	outputs    []output
	where      exprs // the conditions that no step has been given yet
	groups     exprs
	aggregates exprs
	having     exprs
	qualify    exprs
	sorting    exprs // its ORDER BY
	grouped    bool
	instant    bool                    // it groups by a bound of a subquery's windows
	final      bool                    // the rows of the flow so far come when the input ends
	retimed    bool                    // they have the time of a window in place of their own
	elements   map[string]*syntax.Expr // by the names that UNNEST gives
	anywhere   []string                // the fields that may be in any stream of the join
	written    map[string]mask         // by field: the sides that the query names it with
}

// An output is a field of the query's result, or several.
type output struct {
	name    string
	expr    *syntax.Expr
	spread  bool
	starred bool // a * stands for it, so a named item replaces it
}

// plan adds the parts of a SELECT. With final, its totals are wanted only at the end.
// names, if any, replace those of its fields.
func (g *graph) plan(q *syntax.Query, final bool, names []string) relation {
	p := &planner{graph: g, query: new(*q)}
	final = q.Every == nil && !q.Windowed() && (final || q.Final || q.OrderBy != nil)
	p.resolve(final)
	p.rename(names)
	result := p.properties()

	wanted := p.results()
	if p.grouped {
		wanted = p.groupInputs()
	}
	f := p.read(p.sides[0])
	if len(p.sides) > 1 {
		f = p.join(wanted)
		f.Step.Bare, f.Step.Headed = p.anywhere, len(p.anywhere) > 0 && p.showsColumns(f.Step.Join)
	}
	f = p.filter(f, p.where, wanted)
	if p.grouped {
		f = p.filter(p.group(p.call(f, wanted, wanted)), p.having, p.results())
	}
	f = p.arrange(p.filter(p.windows(f), p.qualify, slices.Concat(p.selected(), p.sorting)))
	f = p.call(f, p.selected(), p.selected())
	for _, o := range p.outputs {
		f.Step.Select = append(f.Step.Select, step.Column{Name: o.name, Expr: f.bind(o.expr), Spread: o.spread})
	}
	if result.from = []string{p.add(f.Part)}; len(p.parts) > maxParts {
		syntax.Fail(q.Items[0].At, "the query needs more than the limit of %d steps; split it into several", maxParts)
	}
	if result.final = p.final; p.final || p.retimed {
		result.times = nil
	}
	return result
}

func (p *planner) selected() (all exprs) {
	for _, o := range p.outputs {
		all = append(all, o.expr)
	}
	return all
}

// results returns what is evaluated after the rows are joined, grouped and filtered.
func (p *planner) results() exprs {
	all := slices.Concat(p.selected(), p.qualify, p.sorting)
	if p.env.KeepLate && !p.grouped && (p.sorting != nil || slices.ContainsFunc(all, hasWindowed)) {
		all = append(all, p.original(p.sides))
	}
	return all
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// add gives the graph a part, whose Name is a word for it, and returns its name.
func (g *graph) add(part Part) string {
	word := notInName.ReplaceAllString(strings.ToLower(part.Name), "-")
	if word = strings.Trim(word[:min(len(word), 20)], "-"); word == "" {
		word = "read"
	}
	part.Name = g.env.Name + ":" + word
	for n := 2; slices.ContainsFunc(g.parts, func(other Part) bool { return other.Name == part.Name }); n++ {
		part.Name = g.env.Name + ":" + word + "-" + strconv.Itoa(n)
	}
	if part.Step != nil && g.env.Zone != "UTC" {
		part.Step.Zone = g.env.Zone
	}
	part.Late = part.Step != nil && part.Step.DropsLate()
	g.parts = append(g.parts, part)
	return part.Name
}

func texts(all exprs) (list []string) {
	for _, e := range all {
		list = append(list, e.String())
	}
	return list
}

// extract moves out of a list the expressions that match.
func extract(list *exprs, match func(*syntax.Expr) bool) (found exprs) {
	var rest exprs
	for _, e := range *list {
		if match(e) {
			found = append(found, e)
		} else {
			rest = append(rest, e)
		}
	}
	*list = rest
	return found
}

// A set is expressions in the order that they came, each once.
type set struct {
	list exprs
	has  map[string]bool
}

func (s *set) add(e *syntax.Expr) {
	if s.has == nil {
		s.has = map[string]bool{}
	}
	if text := e.String(); !s.has[text] {
		s.has[text], s.list = true, append(s.list, e)
	}
}
