package scheduler

import (
	"cmp"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
)

// A Situation is a topology and its mesh at one moment.
type Situation struct {
	Now   time.Time
	Graph *plan.Graph
	Plan  *wire.Plan // may be nil
	Peers wire.Peers

	// Without a Self, the controller knows nothing of the network.
	Self    string // the supervisor's daemon, which takes the commits
	Keepers []*wire.Keeper
}

// A Snapshot is all that a decision rests on. Controller.Snapshot makes one.
type Snapshot struct {
	Situation
	Measured Measurements
	Memory   Memory

	// Steady says that the topology runs steadily enough for its measurements to mean something.
	// Without it, stages get peers and keep to their constraints, but nothing adapts.
	Steady bool
	// Surviving is the Plan without the instances that are lost, and with the choices that a user
	// has asked for since. Nil stands for the Plan itself.
	Surviving *wire.Plan
}

// Changes are what a decision asks of its caller.
type Changes struct {
	// Stages says where each stage should run, by name. It is nil while a topology's first
	// mapping waits for link reports.
	Stages map[string]load.Assignment
	// Relays are those that the plan should have.
	Relays []*wire.Relay
	// Subscriptions are to be sent now, each to the coordinator actor of the daemon that is its key.
	Subscriptions map[string]*wire.LinkSubscription
	// Memory is for the next snapshot.
	Memory Memory
}

// Decide says where a topology's stages should run, and gives the reason for each change. It leaves the
// snapshot as it is, so the same snapshot gives the same result. It may be called at any time.
func Decide(snapshot Snapshot) (changes Changes, reasons []*wire.Decision) {
	c, s := newCycle(snapshot), snapshot.Situation
	if snapshot.Steady {
		reasons = c.adapt(c.follow(s))
	}
	s.Plan = cmp.Or(snapshot.Surviving, s.Plan)
	stages, placed := c.place(c.follow(s))
	due := c.subscriptions.Due(s.Now, s.Graph.Topology.Name, c.view, c.search.Reservations)
	return Changes{Stages: stages, Relays: c.relays, Subscriptions: due, Memory: c.Memory}, append(reasons, placed...)
}
