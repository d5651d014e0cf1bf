package supervise

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

const maxDecisions = 100

func (s *Supervisor) situation(p *wire.Plan) scheduler.Situation {
	return scheduler.Situation{Now: s.now, Graph: s.view.Graph, Plan: p, Peers: s.capable()}
}

// adapts reports whether the topology runs steadily enough for its figures to mean something.
func (s *Supervisor) adapts() bool {
	head := s.head()
	return head.State == wire.State_STATE_RUNNING && head.Update == nil && s.ending == nil &&
		s.blocked == "" && len(s.choices) == 0 && s.peers.Quorum(head.Keepers)
}

// adapt lets the controller clone, retire and move. replan then carries that out.
func (s *Supervisor) adapt() {
	if s.adapts() {
		s.record(s.controller.Adapt(s.situation(s.head().Plan)))
	}
}

// record keeps decisions for `explain`, and tells the mesh of all but the first.
func (s *Supervisor) record(decisions []*wire.Decision) {
	for _, d := range decisions {
		if d.Kind != "place" {
			s.event(d.Kind, "", "%s %s: %s", d.Operator, d.Action, d.Cause)
		}
	}
	s.decisions = append(s.decisions, decisions...)
	s.decisions = slices.Delete(s.decisions, 0, max(len(s.decisions)-maxDecisions, 0))
}
