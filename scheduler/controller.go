package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// A Controller places one topology. All that it holds is soft: one that starts
// anew takes the plan as it finds it. The zero Controller is ready for use.
type Controller struct {
	graph  *plan.Graph
	stages map[string]*stageMemory
	relays []*wire.Relay

	gauges load.Gauges
	loads  load.Outside
	meshState
	priorityInputs
	utilityScale

	pacing
	initial *descent // for stages that need a peer
	optimizer
}

// A meshState is what a controller knows of the mesh, and has told it.
type meshState struct {
	samples       samples
	judged        map[*plan.Stage][]*rank.Candidate // in the situation that was last followed
	subscriptions network.Subscriptions
	reports       network.Reports
	view          *network.View // nil when out of date
	reservations  []*wire.Reservation
}

// A stageMemory is what a controller knows of one stage.
type stageMemory struct {
	peers   []string  // that it should have
	changed time.Time // when its instances last differed from those

	profile    load.Profile
	yields     map[string]load.Yield // by peer
	exclusions map[string]exclusion  // by peer

	busy, behind, idle, outranked streak
	work, peak                    float64   // in records a second; the peak is that since it has been idle
	worked                        time.Time // when work was last updated
	handled                       uint64    // when it became busy
	bottleneck                    string    // why nothing can be done about it, if it is one
}

// An exclusion keeps a stage off a peer for a while, unless no other peer can run it.
type exclusion struct {
	why   string
	until time.Time
}

const excludeFor = 10 * time.Minute

// Exclude notes that an instance's peer has let its stage down. The reason follows its name.
func (c *Controller) Exclude(s Situation, in *wire.Instance, why string) {
	s = c.follow(s)
	m := c.memory(s, s.Graph.Stage(in.Stage))
	if m.exclusions == nil {
		m.exclusions = map[string]exclusion{}
	}
	maps.DeleteFunc(m.exclusions, func(_ string, g exclusion) bool { return !s.Now.Before(g.until) })
	m.exclusions[in.Peer] = exclusion{why, s.Now.Add(excludeFor)}
}

// A streak times how long a condition has held without a break.
type streak struct{ since time.Time }

// holds notes whether the condition is true now, and reports whether it has been for a while.
func (s *streak) holds(now time.Time, so bool, while time.Duration) bool {
	switch {
	case !so:
		s.since = time.Time{}
	case !s.running():
		s.since = now
	}
	return so && now.Sub(s.since) >= while
}

func (s *streak) running() bool { return !s.since.IsZero() }

// follow takes in the directory and the plan, and forgets what is gone. It returns
// the situation with the peers that are worth weighing.
func (c *Controller) follow(s Situation) Situation {
	if c.graph != s.Graph {
		c.followGraph(s)
	}
	if voters := len(slices.DeleteFunc(slices.Clone(s.Keepers), func(k *wire.Keeper) bool { return !k.Voter })); voters > c.voters {
		c.voters, c.firstNetworkDelay = voters, nil // commits take longer from now on, wherever the operators are
	}
	if c.view == nil {
		c.view = network.NewView(c.reports, s.Peers)
	}
	s.Peers, c.judged = c.narrow(s), map[*plan.Stage][]*rank.Candidate{}
	c.loads = c.loads.Follow(s.Now, s.Peers, c.outsideLoad)
	c.gauges.Keep(s.Plan)
	return s
}

// followGraph starts on a new version. Its scripts may be others, and it stays where it was.
func (c *Controller) followGraph(s Situation) {
	if c.graph == nil {
		c.relays = s.Plan.GetRelays()
	}
	old, t := c.stages, s.Graph.Topology
	c.graph, c.stages = s.Graph, map[string]*stageMemory{}
	for name, m := range old {
		if stage := s.Graph.Stage(name); stage != nil {
			c.stages[name] = &stageMemory{peers: m.peers[:min(len(m.peers), mostPeers(stage))], yields: map[string]load.Yield{}}
		}
	}
	c.zone, c.formula, c.firstNetworkDelay, c.initial, c.samples = t.PriorityZone(), nil, nil, nil, samples{}
	if formula, err := topology.Formula(t.Utility); err == nil { // as it is, unless there is none
		c.formula = formula
	}
	c.flowed = s.Now
	c.rearranged(s.Now)
}

