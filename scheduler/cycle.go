package scheduler

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/internal/optimize"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// A cycle is the working state of one decision: the snapshot's measurements, which it only
// reads, and its own copy of the memory, which becomes the next.
type cycle struct {
	Measurements
	Memory

	// Caches for the current pass.
	ranked []rank.Candidate
	judged map[*plan.Stage][]*rank.Candidate
}

func newCycle(s Snapshot) *cycle { return &cycle{Measurements: s.Measured, Memory: s.Memory.clone()} }

// follow begins a pass over the stages. It brings the memory in line with a situation, and
// returns that situation with only the peers that are worth judging.
func (c *cycle) follow(s Situation) Situation {
	if c.graph != s.Graph {
		c.followGraph(s)
	}
	if voters := len(slices.DeleteFunc(slices.Clone(s.Keepers), func(k *wire.Keeper) bool { return !k.Voter })); voters > c.voters {
		c.voters, c.search.FirstNetworkDelay = voters, nil // commits take longer from now on, wherever the operators are
	}
	s.Peers, c.ranked, c.judged = c.narrow(s), nil, map[*plan.Stage][]*rank.Candidate{}
	c.loads = c.loads.Follow(s.Now, s.Peers, c.outsideLoad)
	return s
}

// outsideLoad prefers what a daemon that has a subscription says, since the directory
// hears little from other clusters.
func (c *cycle) outsideLoad(p *wire.Peer) float64 {
	if m := c.view.Metrics(p.Id); m != nil && (c.subscriptions.Has(p.Id) || c.subscriptions.Has(c.view.HomeOf(p.Id))) {
		return m.Load
	}
	return p.Metrics.GetLoad()
}

func (c *cycle) reading(s Situation) load.Reading {
	return load.Reading{Now: s.Now, Graph: s.Graph, Plan: s.Plan, Gauges: c.gauges}
}

// workload says how a stage is doing, and remembers the yields that this shows.
func (c *cycle) workload(s Situation, stage *plan.Stage, all []*rank.Candidate) load.Workload {
	m := c.stage(s, stage)
	w := c.reading(s).Workload(stage, all, m.yields)
	m.yields = w.Yields
	return w
}

// env returns what the optimizer needs of this pass.
func (c *cycle) env(s Situation) *optimize.Env {
	return &optimize.Env{
		Current: optimize.Moment(s), View: c.view, Loads: c.loads, Zone: c.zone, Formula: c.formula,
		Judge:         func(stage *plan.Stage) []*rank.Candidate { return c.judge(s, stage) },
		Yields:        func(stage *plan.Stage) map[string]load.Yield { return c.stage(s, stage).yields },
		Subscriptions: &c.subscriptions, State: &c.search,
	}
}

// model describes the topology with its stages on some peers, and remembers their profiles.
func (c *cycle) model(s Situation, on func(*plan.Stage) []string, movable func(stage *plan.Stage, peer string) bool) *optimize.Model {
	workloads, profiles := map[*plan.Stage]load.Workload{}, map[*plan.Stage]load.Profile{}
	for _, stage := range s.Graph.Stages {
		m, w := c.stage(s, stage), c.workload(s, stage, c.judge(s, stage))
		m.profile = c.reading(s).Profile(w, m.profile)
		workloads[stage], profiles[stage] = w, m.profile
	}
	priority, _ := c.priority(s)
	return optimize.NewModel(c.env(s), optimize.Spec{
		Priority: priority, Relays: c.relays, Workloads: workloads, Demands: load.Demands(s.Graph, profiles), On: on, Movable: movable,
	})
}

// modelNow describes the topology as it is to run.
func (c *cycle) modelNow(s Situation) *optimize.Model {
	return c.model(s, func(stage *plan.Stage) []string { return c.stage(s, stage).peers }, func(stage *plan.Stage, _ string) bool {
		return stage.Kind != plan.Source && stage.Kind != plan.Sink && s.Plan.GetChoices()[stage.Name].GetPeer() == ""
	})
}
