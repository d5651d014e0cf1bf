package scheduler

import (
	"cmp"
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

const (
	// mappedClones is how many of a stage's clones are mapped. One that has more is left where it is.
	mappedClones = 16
	// topRanked is how many of a stage's best-ranked peers are considered wherever they are.
	topRanked = 4
)

// A graphModel describes a topology at one moment in the terms of package mapping: vertices with their
// demands, the edges between them, and where each vertex is.
type graphModel struct {
	*Controller
	Situation
	parts    map[*plan.Stage]*part
	vertices []vertex
	edges    [][]mapping.Input // by vertex
	present  arrangement
	priority float64
	horizon  float64 // seconds
	peers    map[string]*wire.Peer
}

// A vertex is a stage on one of its peers.
type vertex struct {
	*part
	share   float64
	movable bool
}

// A part is what is known of a stage.
type part struct {
	load.Workload
	*load.Demand
	group      int
	all        []*rank.Candidate // best first
	candidates map[string]*rank.Candidate
	fit        int  // how many of them are
	mobile     bool // some vertex of it is movable
}

// An arrangement is a mapping by name. A vertex that is on a cluster above level 0
// has yet to be mapped onto its members.
type arrangement struct {
	at     []network.Cluster
	relays []*wire.Relay
}

// model describes the topology with its stages on some peers.
func (c *Controller) model(s Situation, on func(*plan.Stage) []string, movable func(stage *plan.Stage, peer string) bool) *graphModel {
	k := &graphModel{Controller: c, present: arrangement{relays: c.relays}, parts: map[*plan.Stage]*part{}}
	k.priority, _ = c.priority(s)
	for n, stage := range s.Graph.Stages {
		k.parts[stage] = &part{group: n + 1}
	}
	k.judgePeers(s)
	profiles := map[*plan.Stage]load.Profile{}
	for stage, p := range k.parts {
		p.Workload = c.workload(s, stage, p.all)
		m := c.memory(s, stage)
		m.profile = c.reading(s).Profile(p.Workload, m.profile)
		profiles[stage] = m.profile
	}
	demands := load.Demands(s.Graph, profiles)
	for _, stage := range s.Graph.Stages {
		if p := k.parts[stage]; stage.Kind != plan.Discard { // which is sent no records
			p.Demand = demands[stage]
			k.addStage(p, rank.Among(p.all, on(stage)), movable)
		}
	}
	return k
}

// judgePeers judges the peers again for the stages that may move, since link reports may have told of
// more.
func (k *graphModel) judgePeers(s Situation) {
	k.Situation, k.peers = s, make(map[string]*wire.Peer, len(s.Peers))
	for _, p := range s.Peers {
		k.peers[p.Id] = p
	}
	for stage, p := range k.parts {
		if p.all != nil && !p.mobile {
			continue
		}
		p.all, p.candidates, p.fit = k.judge(s, stage), make(map[string]*rank.Candidate, len(s.Peers)), 0
		for _, candidate := range p.all {
			if p.candidates[candidate.Id] = candidate; candidate.Standing == filter.Fit {
				p.fit++
			}
		}
	}
}

func (k *graphModel) addStage(p *part, peers []*rank.Candidate, movable func(*plan.Stage, string) bool) {
	var total float64
	for _, peer := range peers {
		total += load.Strength(p.Stage, peer.Peer)
	}
	if len(peers) == 1 {
		p.group = 0
	}
	tied := p.Stage.Each() || p.Stage.Remote() != nil                                         // whose server may be its deployer's localhost
	slices.SortFunc(peers, func(a, b *rank.Candidate) int { return cmp.Compare(a.Id, b.Id) }) // since ranks change, and an arrangement outlasts its model
	for _, peer := range peers[:min(len(peers), mappedClones)] {
		v := vertex{p, load.Strength(p.Stage, peer.Peer) / total, len(peers) <= mappedClones && !tied && movable(p.Stage, peer.Id)}
		p.mobile = p.mobile || v.movable
		var edges []mapping.Input
		for _, in := range p.Inputs {
			for n, from := range k.vertices {
				if from.Stage == in.From {
					edges = append(edges, mapping.Input{From: n, Bytes: in.Bytes * from.share * v.share})
				}
			}
		}
		k.vertices, k.edges, k.present.at = append(k.vertices, v), append(k.edges, edges), append(k.present.at, network.Cluster{Peer: peer.Id})
	}
}

// effort is how many mappings one search may score, so that it takes a few milliseconds.
func (k *graphModel) effort() int {
	size := len(k.vertices)
	for _, edges := range k.edges {
		size += len(edges)
	}
	return 1 + 100_000/max(size, 25)
}

// topRanked lists the best-ranked peers of the stages that may move.
func (k *graphModel) topRanked() (sites []network.Cluster) {
	for _, v := range k.vertices {
		for n, i := 0, 0; v.movable && n < min(v.fit, topRanked); i++ {
			if v.all[i].Standing == filter.Fit {
				sites, n = append(sites, network.Cluster{Peer: v.all[i].Id}), n+1
			}
		}
	}
	return sites
}

// fitOn says how a vertex would do on a peer.
func (k *graphModel) fitOn(n int, peer string) mapping.Fit {
	v := k.vertices[n]
	p := v.candidates[peer]
	if p == nil {
		return mapping.Fit{}
	}
	f := mapping.Fit{Allowed: v.movable && p.Standing == filter.Fit}
	if companion(v.Stage) == "" {
		f.Rank = p.Rank
	}
	if k.present.at[n].Peer == peer {
		f.Allowed, f.Rank = true, f.Rank+clearlyBetter*v.Inertia()
	}
	if v.computes() {
		speed, yield := max(p.Speed, 1e-3), v.Yield
		if y, tried := k.memory(k.Situation, v.Stage).yields[peer]; tried {
			yield = y.Rate
		}
		f.Cores, f.Most = v.In.Records*v.share/(yield*speed), load.Spare(v.Stage, p)/speed
		f.Service = 1 / (v.Yield * speed * (1 - min(p.Load, filter.HeavyLoad)))
	}
	return f
}

// fitUnder guesses how a vertex would do on the best peer of a cluster, in cores of speed 1.
func (k *graphModel) fitUnder(n int, summary *wire.Summary) mapping.Fit {
	v := k.vertices[n]
	f := mapping.Fit{Allowed: v.movable && v.fit > topRanked && filter.ClusterMayRun(summary, v.Stage)} // else all are considered anyway
	if v.computes() {
		f.Cores, f.Most, f.Service = v.In.Records*v.share/v.Yield, summary.GetSpare(), k.fitOn(n, k.present.at[n].Peer).Service
	}
	return f
}

// computes reports whether a vertex is known to use CPU. A connector mostly waits.
func (v vertex) computes() bool {
	return v.Yield > 0 && v.Stage.Kind != plan.Source && (v.Stage.Script() != nil || v.Stage.Step() != nil)
}

// commits reports whether a stage's output waits for the ledger.
func (k *graphModel) commits(stage *plan.Stage) bool {
	return stage.Origin() && !stage.Rereadable() && k.Graph.Topology.Guarantee == topology.ExactlyOnce
}

// quorum is how long the leader waits for the nearest other voter.
func (k *graphModel) quorum() float64 {
	wait := math.Inf(1)
	for _, keeper := range k.Keepers {
		if keeper.Voter && keeper.Peer != k.Self && k.peers[keeper.Peer].GetAlive() {
			wait = min(wait, 2*k.view.Way(k.Self, keeper.Peer).Delay)
		}
	}
	if math.IsInf(wait, 1) {
		return 0
	}
	return wait
}
