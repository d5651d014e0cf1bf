// Which streams are joined in which step, and on what.

package planner

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

// A stage is one step of a join. Its first input is the stage before it, or the
// first side.
type stage struct {
	key        exprs      // of its first input
	alike      [][]string // for each part of key, the text of all that is known to equal it
	members    []*side    // its other inputs
	equalities exprs      // that its key stands for, from WHEN

	feeds bool // a later stage holds its rows as current
	holds bool // it holds rows of its first input
}

func (st *stage) hasStream() bool {
	return slices.ContainsFunc(st.members, func(s *side) bool { return !s.Table && s.asOf == nil })
}

// An equality can be a part of a join key.
type equality struct {
	whole, earlier, own *syntax.Expr
}

// pool returns the conditions that decide what s matches.
func (p *planner) pool(s *side) *exprs {
	if s.left {
		return &s.on
	}
	return &p.where
}

// equalities returns the conditions that equate something of s alone with
// something of the sides that are placed.
func (p *planner) equalities(s *side, placed mask) (found []equality) {
	var seen set
	for _, e := range *p.pool(s) {
		if !e.Is("=") || e.Find(expr.Varies) != nil {
			continue
		}
		for i, own := range e.Args {
			earlier := e.Args[1-i]
			reads := p.reads(earlier)
			callable := placed&(placed-1) == 0 || earlier.Find(isUserCall) == nil // no script stands between two stages
			if p.reads(own) == s.bit && reads != 0 && reads&^placed == 0 && callable && !seen.has[own.String()] {
				seen.add(own)
				found = append(found, equality{e, earlier, own})
			}
		}
	}
	return found
}

// order returns the first side, which is never a table, and the stages.
func (p *planner) order() (first *side, stages []*stage) {
	i := slices.IndexFunc(p.sides, func(s *side) bool { return !s.Table && !s.left })
	if i < 0 {
		if n := slices.IndexFunc(p.sides, func(s *side) bool { return !s.Table }); n >= 0 {
			syntax.Fail(p.query.Sources[n].At, "%s is a table and triggers nothing, so its rows without a match would never appear; "+
				"write JOIN, or put %s on the left, or make that a table too", p.sides[0].alias, p.sides[n].alias)
		}
		i = 0 // of nothing but tables, the first is read as a stream
		p.sides[0].Table, p.sides[0].PrimaryKey, p.sides[0].TTL = false, nil, 0
	}
	first = p.sides[i]
	for placed := first.bit; placed != 1<<len(p.sides)-1; {
		s := p.next(placed)
		equalities := p.equalities(s, placed)
		if len(stages) == 0 || !p.admit(stages[len(stages)-1], s, equalities) {
			st := &stage{}
			for _, eq := range equalities {
				st.key, st.alike = append(st.key, eq.earlier), append(st.alike, []string{eq.earlier.String()})
			}
			p.enter(st, s, equalities)
			stages = append(stages, st)
		}
		placed |= s.bit
	}
	return first, stages
}

// next returns the side to join next: the first that has an equality to join
// on, or else the first that can be joined at all.
func (p *planner) next(placed mask) (next *side) {
	// WITHIN is a condition on all the streams before, so a LEFT JOIN keeps its place.
	fixed := p.query.Within != nil && slices.ContainsFunc(p.sides, func(s *side) bool { return s.left && !s.Table })
	for _, s := range p.sides {
		waits := slices.ContainsFunc(s.on, func(e *syntax.Expr) bool { return p.reads(e)&^(placed|s.bit) != 0 })
		if placed&s.bit != 0 || waits {
			continue
		}
		if fixed || len(p.equalities(s, placed)) > 0 {
			return s
		} else if next == nil {
			next = s
		}
	}
	return next
}

// admit enters s into a stage if it is joined on the same key.
func (p *planner) admit(st *stage, s *side, equalities []equality) bool {
	if len(equalities) != len(st.key) || s.asOf != nil || st.members[0].asOf != nil || p.query.Within != nil && (!s.Table || st.hasStream()) {
		return false
	}
	var ordered []equality
	for _, alike := range st.alike {
		i := slices.IndexFunc(equalities, func(eq equality) bool {
			return slices.Contains(alike, eq.earlier.String()) && !slices.Contains(ordered, eq)
		})
		if i < 0 {
			return false
		}
		ordered = append(ordered, equalities[i])
	}
	p.enter(st, s, ordered)
	return true
}

// enter makes s a member of a stage, with an equality for each part of its key.
func (p *planner) enter(st *stage, s *side, equalities []equality) {
	st.members = append(st.members, s)
	for i, eq := range equalities {
		s.key = append(s.key, eq.own)
		if !p.full() { // where both sides keep their null keys, only the condition parts them
			extract(p.pool(s), func(e *syntax.Expr) bool { return e == eq.whole })
		}
		if !s.left { // where it is null, it does not equal the key
			st.alike[i], st.equalities = append(st.alike[i], eq.own.String()), append(st.equalities, eq.whole)
		}
	}
}
