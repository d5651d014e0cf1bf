package supervise

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

const (
	maxDecisions       = 100
	storePriorityAfter = 5 * time.Second
)

func (s *Supervisor) situation() scheduler.Situation {
	return scheduler.Situation{Now: s.now, Graph: s.view.Graph, Plan: s.head().Plan, Peers: s.peers, Self: s.self, Keepers: s.head().Keepers}
}

// adapts reports whether the topology runs steadily enough for its figures to mean something.
func (s *Supervisor) adapts() bool {
	head := s.head()
	return head.State == wire.State_STATE_RUNNING && head.Update == nil && !head.Halt.Pauses() && s.ending == nil &&
		s.blocked == "" && len(s.choices) == 0 && s.peers.Quorum(head.Keepers)
}

func (s *Supervisor) snapshot() scheduler.Snapshot { return s.controller.Snapshot(s.situation()) }

// schedule has the scheduler decide where the stages of a surviving plan should run, and
// publishes its reasons. If steady, it may also clone, retire and move them.
func (s *Supervisor) schedule(surviving *wire.Plan, steady bool) scheduler.Changes {
	snapshot := s.snapshot()
	snapshot.Surviving, snapshot.Steady = surviving, steady
	changes, reasons := scheduler.Decide(snapshot)
	s.controller.Remember(changes.Memory)
	s.record(reasons)
	return changes
}

// subscribeToLinks sends the scheduler's link subscriptions, which carry its reservations.
func (s *Supervisor) subscribeToLinks(due map[string]*wire.LinkSubscription) {
	for _, peer := range slices.Sorted(maps.Keys(due)) {
		s.send(wire.Address{Peer: peer, Actor: wire.CoordinatorActor}, due[peer])
	}
}

// followPriority takes a new number from the operator that the priority follows.
func (s *Supervisor) followPriority(r, last *wire.Report) {
	latest, before := r.GetMeter().GetLatest(), last.GetMeter()
	if in := s.view.Instance(r.Instance); in != nil && s.view.Topology.Priority.Follows(in.Stage) && r.Meter != nil && r.Meter.Latest != nil &&
		(before == nil || before.Latest == nil || *before.Latest != latest) {
		s.controller.Emitted(latest)
	}
}

// storePriority puts that number in a plan now and then, for the next supervisor.
func (s *Supervisor) storePriority(next *wire.Plan) {
	latest := s.controller.Latest()
	if latest == nil || next.Priority != nil && *next.Priority == *latest {
		s.unstored = time.Time{}
		return
	}
	if s.unstored = cmp.Or(s.unstored, s.now); next.Priority == nil || s.now.Sub(s.unstored) >= storePriorityAfter {
		next.Priority = latest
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
