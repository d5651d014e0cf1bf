// The kinds of join that go by event time: a range, windows that are equal, FULL and ASOF.

package planner

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

// An asOf says how a side of an ASOF JOIN is met.
type asOf struct {
	strict bool // by later rows only, and not by those of its own time
	inner  bool
}

// A lead says that one side's record is at most so much later than another's.
type lead struct {
	of, over *side
	most     int64
}

func (p *planner) full() bool { return len(p.sides) == 2 && p.query.Sources[1].Full }

// resolveJoin decides which rows of each side a join holds.
func (p *planner) resolveJoin() {
	q := p.query
	if len(p.sides) == 1 {
		if q.Within != nil {
			syntax.Fail(q.Within.At, "WITHIN is for a join of two or more streams; to aggregate by time, use WINDOW")
		}
		return
	}
	p.awaitFinals()
	if slices.ContainsFunc(q.Sources, func(s syntax.Source) bool { return s.AsOf }) {
		p.resolveAsOf()
		return
	}
	p.inferWithin()
	for i, source := range q.Sources {
		switch s := p.sides[i]; {
		case source.Full && (len(p.sides) > 2 || q.Within == nil || p.anySide(func(s *side) bool { return s.Table })):
			syntax.Fail(source.At, "a FULL JOIN is of two streams with WITHIN, a range of time or equal windows, so that it can tell when a row has no match")
		case s.unnests != nil && s.PrimaryKey != nil && q.Within == nil && !s.Table:
			syntax.Fail(s.unnests[0].array.At, "the elements of %s would share its `primary_key`; join first, in a subquery, and UNNEST that", s.alias)
		}
	}
}

// awaitFinals makes a table of each side whose rows come when its input ends. Any other
// side that comes from that input is held back until then, or it would hold the input up.
func (p *planner) awaitFinals() {
	var awaited []string
	for i, s := range p.sides {
		if s.final && s.Live {
			syntax.Fail(p.query.Sources[i].At, "%s has no rows until its input ends, which it may never; give it a WINDOW", s.alias)
		} else if s.final {
			s.Table, awaited = true, slices.Concat(awaited, s.streams)
		}
	}
	for _, s := range p.sides {
		if !s.final && !s.Table && slices.ContainsFunc(s.streams, func(name string) bool { return slices.Contains(awaited, name) }) {
			whole := &side{relation: s.relation, alias: s.alias}
			f := p.sortAll(p.read(whole), nil, exprs{whole.record()})
			f.Step.Select = append(f.Step.Select, f.spread(whole.record()))
			s.from, s.derived, s.final, s.times = []string{p.add(f.Part)}, true, true, nil
		}
	}
}

// leads returns what a condition says of the event times of two sides.
func (p *planner) leads(e *syntax.Expr) (found []lead) {
	atMost := func(x, y *syntax.Expr) {
		a, low, okA := p.sideTiming(x)
		b, high, okB := p.sideTiming(y)
		switch {
		case !okA || !okB || a == b:
		case low.bound != "" && low.bound == high.bound:
			found = append(found, lead{a, b, 0})
		case !e.Is("=") || low.bound != "" || high.bound != "": // other equal times are a key of the latest rows
			found = append(found, lead{a, b, high.high - low.low})
		}
	}
	if e.Is("<") || e.Is("<=") || e.Is("=") {
		atMost(e.Args[0], e.Args[1])
	}
	if e.Is(">") || e.Is(">=") || e.Is("=") || e.Is("BETWEEN") {
		atMost(e.Args[1], e.Args[0])
	}
	if e.Is("BETWEEN") {
		atMost(e.Args[0], e.Args[2])
	}
	return found
}

