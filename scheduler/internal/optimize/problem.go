package optimize

import (
	"cmp"
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
)

const (
	// leastShare is the share of a peer or link that is left to a topology whatever others hold.
	leastShare = 0.05
	// clusterPeers bounds a cluster's assumed capacity, as a multiple of that of its best peer.
	clusterPeers = 3
)

// A problem is a mapping.Problem for a Model and some sites, with the tables that turn sites into
// numbers and back.
type problem struct {
	*mapping.Problem
	model *Model
	sites []network.Cluster
	index map[network.Cluster]int
}

// problem returns the problem of mapping onto some sites, and those of the present arrangement.
func (k *Model) problem(sites ...network.Cluster) *problem {
	b := &problem{model: k, index: map[network.Cluster]int{}}
	for _, site := range slices.Concat([]network.Cluster{{Peer: k.Self}}, k.present.sites(), sites) {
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
			Inputs: k.edges[n], Group: v.group, Commits: k.commits(v.Stage), Output: v.Out.Bytes * v.share, Fits: make([]mapping.Fit, len(b.sites)),
		})
	}
	for i, site := range b.sites {
		if site.Level == 0 {
			b.addPeer(i, site.Peer)
		} else {
			b.addCluster(i, k.View.Summary(site))
		}
	}
	return b
}

func (b *problem) addPeer(i int, id string) {
	k := b.model
	for n := range b.Vertices {
		b.Vertices[n].Fits[i] = k.fitOn(n, id)
	}
	p := k.peers[id]
	cores := float64(max(p.GetCores(), 1))
	held, _ := k.View.Reserved(id, "", k.Priority)
	b.Sites = append(b.Sites, mapping.Site{Cores: max(cores*(1-k.Loads.Of(id))-held, leastShare*cores), Relays: filter.MayRelay(k.Graph, p)})
}

func (b *problem) addCluster(i int, summary *wire.Summary) {
	for n := range b.Vertices {
		b.Vertices[n].Fits[i] = b.model.fitUnder(n, summary)
	}
	b.Sites = append(b.Sites, mapping.Site{Cores: summary.GetSpare() * float64(min(summary.GetPeers(), clusterPeers))})
}

// ways returns the network between sites, less what others hold of it.
func (b *problem) ways() func(from, to int) mapping.Way {
	k, rows := b.model, make([][]mapping.Way, len(b.sites))
	queues := !slices.ContainsFunc(k.vertices, func(v vertex) bool { return v.Throttled }) && !load.Bulk(k.Graph) // else they are full anywhere
	return func(from, to int) mapping.Way {
		if rows[from] == nil {
			rows[from] = make([]mapping.Way, len(b.sites))
		}
		w := &rows[from][to]
		if x, y := b.sites[from].Peer, b.sites[to].Peer; w.Bandwidth == 0 && x == y {
			w.Bandwidth = math.Inf(1)
		} else if w.Bandwidth == 0 {
			_, held := k.View.Reserved(x, y, k.Priority)
			if *w = k.View.Way(x, y); !queues {
				w.Queue = 0
			}
			w.Bandwidth = max(w.Bandwidth-held, leastShare*w.Bandwidth)
		}
		return *w
	}
}

// mapping numbers an arrangement, whose sites must be among those of the problem.
func (b *problem) mapping(a arrangement) (m mapping.Mapping) {
	for _, site := range a.at {
		m.At = append(m.At, b.index[site])
	}
	for _, r := range a.Relays {
		m.Relays = append(m.Relays, mapping.Relay{A: b.index[network.Cluster{Peer: r.A}], B: b.index[network.Cluster{Peer: r.B}], Via: b.index[network.Cluster{Peer: r.Via}]})
	}
	return m
}

func (b *problem) arrangement(m mapping.Mapping) (a arrangement) {
	for _, site := range m.At {
		a.at = append(a.at, b.sites[site])
	}
	for _, r := range m.Relays {
		x, y := b.sites[r.A].Peer, b.sites[r.B].Peer
		a.Relays = append(a.Relays, &wire.Relay{A: min(x, y), B: max(x, y), Via: b.sites[r.Via].Peer})
	}
	slices.SortFunc(a.Relays, func(x, y *wire.Relay) int { return cmp.Or(cmp.Compare(x.A, y.A), cmp.Compare(x.B, y.B)) })
	return a
}

func (b *problem) score(a arrangement) mapping.Score { return b.Score(b.mapping(a)) }
