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

// scheduling is the supervisor's side of package scheduler: it takes snapshots, has them
// decided, and keeps the reasons.
type scheduling struct {
	*shared
	controller scheduler.Controller
	decisions  []*wire.Decision // the latest
	unstored   time.Time        // since when the plan has had an old priority
}

func (sc *scheduling) situation() scheduler.Situation {
	return scheduler.Situation{Now: sc.now, Graph: sc.view.Graph, Plan: sc.head().Plan, Peers: sc.peers, Self: sc.self, Keepers: sc.head().Keepers}
}

func (sc *scheduling) snapshot() scheduler.Snapshot { return sc.controller.Snapshot(sc.situation()) }

// schedule has the scheduler decide where the stages of a surviving plan should run, and
// publishes its reasons. If steady, it may also clone, retire and move them.
func (sc *scheduling) schedule(surviving *wire.Plan, steady bool) scheduler.Changes {
	snapshot := sc.snapshot()
	snapshot.Surviving, snapshot.Steady = surviving, steady
	changes, reasons := scheduler.Decide(snapshot)
	sc.controller.Remember(changes.Memory)
	sc.controller.ForgetLost(surviving)
	sc.record(reasons)
	return changes
}

// subscribeToLinks sends the scheduler's link subscriptions, which carry its reservations.
func (sc *scheduling) subscribeToLinks(due map[string]*wire.LinkSubscription) {
	for _, peer := range slices.Sorted(maps.Keys(due)) {
		sc.send(wire.Address{Peer: peer, Actor: wire.CoordinatorActor}, due[peer])
	}
}

// followPriority takes a new number from the operator that the priority follows.
func (sc *scheduling) followPriority(r, last *wire.Report) {
	latest, before := r.GetMeter().GetLatest(), last.GetMeter()
	if in := sc.view.Instance(r.Instance); in != nil && sc.view.Topology.Priority.Follows(in.Stage) && r.Meter != nil && r.Meter.Latest != nil &&
		(before == nil || before.Latest == nil || *before.Latest != latest) {
		sc.controller.Emitted(latest)
	}
}

// storePriority puts that number in a plan now and then, for the next supervisor.
func (sc *scheduling) storePriority(next *wire.Plan) {
	latest := sc.controller.Latest()
	if latest == nil || next.Priority != nil && *next.Priority == *latest {
		sc.unstored = time.Time{}
		return
	}
	if sc.unstored = cmp.Or(sc.unstored, sc.now); next.Priority == nil || sc.now.Sub(sc.unstored) >= storePriorityAfter {
		next.Priority = latest
	}
}

// record keeps decisions for `explain`, and tells the mesh of all but the first.
func (sc *scheduling) record(decisions []*wire.Decision) {
	for _, d := range decisions {
		if d.Kind != "place" {
			sc.event(d.Kind, "", "%s %s: %s", d.Operator, d.Action, d.Cause)
		}
	}
	sc.decisions = append(sc.decisions, decisions...)
	sc.decisions = slices.Delete(sc.decisions, 0, max(len(sc.decisions)-maxDecisions, 0))
}
