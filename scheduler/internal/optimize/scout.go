package optimize

// A cluster's summary says little of a member whose own link is congested, and the way around such a
// link is through one particular neighbour, often in another cluster. So in a large mesh the daemons
// that a graph uses go through the clusters around them, the nearest first, for peers that are on their way.

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/scheduler/network"
)

// These bound the links that scouts measure, whatever the size of the mesh. They were fitted to
// simulated meshes of 10,000 peers, where half as much again finds little more.
const (
	maxScouts        = 16
	clustersPerRound = 3 // of each level
	roundsPerSweep   = 24
)

// A scout is one daemon's progress through the clusters around it. A cluster is first a lead. In one
// round its coordinator is asked for its members, and in the next the links to those are measured.
// A scout's slices are replaced, never changed.
type scout struct {
	rounds  int
	asked   time.Time // when this round began
	leads   []lead    // the nearest first
	opened  []network.Cluster
	opening []network.Cluster
	probing []network.Cluster
	towards string // another daemon of the graph, which measures the same links
}

// A lead is a cluster that a scout has heard of, and the delay to its coordinator.
type lead struct {
	network.Cluster
	delay float64
}

// A find is a peer that a scout has measured, and how much longer the scout's way would be through it.
type find struct {
	peer   string
	detour float64
}

// scout takes on the scouts that have their answers. It returns their finds, and by daemon the peers to measure.
func (d *Descent) scout() (finds []find, probes map[string][]string) {
	daemons, scouts, probes := d.scouting(), d.State.scouts, map[string][]string{}
	maps.DeleteFunc(scouts, func(id string, s scout) bool { return !s.done() && !slices.Contains(daemons, id) })
	for i, daemon := range daemons {
		s, started := scouts[daemon]
		if !started {
			for _, c := range d.View.Chain(daemon) {
				s.leads = append(s.leads, lead{Cluster: c})
			}
		}
		if s.done() {
			continue
		}
		if s.answered(d.View, daemon) || d.Now.Sub(s.asked) >= roundPatience {
			finds = append(finds, s.finds(d.View, daemon)...)
			s = s.advance(d.View, daemon)
			s.asked, s.towards = d.Now, daemons[(i+1+s.rounds%max(len(daemons)-1, 1))%len(daemons)] // each other in turn
			scouts[daemon] = s
		}
		for _, c := range s.opening {
			d.Subscriptions.Ask(d.Now, c)
		}
		for _, end := range []string{daemon, s.towards} {
			probes[end] = append(probes[end], peersAt(s.probing)...)
		}
	}
	return finds, probes
}

// scouting lists the daemons of the best mapping, first those with a vertex that cannot move.
func (d *Descent) scouting() (daemons []string) {
	for n, site := range d.best.at {
		if !d.vertices[n].movable {
			daemons = append(daemons, site.Peer)
		}
	}
	daemons = slices.DeleteFunc(distinct(append(daemons, peersAt(d.best.sites())...)), func(id string) bool { return !d.peers[id].Daemon() })
	return daemons[:min(len(daemons), maxScouts)]
}

func (s scout) done() bool {
	return s.rounds >= roundsPerSweep || len(s.leads)+len(s.opening)+len(s.probing) == 0
}

// answered reports whether all that the scout asked for in this round has come.
func (s scout) answered(view *network.View, daemon string) bool {
	peers := peersAt(s.probing)
	return view.Knows(daemon, peers) && view.Knows(s.towards, peers) &&
		!slices.ContainsFunc(s.opening, func(c network.Cluster) bool { return !view.Heard(c.Peer, s.asked) })
}

func (s scout) finds(view *network.View, daemon string) (finds []find) {
	direct := view.Delay(daemon, s.towards)
	for _, c := range s.probing {
		finds = append(finds, find{c.Peer, view.Delay(daemon, c.Peer) + view.Delay(s.towards, c.Peer) - direct})
	}
	return finds
}

// advance returns the scout one round on.
func (s scout) advance(view *network.View, daemon string) scout {
	leads := slices.Clone(s.leads)
	for _, c := range s.probing {
		if c.Level > 0 && !slices.Contains(s.opened, c) {
			leads = append(leads, lead{c, view.Delay(daemon, c.Peer)})
		}
	}
	slices.SortStableFunc(leads, func(a, b lead) int { return cmp.Compare(a.delay, b.delay) })

	next, taken := scout{rounds: s.rounds + 1}, map[uint32]int{}
	for _, c := range s.opening {
		next.probing = append(next.probing, view.Members(c)...)
	}
	for _, l := range leads {
		if taken[l.Level]++; taken[l.Level] <= clustersPerRound {
			next.opening = append(next.opening, l.Cluster)
		} else {
			next.leads = append(next.leads, l)
		}
	}
	next.opened = slices.Concat(s.opened, next.opening)
	return next
}
