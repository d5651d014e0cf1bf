// The steps of a join, and how far down each condition can go.

package planner

import (
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

// defers reports whether a stage only looks up tables for a stream whose latest
// row a later stage holds. Every record has to get there, to displace the one
// before it, so such a stage may drop none.
func (st *stage) defers() bool { return st.feeds && !st.holds }

// A joining is a join as far as it has been planned.
type joining struct {
	*planner
	wanted exprs    // by what follows the join
	stages []*stage // that are yet to be planned
	placed []*side
	flow   *flow // of the placed sides, once there are several
	delay  int64
}

// join returns the flow of the joined rows. What it leaves in p.where has to
// be applied to those.
func (p *planner) join(wanted exprs) *flow {
	first, stages := p.order()
	identified := len(first.PrimaryKey) > 0
	for i, st := range stages {
		st.feeds = p.query.Within == nil && slices.ContainsFunc(stages[i+1:], (*stage).hasStream)
		st.holds = st.hasStream() || st.feeds && identified
		identified = identified || st.holds
	}
	j := &joining{planner: p, wanted: wanted, stages: stages, placed: []*side{first}}
	for len(j.stages) > 0 {
		j.stage(j.stages[0])
		j.stages = j.stages[1:]
	}
	return j.flow
}

// needs returns all that is still to be evaluated.
func (j *joining) needs() exprs {
	all := slices.Concat(j.wanted, j.where)
	for i, st := range j.stages {
		if i > 0 {
			all = append(all, st.key...)
		}
		for _, s := range st.members {
			all = append(all, s.on...)
		}
	}
	dropsLate := func(st *stage) bool { return j.query.Within != nil && st.hasStream() || st.members[0].asOf != nil }
	if j.env.KeepLate && slices.ContainsFunc(j.stages, dropsLate) {
		for _, s := range j.sides {
			if !s.Table {
				all = append(all, s.record())
			}
		}
	}
	return all
}

func (j *joining) hold(s *side) step.Hold {
	switch {
	case s.Table:
		return step.Table
	case j.query.Within != nil:
		return step.Recent
	case len(s.PrimaryKey) > 0:
		return step.ByID
	}
	return step.Latest
}

func (j *joining) stage(st *stage) {
	// A failed lookup becomes a row of nulls, which its equalities drop later.
	padded := st.defers() && len(st.key) > 0
	if padded {
		j.where = append(j.where, st.equalities...)
	}
	shuffle := step.Shuffle{Join: true, KeepNull: padded || !slices.ContainsFunc(st.members, func(s *side) bool { return !s.left })}
	join := &step.Join{Inputs: []step.Input{j.firstInput(st, shuffle)}, Changes: st.feeds && st.holds}
	for i, s := range st.members {
		in := j.input(st, s, j.hold(s), step.Shuffle{Join: true, Side: i + 1, KeepNull: j.full()})
		in.Left = s.left && (s.asOf == nil || !s.asOf.inner) || padded
		join.Inputs = append(join.Inputs, in)
	}

	f := newFlow("join", scope{})
	for _, in := range join.Inputs {
		f.From = append(f.From, in.From)
		f.scope.with(in.Fields...)
	}
	if asOf := st.members[0].asOf; asOf != nil {
		if f.Step.Sorted = new(step.Sorted); !asOf.strict {
			f.Step.Sorted.First = 1
		}
		if j.env.KeepLate {
			f.Step.Sorted.Late = f.bindAll(exprs{j.original(j.placed), j.original(st.members)})
		}
	}
	if join.Inputs[0].Hold == step.Recent {
		join.Inputs[0].Left = j.full()
		if join.Within, join.Delay = j.query.Within.Ms, j.delay; st.members[0].left {
			j.delay += join.Within
		}
		if j.env.KeepLate {
			join.Inputs[0].Late, join.Inputs[1].Late = f.bind(j.original(j.placed)), f.bind(j.original(st.members))
		}
	}
	var placed mask
	for i, s := range st.members {
		join.Inputs[i+1].On, s.on = f.bindAll(s.on), nil
	}
	j.placed = append(j.placed, st.members...)
	for _, s := range j.placed {
		placed |= s.bit
		join.Expires = join.Expires || st.holds && j.query.Within == nil && !s.Table && s.TTL > 0
	}
	if !st.defers() {
		f.Step.Where = f.bindAll(extract(&j.where, func(e *syntax.Expr) bool {
			return j.reads(e)&^placed == 0 && e.Find(isUserCall) == nil && e.Find(expr.Varies) == nil
		}))
	}
	f.Step.Join, f.Key, f.Single = join, step.KeyField, len(st.key) == 0
	j.flow = f
}

func (j *joining) firstInput(st *stage, shuffle step.Shuffle) step.Input {
	first, hold := j.placed[0], step.None
	if st.holds {
		hold = j.hold(first)
	}
	if j.flow == nil {
		first.key, shuffle.Cause = st.key, st.defers()
		return j.input(st, first, hold, shuffle)
	}
	if j.flow.Step.Join.Changes {
		hold = step.ByID
	}
	var names []string
	for _, s := range j.placed {
		names = append(names, s.alias)
	}
	in := step.Input{Name: "(" + strings.Join(names, ", ") + ")", Hold: hold, Key: texts(st.key)}
	shuffle.Key = j.flow.bindAll(st.key)
	in.From, in.Fields = j.send(j.flow, &shuffle, j.needs())
	return in
}

// input plans the steps between a stream and its stage.
func (j *joining) input(st *stage, s *side, hold step.Hold, shuffle step.Shuffle) step.Input {
	var own, calls, id exprs
	if (s.left || !st.defers()) && !j.full() {
		own = extract(j.pool(s), func(e *syntax.Expr) bool { return j.reads(e) == s.bit && e.Find(expr.Varies) == nil })
	}
	for _, condition := range s.on {
		for e := range condition.All() {
			if isUserCall(e) && j.reads(e)&^s.bit == 0 {
				calls = append(calls, e)
			}
		}
	}
	if hold == step.ByID {
		id = s.primaryKey()
	}
	in := step.Input{Name: s.alias, Hold: hold, Key: texts(s.key), Brief: s.brief && hold == step.Recent}
	if hold == step.Table {
		in.Table, in.Only = s.Name, texts(own)
	}
	f, needs := j.read(s), j.needs()
	if hold != step.Latest && hold != step.ByID || s.asOf != nil {
		f, own = j.filter(f, own, slices.Concat(s.key, needs)), nil
	}
	f = j.call(f, slices.Concat(s.key, own, calls), slices.Concat(s.key, own, id, needs))
	shuffle.Key, shuffle.ID, shuffle.Current = f.bindAll(s.key), f.bindAll(id), f.bindAll(own)

	shuffle.Cause = shuffle.Cause || hold == step.Latest && s.unnests != nil
	if hold == step.Latest || hold == step.ByID || shuffle.Cause {
		in.TTL = s.TTL.Milliseconds()
	}
	in.From, in.Fields = j.send(f, &shuffle, needs)
	if hold == step.ByID && !settles(id, s.key) {
		move := newFlow(s.alias+"-move", nil, in.From)
		move.Step.Move, move.Key = &step.Move{Side: shuffle.Side, TTL: in.TTL}, step.IDField
		in.From = j.add(move.Part)
	}
	return in
}

func (s *side) primaryKey() (all exprs) {
	for _, path := range s.PrimaryKey {
		names := strings.Split(path, ".")
		e := &syntax.Expr{Kind: syntax.Field, Name: names[0], Stream: s.tag}
		for _, name := range names[1:] {
			e = &syntax.Expr{Kind: syntax.Member, Name: name, Args: exprs{e}}
		}
		all = append(all, e)
	}
	return all
}

// settles reports whether rows with one primary key always have one join key.
func settles(id, key exprs) bool {
	parts := texts(id)
	return !slices.ContainsFunc(key, func(e *syntax.Expr) bool { return !slices.Contains(parts, e.String()) })
}
