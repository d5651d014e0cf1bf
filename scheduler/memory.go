package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/internal/optimize"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// A Memory is what one decision passes on to the next: where each stage should be, streaks,
// cool-downs, exclusions, subscriptions, and any mapping that is under way. Decide returns a
// new one, and never changes the one that it is given. The zero Memory is that of a new supervisor.
type Memory struct {
	graph   *plan.Graph    // the version that all this is about
	zone    *time.Location // of its priority's schedule
	formula *query.Formula // its own for utility, or nil
	voters  int            // the most voting keepers that it has had

	stages map[string]*stageMemory
	relays []*wire.Relay

	loads         load.Outside
	samples       samples
	subscriptions network.Subscriptions
	search        optimize.State
	initial       *optimize.Descent // maps the stages that need a peer, while that waits for link reports

	pacing
	optimizer
}

// clone returns a copy that a decision may change. What it still shares is replaced, never changed in place.
func (mem *Memory) clone() Memory {
	next := *mem
	next.stages = make(map[string]*stageMemory, len(mem.stages))
	for name, m := range mem.stages {
		next.stages[name] = new(*m)
	}
	next.samples.drawn = maps.Clone(mem.samples.drawn)
	next.subscriptions, next.search = mem.subscriptions.Clone(), mem.search.Clone()
	return next
}

// descending reports whether some mapping waits for link reports.
func (mem *Memory) descending() bool { return mem.initial != nil || mem.descent != nil }

// exclude keeps a stage off a peer for excludeFor.
func (mem *Memory) exclude(s Situation, stage *plan.Stage, peer, why string) {
	m, next := mem.stage(s, stage), map[string]exclusion{}
	for id, e := range m.exclusions {
		if s.Now.Before(e.until) {
			next[id] = e
		}
	}
	next[peer] = exclusion{why, s.Now.Add(excludeFor)}
	m.exclusions = next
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

// followGraph starts on a new version of the topology. Stages keep their peers, but what was
// learnt of them is dropped, since their scripts may have changed.
func (mem *Memory) followGraph(s Situation) {
	if mem.graph == nil {
		mem.relays = s.Plan.GetRelays()
	}
	old, t := mem.stages, s.Graph.Topology
	mem.graph, mem.stages = s.Graph, map[string]*stageMemory{}
	for name, m := range old {
		if stage := s.Graph.Stage(name); stage != nil {
			mem.stages[name] = &stageMemory{peers: m.peers[:min(len(m.peers), mostPeers(stage))], yields: map[string]load.Yield{}}
		}
	}
	mem.zone, mem.formula, mem.search.FirstNetworkDelay, mem.initial, mem.samples = t.PriorityZone(), nil, nil, nil, samples{}
	if formula, err := topology.Formula(t.Utility); err == nil { // it fails only if there is none
		mem.formula = formula
	}
	mem.flowed = s.Now
	mem.rearranged(s.Now)
}

// stage returns what is known of a stage, which at first is where the plan has it.
func (mem *Memory) stage(s Situation, stage *plan.Stage) *stageMemory {
	m := mem.stages[stage.Name]
	if m == nil {
		m = &stageMemory{yields: map[string]load.Yield{}}
		for _, in := range load.Active(s.Plan, stage) {
			m.peers = append(m.peers, in.Peer)
		}
		if m.peers == nil {
			m.peers = hosts(s.Plan, stage)
		}
		m.peers = m.peers[:min(len(m.peers), mostPeers(stage))]
		mem.stages[stage.Name] = m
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
func (mem *Memory) change(s Situation, stage *plan.Stage, peers []*rank.Candidate, cause string) *wire.Decision {
	m := mem.stage(s, stage)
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
	mem.rearranged(s.Now)
	return d
}