// outsideLoad prefers what a daemon that has a subscription says, since the directory
// hears little from other clusters.
func (c *Controller) outsideLoad(p *wire.Peer) float64 {
	if m := c.view.Metrics(p.Id); m != nil && (c.subscriptions.Has(p.Id) || c.subscriptions.Has(c.view.HomeOf(p.Id))) {
		return m.Load
	}
	return p.Metrics.GetLoad()
}

// memory returns what is known of a stage, which at first is where the plan has it.
func (c *Controller) memory(s Situation, stage *plan.Stage) *stageMemory {
	m := c.stages[stage.Name]
	if m == nil {
		m = &stageMemory{yields: map[string]load.Yield{}}
		for _, in := range load.Active(s.Plan, stage) {
			m.peers = append(m.peers, in.Peer)
		}
		if m.peers == nil {
			m.peers = hosts(s.Plan, stage)
		}
		m.peers = m.peers[:min(len(m.peers), mostPeers(stage))]
		c.stages[stage.Name] = m
	}
	return m
}

// maxClones bounds the peers that a stage is given unasked.
const maxClones = 256

func mostPeers(stage *plan.Stage) int {
	if stage.Kind == plan.Stateless {
		return maxClones
	}
	return stage.Partitions
}

// change gives a stage other peers, and returns the record of that.
func (c *Controller) change(s Situation, stage *plan.Stage, peers []*rank.Candidate, cause string) *wire.Decision {
	m := c.memory(s, stage)
	var gained, lost []string
	for _, k := range peers {
		if !slices.Contains(m.peers, k.Id) {
			gained = append(gained, k.Name)
		}
	}
	for _, id := range m.peers {
		if rank.Find(peers, id) == nil {
			lost = append(lost, s.Peers.Name(id))
		}
	}
	d := &wire.Decision{TimeMs: s.Now.UnixMilli(), Operator: stage.Name, Cause: cause}
	switch from, to := enumerate(lost, ", "), enumerate(gained, ", "); {
	case len(m.peers) == 0:
		d.Kind, d.Action = "place", "goes to "+to
	case len(lost) == 0:
		d.Kind, d.Action = "clone", "is cloned to "+to
	case len(gained) == 0:
		d.Kind, d.Action = "retire", "is retired from "+from
	default:
		d.Kind, d.Action = "move", fmt.Sprintf("moves from %s to %s", from, to)
	}
	*m = stageMemory{peers: rank.IDs(peers), changed: s.Now, profile: m.profile, yields: m.yields, exclusions: m.exclusions}
	c.rearranged(s.Now)
	return d
}

// Measure takes an instance's latest report.
func (c *Controller) Measure(now time.Time, r *wire.Report) {
	if r.Meter == nil {
		return
	}
	if c.gauges == nil {
		c.gauges = load.Gauges{}
	}
	compared, flowing := c.gauges.Take(now, r)
	if c.active = c.active || compared; flowing {
		c.flowed, c.watchUntil = now, now.Add(watchFor)
	}
}

// TakeLinkReport takes a daemon's link report, unless it is not sound. It reports whether that
// was the last one that a mapping waited for, so that a decision should follow at once.
func (c *Controller) TakeLinkReport(now time.Time, daemon string, r *wire.LinkReport) (proceed bool) {
	if !c.subscriptions.Has(daemon) || !hierarchy.SoundSighting(r) {
		return false
	}
	c.reports, c.view = c.reports.With(now, daemon, r), nil
	c.subscriptions, c.outdated, c.active = c.subscriptions.Answered(daemon), true, true
	return c.descending() && !c.subscriptions.Awaited(now)
}

// Subscriptions returns the link subscriptions that are due, by daemon. Call it after Place and Adapt.
func (c *Controller) Subscriptions(s Situation) map[string]*wire.LinkSubscription {
	return c.subscriptions.Due(s.Now, c.view, c.reservations)
}

func (c *Controller) descending() bool { return c.initial != nil || c.descent != nil }

func (c *Controller) reading(s Situation) load.Reading {
	return load.Reading{Now: s.Now, Graph: s.Graph, Plan: s.Plan, Gauges: c.gauges}
}

// workload says how a stage is doing, and remembers the yields that this shows.
func (c *Controller) workload(s Situation, stage *plan.Stage, all []*rank.Candidate) load.Workload {
	m := c.memory(s, stage)
	w := c.reading(s).Workload(stage, all, m.yields)
	m.yields = w.Yields
	return w
}
