// UNNEST. An element belongs to the stream that has its array, and is a field that the
// step behind that stream fills. So it can be joined on and grouped by, like any other.

package planner

import (
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

type unnest struct {
	array, element, index *syntax.Expr // index may be nil
	left                  bool
}

func (p *planner) addUnnest(u syntax.Unnest) {
	array := p.checked(u.Array, clause{name: "UNNEST", joins: true})
	s := p.reader(array)
	switch {
	case array.Find(isUserCall) != nil || s == nil && p.reads(array) != 0:
		syntax.Fail(array.At, "UNNEST takes an array from one stream, with no user-defined function; compute this one in a subquery")
	case u.Left && u.On != nil && u.On.String() != "TRUE":
		syntax.Fail(u.On.At, "LEFT JOIN UNNEST takes only ON TRUE; put the condition in WHEN")
	case s == nil:
		s = p.sides[0]
	}
	if p.elements == nil {
		p.elements = map[string]*syntax.Expr{}
	}
	define := func(name string) *syntax.Expr {
		if p.elements[name] != nil || p.anySide(func(s *side) bool { return s.alias == name }) {
			syntax.Fail(array.At, "two things in FROM are called %q; give this one another name with AS", name)
		}
		e := &syntax.Expr{Kind: syntax.Field, Name: "$" + name, Stream: s.tag, At: array.At}
		p.elements[name], p.elements[u.Alias+"."+name] = e, e
		return e
	}
	made := unnest{array: array, element: define(u.Name), left: u.Left}
	if u.Index != "" {
		made.index = define(u.Index)
	}
	if s.left && !u.Left { // a row without a match has no elements
		if made.index == nil {
			made.index = define(u.Name + " number")
		}
		p.where = append(p.where, operator(">", made.index, number(0)))
	}
	if s.unnests = append(s.unnests, made); !u.Left {
		p.where = append(p.where, p.conditions(u.On, clause{name: "ON"})...)
	}
}

// element returns what UNNEST has given the name e, or nil.
func (p *planner) element(e *syntax.Expr) *syntax.Expr {
	if p.elements == nil || p.elements[strings.Join(e.Path(), ".")] == nil {
		return nil
	}
	found := *p.elements[strings.Join(e.Path(), ".")]
	found.At = e.At
	return &found
}

// unnestItem resolves an UNNEST that stands after STREAM, which is short for one in FROM.
func (p *planner) unnestItem(e *syntax.Expr, c clause) *syntax.Expr {
	if len(e.Args) != 1 {
		syntax.Fail(e.At, "UNNEST takes 1 argument, an array")
	}
	name := syntax.NewCall("UNNEST", e.Args...).Words()
	if p.elements[name] == nil {
		again := slices.ContainsFunc(p.outputs, func(o output) bool {
			return o.expr.Find(func(e *syntax.Expr) bool { return strings.HasPrefix(e.Name, "$UNNEST(") }) != nil
		})
		if !c.unnests || again || p.groupsItself() {
			syntax.Fail(e.At, "this UNNEST must stand in FROM, as in FROM orders, UNNEST(items) AS item")
		}
		p.addUnnest(syntax.Unnest{Array: e.Args[0], Name: name})
	}
	return p.element(&syntax.Expr{Kind: syntax.Field, Name: name, At: e.At})
}
