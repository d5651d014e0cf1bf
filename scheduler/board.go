package scheduler

import (
	"cmp"
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

const (
	// crumbs is the share of a peer or link that is left to a topology whatever others hold.
	crumbs = 0.05
	// clusterPeers is how many of its best peer a cluster is taken to have, at most.
	clusterPeers = 3
)

// A board is a sketch with some sites to choose from.
type board struct {
	*mapping.Problem
	sketch *sketch
	sites  []cluster
	index  map[cluster]int
}

// board returns the problem of mapping onto some sites, and those of the present arrangement.
func (k *sketch) board(sites ...cluster) *board {
	b := &board{sketch: k, index: map[cluster]int{}}
	for _, site := range slices.Concat([]cluster{{peer: k.Self}}, k.present.sites(), sites) {
		if _, known := b.index[site]; !known {
			b.index[site], b.sites = len(b.sites), append(b.sites, site)
		}
	}
	b.Problem = &mapping.Problem{Way: b.ways(), Quorum: k.quorum(), Worth: k.worth()}
	if r := k.Graph.Topology.Reconfigure; r != nil {
		b.MaxDelay, b.MinBandwidth = r.MaxDelay.Seconds(), r.MinBandwidth
	}
	for n, v := range k.vertices {
		b.Vertices = append(b.Vertices, mapping.Vertex{
			Inputs: k.edges[n], Group: v.group, Commits: k.commits(v.stage), Output: v.out.bytes * v.share, Fits: make([]mapping.Fit, len(b.sites)),
		})
	}
	for i, site := range b.sites {
		if site.level == 0 {
			b.addPeer(i, site.peer)
		} else {
			b.addCluster(i, k.atlas.summaries[site])
		}
	}
	return b
}

func (b *board) addPeer(i int, id string) {
	k := b.sketch
	for n := range b.Vertices {
		b.Vertices[n].Fits[i] = k.fitOn(n, id)
	}
	p := k.peers[id]
	cores := float64(max(p.GetCores(), 1))
	held, _ := k.atlas.held(id, "", k.Graph.Topology.Name, k.priority)
	b.Sites = append(b.Sites, mapping.Site{Cores: max(cores*(1-k.loads.peers[id].smooth)-held, crumbs*cores), Relays: relays(k.Graph, p)})
}

func (b *board) addCluster(i int, summary *wire.Summary) {
	for n := range b.Vertices {
		b.Vertices[n].Fits[i] = b.sketch.fitUnder(n, summary)
	}
	b.Sites = append(b.Sites, mapping.Site{Cores: summary.GetSpare() * float64(min(summary.GetPeers(), clusterPeers))})
}

// relays reports whether p may be at an end of a relay, or in its middle.
func relays(g *plan.Graph, p *wire.Peer) bool {
	if !p.Daemon() || p.Leaving {
		return false
	}
	charge, mobile := onBattery(p)
	return (!mobile || charge >= lowBattery) && !slices.ContainsFunc(g.Stages, func(stage *plan.Stage) bool { return p.Among(stage.Op.Place.Deny) })
}

// ways returns the network between sites, less what others hold of it.
func (b *board) ways() func(from, to int) mapping.Way {
	k, rows := b.sketch, make([][]mapping.Way, len(b.sites))
	queues := !slices.ContainsFunc(k.vertices, func(v vertex) bool { return v.throttled }) && !bulk(k.Graph) // else they are full anywhere
	return func(from, to int) mapping.Way {
		if rows[from] == nil {
			rows[from] = make([]mapping.Way, len(b.sites))
		}
		w := &rows[from][to]
		if x, y := b.sites[from].peer, b.sites[to].peer; w.Bandwidth == 0 && x == y {
			w.Bandwidth = math.Inf(1)
		} else if w.Bandwidth == 0 {
			_, held := k.atlas.held(x, y, k.Graph.Topology.Name, k.priority)
			if *w = k.atlas.way(x, y); !queues {
				w.Queue = 0
			}
			w.Bandwidth = max(w.Bandwidth-held, crumbs*w.Bandwidth)
		}
		return *w
	}
}

// sites lists where an arrangement has vertices and relays.
func (a arrangement) sites() []cluster {
	sites := slices.Clone(a.at)
	for _, r := range a.relays {
		sites = append(sites, cluster{peer: r.A}, cluster{peer: r.B}, cluster{peer: r.Via})
	}
	return sites
}

// concrete reports whether every vertex is on a peer.
func (a arrangement) concrete() bool {
	return !slices.ContainsFunc(a.at, func(site cluster) bool { return site.level > 0 })
}

// mapping numbers an arrangement, whose sites must be on the board.
func (b *board) mapping(a arrangement) (m mapping.Mapping) {
	for _, site := range a.at {
		m.At = append(m.At, b.index[site])
	}
	for _, r := range a.relays {
		m.Relays = append(m.Relays, mapping.Relay{A: b.index[cluster{peer: r.A}], B: b.index[cluster{peer: r.B}], Via: b.index[cluster{peer: r.Via}]})
	}
	return m
}

func (b *board) arrangement(m mapping.Mapping) (a arrangement) {
	for _, site := range m.At {
		a.at = append(a.at, b.sites[site])
	}
	for _, r := range m.Relays {
		x, y := b.sites[r.A].peer, b.sites[r.B].peer
		a.relays = append(a.relays, &wire.Relay{A: min(x, y), B: max(x, y), Via: b.sites[r.Via].peer})
	}
	slices.SortFunc(a.relays, func(x, y *wire.Relay) int { return cmp.Or(cmp.Compare(x.A, y.A), cmp.Compare(x.B, y.B)) })
	return a
}

func (b *board) score(a arrangement) mapping.Score { return b.Score(b.mapping(a)) }
