package scheduler

import (
	"cmp"
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

const (
	// mappedClones is how many of a stage's clones are mapped. One that has more is left where it is.
	mappedClones = 16
	// favourites is how many of a stage's best-ranked peers are considered wherever they are.
	favourites = 4
)

// A sketch is a topology at one moment, in the terms of package mapping.
type sketch struct {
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
	workload
	*demand
	group      int
	all        []*candidate // best first
	candidates map[string]*candidate
	fit        int  // how many of them are
	mobile     bool // some vertex of it is movable
}

// An arrangement is a mapping by name. A vertex that is on a cluster above level 0
// has yet to be mapped onto its members.
type arrangement struct {
	at     []cluster
	relays []*wire.Relay
}

// sketch describes the topology with its stages on some peers.
func (c *Controller) sketch(s Situation, on func(*plan.Stage) []string, movable func(stage *plan.Stage, peer string) bool) *sketch {
	k := &sketch{Controller: c, present: arrangement{relays: c.relays}, parts: map[*plan.Stage]*part{}}
	k.priority, _ = c.priority(s)
	for n, stage := range s.Graph.Stages {
		k.parts[stage] = &part{group: n + 1}
	}
	k.meet(s)
	profiles := map[*plan.Stage]profile{}
	for stage, p := range k.parts {
		p.workload = c.workload(s, stage, p.all)
		profiles[stage] = c.learn(s, p.workload)
	}
	demands := demands(s.Graph, profiles)
	for _, stage := range s.Graph.Stages {
		if p := k.parts[stage]; stage.Kind != plan.Discard { // which is sent no records
			p.demand = demands[stage]
			k.addStage(p, among(p.all, on(stage)), movable)
		}
	}
	return k
}

// meet judges the peers, of which more may be known than before.
func (k *sketch) meet(s Situation) {
	k.Situation, k.peers = s, make(map[string]*wire.Peer, len(s.Peers))
	for _, p := range s.Peers {
		k.peers[p.Id] = p
	}
	for stage, p := range k.parts {
		if p.all != nil && !p.mobile {
			continue
		}
		p.all, p.candidates, p.fit = k.judge(s, stage), make(map[string]*candidate, len(s.Peers)), 0
		for _, candidate := range p.all {
			if p.candidates[candidate.Id] = candidate; candidate.standing == fit {
				p.fit++
			}
		}
	}
}

func (k *sketch) addStage(p *part, peers []*candidate, movable func(*plan.Stage, string) bool) {
	var total float64
	for _, peer := range peers {
		total += strength(p.stage, peer.Peer)
	}
	if len(peers) == 1 {
		p.group = 0
	}
	tied := p.stage.Each() || p.stage.Remote() != nil                                    // whose server may be its deployer's localhost
	slices.SortFunc(peers, func(a, b *candidate) int { return cmp.Compare(a.Id, b.Id) }) // since ranks change, and an arrangement outlasts its sketch
	for _, peer := range peers[:min(len(peers), mappedClones)] {
		v := vertex{p, strength(p.stage, peer.Peer) / total, len(peers) <= mappedClones && !tied && movable(p.stage, peer.Id)}
		p.mobile = p.mobile || v.movable
		var edges []mapping.Input
		for _, in := range p.inputs {
			for n, from := range k.vertices {
				if from.stage == in.from {
					edges = append(edges, mapping.Input{From: n, Bytes: in.bytes * from.share * v.share})
				}
			}
		}
		k.vertices, k.edges, k.present.at = append(k.vertices, v), append(k.edges, edges), append(k.present.at, cluster{peer: peer.Id})
	}
}

// effort is how many mappings one search may score, so that it takes a few milliseconds.
func (k *sketch) effort() int {
	size := len(k.vertices)
	for _, edges := range k.edges {
		size += len(edges)
	}
	return 1 + 100_000/max(size, 25)
}

// favourites lists the best-ranked peers of the stages that may move.
func (k *sketch) favourites() (sites []cluster) {
	for _, v := range k.vertices {
		for n, i := 0, 0; v.movable && n < min(v.fit, favourites); i++ {
			if v.all[i].standing == fit {
				sites, n = append(sites, cluster{peer: v.all[i].Id}), n+1
			}
		}
	}
	return sites
}

// fitOn says how a vertex would do on a peer.
func (k *sketch) fitOn(n int, peer string) mapping.Fit {
	v := k.vertices[n]
	p := v.candidates[peer]
	if p == nil {
		return mapping.Fit{}
	}
	f := mapping.Fit{Allowed: v.movable && p.standing == fit}
	if companion(v.stage) == "" {
		f.Rank = p.rank
	}
	if k.present.at[n].peer == peer {
		f.Allowed, f.Rank = true, f.Rank+clearlyBetter*v.inertia()
	}
	if v.computes() {
		speed, yield := max(p.Speed, 1e-3), v.yield
		if y, tried := v.yields[peer]; tried {
			yield = y.rate
		}
		f.Cores, f.Most = v.in.records*v.share/(yield*speed), spare(v.stage, p)/speed
		f.Service = 1 / (v.yield * speed * (1 - min(p.load, heavyLoad)))
	}
	return f
}

// fitUnder guesses how a vertex would do on the best peer of a cluster, in cores of speed 1.
func (k *sketch) fitUnder(n int, summary *wire.Summary) mapping.Fit {
	v := k.vertices[n]
	f := mapping.Fit{Allowed: v.movable && v.fit > favourites && offers(summary, v.stage)} // else all are considered anyway
	if v.computes() {
		f.Cores, f.Most, f.Service = v.in.records*v.share/v.yield, summary.GetSpare(), k.fitOn(n, k.present.at[n].peer).Service
	}
	return f
}

// computes reports whether a vertex is known to use CPU. A connector mostly waits.
func (v vertex) computes() bool {
	return v.yield > 0 && v.stage.Kind != plan.Source && (v.stage.Script() != nil || v.stage.Step() != nil)
}

// offers reports whether some peer of a cluster may be able to run a stage.
func offers(summary *wire.Summary, stage *plan.Stage) bool {
	lacks := func(trait string) bool {
		return !summary.GetMoreTraits() && !slices.Contains(summary.GetTraits(), trait)
	}
	place := stage.Op.Place
	switch {
	case stage.Helper():
		return true
	case slices.ContainsFunc(place.Requires, lacks), stage.Op.Browser == topology.BrowserOnly && lacks(wire.TraitBrowser):
		return false
	}
	return len(place.Allow) == 0 || slices.ContainsFunc(place.Allow, func(entry string) bool { return !isLabel(entry) || !lacks(entry) })
}

// commits reports whether a stage's output waits for the ledger.
func (k *sketch) commits(stage *plan.Stage) bool {
	return stage.Origin() && !stage.Rereadable() && k.Graph.Topology.Guarantee == topology.ExactlyOnce
}

// quorum is how long the leader waits for the nearest other voter.
func (k *sketch) quorum() float64 {
	wait := math.Inf(1)
	for _, keeper := range k.Keepers {
		if keeper.Voter && keeper.Peer != k.Self && k.peers[keeper.Peer].GetAlive() {
			wait = min(wait, 2*k.atlas.way(k.Self, keeper.Peer).Delay)
		}
	}
	if math.IsInf(wait, 1) {
		return 0
	}
	return wait
}
