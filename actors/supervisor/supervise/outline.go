package supervise

import (
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// outline adds to op what a picture of the graph needs. Only origins have queues,
// and an operator answers for the helpers behind it.
func (s *Supervisor) outline(op *wire.StatusOperator, stage *plan.Stage) {
	op.Kind, op.From = stage.Op.Kind(), stage.Op.Inputs()
	for _, origin := range s.view.Stages {
		if origin.Op != stage.Op || !origin.Origin() {
			continue
		}
		for _, in := range s.view.Active(origin) {
			m := s.tally.report(in.Id).GetMeter()
			op.Queued += m.GetProduced() - min(m.GetDelivered(), m.GetProduced())
			op.Throttled = op.Throttled || m.GetThrottled()
		}
	}
}
