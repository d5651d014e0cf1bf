package optimize

// In a large mesh, a running topology is mapped onto a shortlist of peers, among which every link is
// measured. Scouts find peers for it, which join in batches, and those that no good mapping has
// used for longest drop out.

import (
	"cmp"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
)

const (
	smallMesh     = 32 // peers; in a mesh no larger a descent sees about all, and there is no shortlist
	shortlistSize = 48 // beside the peers in use
	batch         = shortlistSize * 2 / 3
	maxFinds      = roundsPerSweep * batch // that wait for a place

	sweepLasts    = time.Minute
	roundPatience = 2 * network.Patience // with links that are not measured
)

// A sweep is one search of a large mesh. It starts with a descent from the top, and with each scout at its
// own clusters. Its slices are replaced, never changed.
type sweep struct {
	began    time.Time
	scouts   map[string]scout // by daemon
	finds    []find           // the best first
	tried    []string         // the finds that have had their place on the shortlist
	admitted time.Time        // when the last of those did
}

// Sweeping reports whether the topology is mapped onto its shortlist, with no descent from the top.
func (s *sweep) Sweeping(now time.Time) bool { return s.scouts != nil && now.Sub(s.began) < sweepLasts }

// beginSweep puts the peers that a descent has come down to on the shortlist.
func (d *Descent) beginSweep() {
	d.State.sweep = sweep{began: d.Now, scouts: map[string]scout{}}
	d.enlist(append(peersAt(d.sites), d.State.Shortlist...))
}

// round maps the graph onto the shortlist, and asks for what the next round needs.
func (d *Descent) round() {
	sites, measured := d.best.sites(), distinct(peersAt(slices.Concat(d.present.sites(), d.best.sites())))
	var unmeasured []string
	for _, id := range d.State.Shortlist {
		// A tab's links are not all measured, and are taken to be its daemon's.
		if d.peers[id].GetBrowser() || d.View.Knows(id, measured) {
			sites, measured = append(sites, network.Cluster{Peer: id}), append(measured, id)
		} else {
			unmeasured = append(unmeasured, id)
		}
	}
	b := d.problem(sites...)
	best, good := b.Replan(b.mapping(d.best), d.effort())
	d.final, d.shortlisted, d.best = b, true, b.arrangement(best)
	var useful []string
	for _, m := range good {
		useful = append(useful, peersAt(b.arrangement(m).sites())...)
	}
	finds, probes := d.scout()
	d.queue(finds)
	if len(unmeasured) == 0 || d.Now.Sub(d.State.admitted) >= roundPatience {
		unmeasured = d.admit()
	}
	d.enlist(slices.Concat(useful, unmeasured, d.State.Shortlist))
	d.measureShortlist(probes)
}

// queue adds finds to those that wait for a place on the shortlist, the best first.
func (d *Descent) queue(finds []find) {
	finds = append(finds, d.State.finds...)
	slices.SortStableFunc(finds, func(a, b find) int { return cmp.Compare(a.detour, b.detour) })
	seen := map[string]bool{}
	for _, id := range slices.Concat(d.State.tried, d.State.Shortlist) {
		seen[id] = true
	}
	finds = slices.DeleteFunc(finds, func(f find) bool {
		p, again := d.peers[f.peer], seen[f.peer]
		seen[f.peer] = true
		return again || p != nil && !filter.MayRelay(d.Graph, p)
	})
	d.State.finds = finds[:min(len(finds), maxFinds)]
}

// admit takes the next batch from the queue.
func (d *Descent) admit() (peers []string) {
	for _, f := range d.State.finds[:min(len(d.State.finds), batch)] {
		peers = append(peers, f.peer)
	}
	d.State.finds, d.State.admitted = d.State.finds[len(peers):], d.Now
	d.State.tried = slices.Concat(d.State.tried, peers)
	return peers
}

// measureShortlist subscribes to all the links within the shortlist, and to those from some of its daemons to others.
func (d *Descent) measureShortlist(probes map[string][]string) {
	for _, id := range d.State.Shortlist {
		if p := d.peers[id]; p == nil || p.Daemon() { // a huge mesh's peers are looked up once they are on the list
			d.Subscriptions.AskOf(d.Now, id, slices.Concat(d.State.Shortlist, probes[id]))
		}
	}
}

// enlist makes the shortlist the peers that the graph is on or may go to, and the first of some others.
func (d *Descent) enlist(others []string) {
	needed := distinct(peersAt(slices.Concat([]network.Cluster{{Peer: d.Self}}, d.present.sites(), d.best.sites(), d.topRanked())))
	list := distinct(append(needed, slices.DeleteFunc(others, func(id string) bool { return d.peers[id] != nil && !d.peers[id].Alive })...))
	d.State.Shortlist = list[:min(len(list), len(needed)+shortlistSize)]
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
