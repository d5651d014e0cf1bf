package supervise

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// answerLull confirms to a clock stage that its inputs are silent because there are no records. Without
// an answer it assumes that they are held up, and does not advance their event time.
func (s *Supervisor) answerLull(peer string, m *wire.Lull) {
	in := s.view.Named(m.Instance, peer)
	if in == nil || !s.peers.Quorum(s.head().Keepers) || s.rejectsFull() {
		return
	}
	clock := s.view.Stage(in.Stage)
	if !slices.ContainsFunc(s.view.Upstream(clock), func(stage *plan.Stage) bool { return s.heldUp(stage, clock) }) {
		s.send(s.view.Address(in), m)
	}
}

// awaitsAbsent reports whether a clock stage waits for a member that has run a source of `place.each`, and
// is away. Its records would be late when it returns. With `idle`, the user has said how long to wait.
func (sh *shared) awaitsAbsent(clock, source *plan.Stage) bool {
	if t := clock.Op.Time; clock.Kind != plan.Clock || !clock.Timed || t == nil || t.Field == "" || t.Idle > 0 || !source.Each() {
		return false
	}
	for unit, peer := range sh.head().Plan.GetPins() {
		if lane, _ := sh.view.Lane(unit); lane.Origin == source {
			if owner := sh.peers.Find(peer); owner != nil && !owner.Alive {
				return true
			}
		}
	}
	return false
}

// heldUp reports whether a stage may have records that it cannot pass on to a clock stage.
func (s *Supervisor) heldUp(stage, clock *plan.Stage) bool {
	instances := s.view.Active(stage)
	if len(instances) == 0 || s.awaitsAbsent(clock, stage) {
		return true
	}
	if stage.Each() { // whose peers count only while they run it, unless they are awaited
		instances = slices.DeleteFunc(slices.Clone(instances), func(in *wire.Instance) bool { return !s.present(in) || s.view.StandsIn(in) })
	}
	return slices.ContainsFunc(instances, func(in *wire.Instance) bool {
		r := s.tally.report(in.Id)
		return !s.present(in) || !r.GetReady() || r.Failure != "" || r.Meter.GetThrottled() || r.Backlog.GetRecords() > 0 ||
			r.Health != nil && r.Health.State != wire.Health_STATE_OK
	})
}
