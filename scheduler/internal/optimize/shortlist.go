package optimize

// In a large mesh, a running topology is mapped onto a shortlist of peers. Those in use, and others by turns, are its
// panel, which measure their links to all of it; the supervisor talks to no others. Scouts find newcomers
// for it, and those that others outdo, or that lie furthest from the records' ways, drop out.

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
)

const (
	smallMesh = 32 // peers; in a mesh no larger a descent sees about all, and there is no shortlist

	// Beside the peers in use. These were fitted to simulated meshes of 10,000 peers.
	panelSize     = 8
	shortlistSize = 72
	maxNewcomers  = 60

	sweepLasts    = time.Minute
	termLasts     = 2 * time.Second      // on the panel
	roundPatience = 4 * network.Patience // with links that are not measured
)

// A sweep is one search of a large mesh. It starts with a descent from the top, and with each scout at its
// own clusters. Its slices are replaced, never changed.
type sweep struct {
	began    time.Time
	Scouting bool             // some scout has more to measure
	scouts   map[string]scout // by daemon
	opened   map[network.Cluster]opening

	finds     []find   // the best first
	tried     []string // the finds that have had their place on the shortlist
	newcomers []seat   // on the shortlist until they are measured
	terms     []seat   // on the panel, past and present
	panel     []string
}

// A seat is a peer's place on the shortlist or the panel.
type seat struct {
	peer  string
	since time.Time
}

// Sweeping reports whether the topology is mapped onto its shortlist, with no descent from the top.
func (s *sweep) Sweeping(now time.Time) bool { return s.scouts != nil && now.Sub(s.began) < sweepLasts }

// beginSweep puts the peers that a descent has come down to on the shortlist.
func (d *Descent) beginSweep() {
	d.State.sweep = sweep{began: d.Now, scouts: map[string]scout{}, opened: map[network.Cluster]opening{}}
	found := distinct(peersAt(d.sites))
	d.welcome(found[:min(len(found), maxNewcomers)])
	d.enlist(slices.Concat(d.State.Shortlist, found))
}

// round maps the graph onto the shortlist, and asks for what the next round needs.
func (d *Descent) round() {
	sites := d.best.sites()
	for _, id := range d.State.Shortlist {
		sites = append(sites, network.Cluster{Peer: id})
	}
	b := d.problem(sites...)
	b.trustOnlyMeasured(d.present, d.best)
	best, plans := b.Replan(b.mapping(d.best), d.effort())
	d.final, d.shortlisted, d.best = b, true, b.arrangement(best)
	var useful []string
	for _, m := range plans {
		useful = append(useful, peersAt(b.arrangement(m).sites())...)
	}
	for _, i := range b.OnTheWay(best) {
		useful = append(useful, b.sites[i].Peer)
	}

	// An anchor behind a congested link is the last to answer, and the one that most needs a newcomer.
	anchors := d.anchors()
	d.State.newcomers = slices.DeleteFunc(slices.Clone(d.State.newcomers), func(n seat) bool {
		return d.View.Knows(n.peer, anchors) || d.Now.Sub(n.since) >= roundPatience
	})
	finds, probes := d.scout()
	d.welcome(d.admit(finds, maxNewcomers-len(d.State.newcomers)))
	d.enlist(useful)
	d.measureShortlist(b, probes)
}

func (d *Descent) welcome(peers []string) {
	for _, id := range peers {
		d.State.newcomers = append(d.State.newcomers, seat{id, d.Now})
	}
}

// trustOnlyMeasured takes two daemons to be cut off unless their link is measured, or some arrangement uses it.
// A tab's links are not all measured, and are taken to be its daemon's.
func (b *problem) trustOnlyMeasured(arrangements ...arrangement) {
	k, way, n := b.model, b.Way, len(b.sites)
	trusted := make([]bool, n*n)
	for _, a := range arrangements {
		for _, f := range b.Flows(b.mapping(a)) {
			trusted[f.From*n+f.To] = true
		}
	}
	for i, from := range b.sites {
		for j, to := range b.sites[:i+1] {
			if k.peers[from.Peer].GetBrowser() || k.View.Knows(from.Peer, []string{to.Peer}) {
				trusted[i*n+j], trusted[j*n+i] = true, true
			}
		}
	}
	b.Way = func(from, to int) mapping.Way {
		if trusted[from*n+to] {
			return way(from, to)
		}
		return mapping.Way{Delay: mapping.Unreachable, Bandwidth: 1}
	}
}

// measureShortlist subscribes to the links from the panel to all the shortlist, and to those that probes measure.
func (d *Descent) measureShortlist(b *problem, probes map[string][]string) {
	inUse := map[string][]string{}
	for _, f := range b.Flows(b.mapping(d.best)) {
		inUse[b.sites[f.From].Peer] = append(inUse[b.sites[f.From].Peer], b.sites[f.To].Peer)
	}
	for _, id := range d.State.panel {
		if d.peers[id].Daemon() {
			d.Subscriptions.AskOf(d.Now, id, slices.Concat(d.State.Shortlist, probes[id]), inUse[id])
		}
	}
	for id, peers := range probes {
		if !slices.Contains(d.State.panel, id) {
			d.Subscriptions.AskOf(d.Now, id, peers, nil)
		}
	}
}

// enlist makes the shortlist the peers that the graph is on or may go to, the first of some others, and the newcomers.
func (d *Descent) enlist(others []string) {
	gone := func(id string) bool { return d.peers[id] != nil && !d.peers[id].Alive }
	used := distinct(peersAt(slices.Concat([]network.Cluster{{Peer: d.Self}}, d.present.sites(), d.best.sites())))
	list := distinct(slices.Concat(used, slices.DeleteFunc(others, gone)))
	list = list[:min(len(list), len(used)+shortlistSize)]
	d.State.panel = slices.Concat(used, d.rotate(list[len(used):]))
	list = append(list, peersAt(d.topRanked())...)
	for _, n := range d.State.newcomers {
		list = append(list, n.peer)
	}
	d.State.Shortlist = distinct(list)
}

// rotate returns those that are on the panel beside the peers in use. Each candidate has one term there, the first first.
// Only so are the links between them measured, and some relays help only in pairs.
func (d *Descent) rotate(candidates []string) (serving []string) {
	for _, t := range d.State.terms {
		if d.Now.Sub(t.since) < termLasts {
			serving = append(serving, t.peer)
		}
	}
	for _, id := range candidates {
		if len(serving) < panelSize && d.peers[id].Daemon() && !slices.ContainsFunc(d.State.terms, func(t seat) bool { return t.peer == id }) {
			serving, d.State.terms = append(serving, id), append(slices.Clip(d.State.terms), seat{id, d.Now})
		}
	}
	return serving
}

// anchors lists the supervisor's daemon, and those with a vertex that cannot move.
func (d *Descent) anchors() (daemons []string) {
	for n, site := range d.best.at {
		if !d.vertices[n].movable && d.peers[site.Peer].Daemon() {
			daemons = append(daemons, site.Peer)
		}
	}
	return distinct(append(daemons, d.Self))
}

// distinct returns the first of each id.
func distinct(ids []string) (once []string) {
	seen := make(map[string]bool, len(ids))
	for _, id := range ids {
		if !seen[id] {
			once, seen[id] = append(once, id), true
		}
	}
	return once
}

func peersAt(sites []network.Cluster) []string {
	peers := make([]string, len(sites))
	for i, site := range sites {
		peers[i] = site.Peer
	}
	return peers
}