// inferWithin gives the query the WITHIN that its conditions imply, if they do. They still
// apply, so it only decides how long rows are held.
func (p *planner) inferWithin() {
	streams := slices.DeleteFunc(slices.Clone(p.sides), func(s *side) bool { return s.Table })
	most := p.shortestLeads()
	var within int64
	for _, a := range streams {
		for _, b := range streams {
			if n, ok := most[[2]*side{a, b}]; a != b && (!ok || n > timestamp.MaxSpan) {
				within = timestamp.MaxSpan + 1
			} else if a != b {
				within = max(within, n)
			}
		}
	}
	current := p.anySide(func(s *side) bool { return !s.Table && (s.PrimaryKey != nil || s.TTL > 0) })
	if p.query.Within == nil && len(streams) > 1 && within <= timestamp.MaxSpan && !current {
		p.query.Within = &syntax.Span{Ms: within}
	}
	for i := 0; i < 2 && len(streams) == 2 && !p.anySide(func(s *side) bool { return s.left }); i++ {
		n, ok := most[[2]*side{streams[1-i], streams[i]}]
		streams[i].brief = ok && n <= 0
	}
}

// shortestLeads returns by how much each side's record may be later than each other's, where that is bounded.
func (p *planner) shortestLeads() map[[2]*side]int64 {
	most := map[[2]*side]int64{}
	note := func(a, b *side, n int64) {
		if old, ok := most[[2]*side{a, b}]; !ok || n < old {
			most[[2]*side{a, b}] = n
		}
	}
	for _, s := range p.sides {
		for _, e := range *p.pool(s) {
			for _, l := range p.leads(e) {
				if l.of == s || l.over == s { // the ON of a LEFT JOIN says nothing of the others
					note(l.of, l.over, l.most)
				}
			}
		}
	}
	for _, via := range p.sides {
		for _, a := range p.sides {
			for _, b := range p.sides {
				first, okA := most[[2]*side{a, via}]
				if second, okB := most[[2]*side{via, b}]; okA && okB && a != b && !via.left {
					note(a, b, first+second)
				}
			}
		}
	}
	return most
}

func (p *planner) resolveAsOf() {
	first := p.sides[0]
	for i, source := range p.query.Sources {
		s := p.sides[i]
		switch timed := i == 0 || source.AsOf; {
		case p.query.Within != nil || source.Full || !timed && !s.Table:
			syntax.Fail(source.At, "beside an ASOF JOIN there may be only tables and other ASOF JOINs, and no WITHIN; "+
				"join the rest in a subquery, and limit a match's age with `ttl:`")
		case timed && s.final:
			syntax.Fail(source.At, noEventTime, s.alias)
		case timed:
			s.Table, s.PrimaryKey = false, nil
		}
		if source.AsOf {
			s.asOf = &asOf{inner: !source.Left}
			extract(&s.on, func(e *syntax.Expr) bool { return p.ordersAsOf(e, first, s) })
			keys := p.equalities(s, s.bit-1)
			for _, e := range s.on {
				ofKey := func(eq equality) bool { return e.Is("=") && slices.Contains(texts(e.Args), eq.own.String()) }
				if p.reads(e)&^s.bit != 0 && !slices.ContainsFunc(keys, ofKey) {
					syntax.Fail(e.At, "the ON of an ASOF JOIN has equalities, and may say that the event time of %s is >= or > that of %s; "+
						"name those fields with `time:`, and put any other condition in WHEN", first.alias, s.alias)
				}
			}
		}
	}
}

const noEventTime = "the rows of %s come when its input ends, and so have no event time; give it a WINDOW in place of that"

// ordersAsOf reports whether a condition says that s is not later than the first side.
func (p *planner) ordersAsOf(e *syntax.Expr, first, s *side) bool {
	if !e.Is(">=") && !e.Is(">") && !e.Is("<=") && !e.Is("<") {
		return false
	}
	later, earlier := e.Args[0], e.Args[1]
	if e.Name[0] == '<' {
		later, earlier = earlier, later
	}
	a, x, okA := p.sideTiming(later)
	b, y, okB := p.sideTiming(earlier)
	ahead := x.low - y.low + int64(len(e.Name)) - 2
	if !okA || !okB || a != first || b != s || x.low != x.high || y.low != y.high || ahead < -1 || ahead > 0 {
		return false
	}
	s.asOf.strict = s.asOf.strict || ahead < 0
	return true
}
