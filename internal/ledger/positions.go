package ledger

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// positions lists where the consumers of a lane stand. A lane that nothing reads
// stands at its end.
func (l *Ledger) positions(origin *plan.Stage, lane string) []*wire.Position {
	if u := l.units[lane]; len(origin.Hops) == 0 {
		return []*wire.Position{{Epoch: u.Epoch, Offset: u.Next, Ended: u.Ended}}
	}
	return l.positionsOf(consumers(origin), lane)
}

func (l *Ledger) positionsOf(stages []*plan.Stage, lane string) (positions []*wire.Position) {
	for _, s := range stages {
		for _, name := range s.Units() {
			positions = append(positions, l.units[name].Inputs[lane])
		}
	}
	return positions
}

func least(ps []*wire.Position) *wire.Position { return slices.MinFunc(ps, (*wire.Position).Compare) }
func greatest(ps []*wire.Position) *wire.Position {
	return slices.MaxFunc(ps, (*wire.Position).Compare)
}

// joinAt returns where n, a consumer of next, joins a lane that it has not read
// before: where those stand whose place it takes, or else where the slowest does.
func (l *Ledger) joinAt(origin *plan.Stage, lane string, n *plan.Stage, next *plan.Graph) *wire.Position {
	if before := l.predecessors(origin, n, next); len(before) > 0 {
		return least(l.positionsOf(before, lane))
	}
	return least(l.positions(origin, lane))
}

// predecessors lists the consumers of origin whose records went where those of
// n, a stage of next, will go: to a consumer that both versions have.
func (l *Ledger) predecessors(origin, n *plan.Stage, next *plan.Graph) []*plan.Stage {
	if !n.Consumer() {
		return nil
	}
	kept := func(s *plan.Stage) bool {
		old := l.place.Stage(s.Name)
		return old != nil && carries(old, next)
	}
	targets := destinations(n, kept)
	return slices.DeleteFunc(consumers(origin), func(s *plan.Stage) bool {
		return !slices.ContainsFunc(destinations(s, kept), func(name string) bool { return slices.Contains(targets, name) })
	})
}

// destinations names the first kept consumers on each way from s, itself included.
func destinations(s *plan.Stage, kept func(*plan.Stage) bool) (names []string) {
	for i, found := 0, []*plan.Stage{s}; i < len(found); i++ {
		if kept(found[i]) {
			names = append(names, found[i].Name)
			continue
		}
		for _, next := range consumers(found[i]) {
			if !slices.Contains(found, next) {
				found = append(found, next)
			}
		}
	}
	return names
}

// consumers lists the stages that read an origin's lanes.
func consumers(origin *plan.Stage) (stages []*plan.Stage) {
	for _, hop := range origin.Hops {
		if hop.Stage.Consumer() && !slices.Contains(stages, hop.Stage) {
			stages = append(stages, hop.Stage)
		}
	}
	return stages
}

// inputs names the lanes that s reads.
func inputs(s *plan.Stage) []string {
	var lanes []string
	for _, feed := range s.Feeds {
		lanes = append(lanes, feed.Origin.Units()...)
	}
	return lanes
}

func setInput(u *wire.Unit, lane string, at *wire.Position) {
	if at == nil {
		return
	}
	if u.Inputs == nil {
		u.Inputs = map[string]*wire.Position{}
	}
	u.Inputs[lane] = at
}
