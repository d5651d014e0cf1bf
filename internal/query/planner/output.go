// The items after STREAM.

package planner

import (
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

var inItem = clause{name: "STREAM", aggregates: true, windows: true, unnests: true}

func (p *planner) addOutputs(item syntax.Item) {
	e := item.Expr
	if e.Kind == syntax.Star {
		p.addStar(item)
		return
	}
	o := output{name: item.Alias, expr: p.checked(e, inItem)}
	switch {
	case o.name != "":
	case e.Kind == syntax.Field || e.Kind == syntax.Member:
		o.name = e.Name
	case e.Kind == syntax.Record:
		o.name = "record"
	default:
		o.name = item.Text
	}
	taken := func(other output) bool { return other.name == o.name && !other.spread && !other.starred }
	if item.Alias == "" && e.Kind == syntax.Member && o.expr.Stream != "" && slices.ContainsFunc(p.outputs, taken) {
		o.name = o.expr.Stream + "_" + o.name // as in *
	}
	if slices.ContainsFunc(p.outputs, taken) {
		syntax.Fail(item.At, "the result already has a field %q; give this one another name with AS", o.name)
	}
	p.outputs = append(slices.DeleteFunc(p.outputs, func(other output) bool { return other.starred && other.name == o.name }), o)
}

func (p *planner) addStar(item syntax.Item) {
	e := item.Expr
	if len(e.Args) > 0 && p.sideNamed(e.Args[0]) == nil { // the members of a nested object
		if e.Args[0].Kind == syntax.Field && p.mustBeStream(e.Args[0]) {
			p.mustName(e.Args[0])
		}
		p.addSpread(e.Args[0].Name, p.checked(e.Args[0], inItem), p.excluded(item, nil))
		return
	}
	for _, s := range p.sides {
		if len(e.Args) > 0 && p.sideNamed(e.Args[0]) != s {
			continue
		}
		excluded, whole := p.excluded(item, s), s.record()
		if whole.At = e.At; s.columns == nil || len(p.sides) > 1 {
			p.addSpread(s.alias, whole, excluded)
			continue
		}
		for _, name := range s.columns {
			p.addStarred(name, s.field(name, e.At), excluded)
		}
	}
	for i := 0; i < len(p.query.Unnests) && len(e.Args) == 0; i++ {
		for _, name := range []string{p.query.Unnests[i].Name, p.query.Unnests[i].Index} {
			if name != "" {
				p.addStarred(name, p.elements[name], p.excluded(item, nil))
			}
		}
	}
}

// addStarred adds a field that a * is known to stand for, unless the result has one of that name.
func (p *planner) addStarred(name string, e *syntax.Expr, excluded []string) {
	if !slices.Contains(excluded, name) && !slices.ContainsFunc(p.outputs, func(o output) bool { return o.name == name && !o.spread }) {
		p.outputs = append(p.outputs, output{name: name, expr: e, starred: true})
	}
}

func (p *planner) addSpread(name string, object *syntax.Expr, excluded []string) {
	if len(excluded) > 0 {
		object = syntax.NewCall("JSON_REMOVE", object)
		for _, field := range excluded {
			object.Args = append(object.Args, syntax.NewText(field))
		}
	}
	p.outputs = append(p.outputs, output{name: name, expr: object, spread: true})
}

// excluded returns the fields that an item leaves out of a side, or of anything else.
func (p *planner) excluded(item syntax.Item, s *side) (names []string) {
	for _, e := range item.Exclude {
		name := strings.Join(e.Path(), ".")
		if e.Kind == syntax.Member && p.sideNamed(e.Args[0]) != nil {
			if name = e.Name; p.sideNamed(e.Args[0]) != s {
				continue
			}
		} else if e.Kind != syntax.Field {
			syntax.Fail(e.At, "EXCLUDE takes the names of fields; for a nested one, write JSON_REMOVE(a, 'b') AS a")
		}
		if s != nil && len(p.sides) == 1 && p.elements[name] == nil {
			s.field(name, e.At)
		}
		names = append(names, name)
	}
	return names
}
