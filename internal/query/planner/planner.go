// Package planner turns the tree of a query into a graph of steps.
//
// It first resolves every name, which gives expressions over the query's
// streams. Those are the currency of planning: a flow knows which of them its
// rows hold, and each step passes on just those that a later one needs.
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

// A Stream is something that a query can name after FROM.
type Stream struct {
	Name       string
	Table      bool
	PrimaryKey []string
	TTL        time.Duration
	Remote     bool // it is topology.operator
	Headed     bool // a header names its fields, as in CSV
}

// An Env is what surrounds a query.
type Env struct {
	Name      string                           // of the query's operator
	Resolve   func(name string) (Stream, bool) // "flights", "late.errors", "other.op"
	Streams   []string                         // for suggestions
	Functions []string                         // exported by `functions:`
	KeepLate  bool                             // something reads NAME.late
	Zone      string                           // an IANA name; empty is UTC
}

// A Part is one operator of a compiled query.
type Part struct {
	Name   string
	From   []string                   // streams as resolved, or earlier parts
	Step   *step.Step                 // nil for a part that calls user-defined functions
	Key    string                     // the field of its input that keys it; "" if stateless
	Single bool                       // it has only one key, so one partition will do
	Script func(module string) string // for a nil Step: the source of its script, which imports the user's module
	Late   bool                       // it has the port `late`
}

type exprs = []*syntax.Expr

type planner struct {
	env   Env
	query *syntax.Query
	sides []*side
	parts []Part

	// Resolved.
	outputs    []output
	where      exprs // the conditions that no step has been given yet
	groups     exprs
	aggregates exprs
	having     exprs
	grouped    bool
	anywhere   []string        // the fields that may be in any stream of the join
	written    map[string]mask // by field: the sides that the query names it with
	budget     int             // of nodes, which aliases multiply
}

// An output is a field of the query's result, or several.
type output struct {
	name   string
	expr   *syntax.Expr
	spread bool
}

// Plan returns the parts of a query; the last is its result. It gives up by
// syntax.Fail.
func Plan(q *syntax.Query, env Env) []Part {
	p := &planner{env: env, query: q, budget: 4 * syntax.MaxLength}
	p.resolve()

	var selected exprs
	for _, o := range p.outputs {
		selected = append(selected, o.expr)
	}
	wanted := selected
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
		f = p.filter(p.group(p.call(f, wanted, wanted)), p.having, selected)
	}
	f = p.call(f, selected, selected)
	for _, o := range p.outputs {
		f.Step.Select = append(f.Step.Select, step.Column{Name: o.name, Expr: f.bind(o.expr), Spread: o.spread})
	}
	p.add(f.Part)
	p.parts[len(p.parts)-1].Name = env.Name
	return p.parts
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// add gives the graph a part, whose Name is a word for it, and returns its name.
func (p *planner) add(part Part) string {
	word := notInName.ReplaceAllString(strings.ToLower(part.Name), "-")
	if word = strings.Trim(word[:min(len(word), 20)], "-"); word == "" {
		word = "read"
	}
	part.Name = p.env.Name + ":" + word
	for n := 2; slices.ContainsFunc(p.parts, func(other Part) bool { return other.Name == part.Name }); n++ {
		part.Name = p.env.Name + ":" + word + "-" + strconv.Itoa(n)
	}
	if part.Step != nil && p.env.Zone != "UTC" {
		part.Step.Zone = p.env.Zone
	}
	part.Late = part.Step != nil && part.Step.DropsLate()
	p.parts = append(p.parts, part)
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
