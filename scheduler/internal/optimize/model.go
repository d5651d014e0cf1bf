package optimize

import (
	"cmp"
	"maps"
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

// A Model describes a topology at one moment in the terms of package mapping: vertices with their
// demands, the edges between them, and where each vertex is.
type Model struct {
	*Env
	Moment   // when its peers were last judged
	parts    map[*plan.Stage]*part
	vertices []vertex
	edges    [][]mapping.Input // by vertex
	present  arrangement
	Priority float64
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

// A Spec is what a Model is made from, beside an Env.
type Spec struct {
	Priority  float64
	Relays    []*wire.Relay
	Workloads map[*plan.Stage]load.Workload
	Demands   map[*plan.Stage]*load.Demand
	On        func(*plan.Stage) []string                // the peers that a stage is on
	Movable   func(stage *plan.Stage, peer string) bool // whether it may leave one of them
}

// NewModel describes a topology with its stages on some peers.
func NewModel(e *Env, spec Spec) *Model {
	k := &Model{Env: e, Priority: spec.Priority, present: arrangement{Relays: spec.Relays}, parts: map[*plan.Stage]*part{}}
	for n, stage := range e.Current.Graph.Stages {
		k.parts[stage] = &part{Workload: spec.Workloads[stage], group: n + 1}
	}
	k.judgePeers()
	for _, stage := range k.Graph.Stages {
		if p := k.parts[stage]; stage.Kind != plan.Discard { // which is sent no records
			p.Demand = spec.Demands[stage]
			k.addStage(p, rank.Among(p.all, spec.On(stage)), spec.Movable)
		}
	}
	return k
}

// in returns a copy of the model for use in a later decision.
func (k *Model) in(e *Env) *Model {
	next := *k
	next.Env = e
	return &next
}

// judgePeers judges the peers anew for the stages that may move, since link reports may have told
// of more. It replaces the parts and vertices, which an earlier copy of the model shares.
func (k *Model) judgePeers() {
	k.Moment, k.peers = k.Current, make(map[string]*wire.Peer, len(k.Current.Peers))
	for _, p := range k.Peers {
		k.peers[p.Id] = p
	}
	k.parts, k.vertices = maps.Clone(k.parts), slices.Clone(k.vertices)
	for stage, old := range k.parts {
		if old.all != nil && !old.mobile {
			continue
		}
		p := new(*old)
		p.all, p.candidates, p.fit = k.Judge(stage), make(map[string]*rank.Candidate, len(k.Peers)), 0
		for _, candidate := range p.all {
			if p.candidates[candidate.Id] = candidate; candidate.Standing == filter.Fit {
				p.fit++
			}
		}
		k.parts[stage] = p
	}
	for n, v := range k.vertices {
		k.vertices[n].part = k.parts[v.Stage]
	}
}

func (k *Model) addStage(p *part, peers []*rank.Candidate, movable func(*plan.Stage, string) bool) {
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
func (k *Model) effort() int {
	size := len(k.vertices)
	for _, edges := range k.edges {
		size += len(edges)
	}
	return 1 + 100_000/max(size, 25)
}

// topRanked lists the best-ranked peers of the stages that may move.
func (k *Model) topRanked() (sites []network.Cluster) {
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
func (k *Model) fitOn(n int, peer string) mapping.Fit {
	v := k.vertices[n]
	p := v.candidates[peer]
	if p == nil {
		return mapping.Fit{}
	}
	f := mapping.Fit{Allowed: v.movable && p.Standing == filter.Fit}
	if rank.Companion(v.Stage) == "" {
		f.Rank = p.Rank
	}
	if k.present.at[n].Peer == peer {
		f.Allowed, f.Rank = true, f.Rank+rank.ClearlyBetter*v.Inertia()
	}
	if v.computes() {
		speed, yield := max(p.Speed, 1e-3), v.Yield
		if y := k.Yields(v.Stage)[peer]; y.Rate > 0 {
			yield = y.Rate
		}
		f.Cores, f.Most = v.In.Records*v.share/(yield*speed), load.Spare(v.Stage, p)/speed
		f.Service = 1 / (v.Yield * speed * (1 - min(p.Load, filter.HeavyLoad)))
	}
	return f
}

// fitUnder guesses how a vertex would do on the best peer of a cluster, in cores of speed 1.
func (k *Model) fitUnder(n int, summary *wire.Summary) mapping.Fit {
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
func (k *Model) commits(stage *plan.Stage) bool {
	return stage.Origin() && !stage.Rereadable() && k.Graph.Topology.Guarantee == topology.ExactlyOnce
}

// quorum is how long the leader waits for the nearest other voter.
func (k *Model) quorum() float64 {
	wait := math.Inf(1)
	for _, keeper := range k.Keepers {
		if keeper.Voter && keeper.Peer != k.Self && k.peers[keeper.Peer].GetAlive() {
			wait = min(wait, 2*k.View.Way(k.Self, keeper.Peer).Delay)
		}
	}
	if math.IsInf(wait, 1) {
		return 0
	}
	return wait
}
