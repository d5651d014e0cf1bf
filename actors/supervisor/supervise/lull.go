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
	if in != nil && s.peers.Quorum(s.head().Keepers) && !s.rejectsFull() && !slices.ContainsFunc(s.view.Upstream(s.view.Stage(in.Stage)), s.heldUp) {
		s.send(s.view.Address(in), m)
	}
}

// heldUp reports whether a stage may have records that it cannot pass on. A peer of
// `place.each` that is away does not count, since it may be gone for good.
func (s *Supervisor) heldUp(stage *plan.Stage) bool {
	instances := s.view.Active(stage)
	return len(instances) == 0 || slices.ContainsFunc(instances, func(in *wire.Instance) bool {
		if stage.Each() && (!s.present(in) || s.view.StandsIn(in)) {
			return false
		}
		r := s.tally.report(in.Id)
		return !s.present(in) || !r.GetReady() || r.Failure != "" || r.Meter.GetThrottled() || r.Backlog.GetRecords() > 0 ||
			r.Health != nil && r.Health.State != wire.Health_STATE_OK
	})
}
