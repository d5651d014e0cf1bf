package scheduler

// The last steps of a descent in a large mesh. A coordinator says little of a member whose own
// link is congested, and the way round that is through one particular neighbour, often of
// another cluster. So the peers that the graph is tied to look around them for a way out, and
// the graph is mapped once more onto a shortlist among which every link is measured.

import (
	"cmp"
	"slices"
)

// None of these grows with the mesh.
const (
	smallMesh = 32 // peers, of which a descent sees about all anyway

	maxAnchors = 16
	inSight    = 256  // the peers around an anchor that it measures
	witnesses  = 2    // the other anchors that measure them too
	pooled     = 112  // of those peers, for all anchors together, that every anchor measures
	exits      = 28   // of those again, that are shortlisted as ways out
	hubs       = 16   // that are shortlisted for being near all anchors
	maxSwept   = 1024 // after which, since coordinators have changed, it all begins again
)

// A trail is what one descent's scouting leaves to the next.
type trail struct {
	finds []cluster
	swept map[[2]string]bool // by anchor, and coordinator at level 2
}

// anchors lists the daemons that have vertices which cannot move.
func (k *sketch) anchors() (anchors []string) {
	for n, site := range k.present.at {
		if !k.vertices[n].movable && k.peers[site.peer].Daemon() && !slices.Contains(anchors, site.peer) {
			anchors = append(anchors, site.peer)
		}
	}
	return anchors[:min(len(anchors), maxAnchors)]
}

// A scout finds the shortlist.
type scout struct {
	*descent
	anchors []string
	around  map[string][]cluster // by anchor: what it is choosing from
}

func (d *descent) scout() {
	s := &scout{descent: d, anchors: d.anchors(), around: map[string][]cluster{}}
	for _, anchor := range s.anchors {
		if above, known := d.atlas.over(anchor, 3); known {
			s.around[anchor] = []cluster{above}
		}
	}
	s.open(0, s.sweep)
}

// sweep has each anchor look into its own cluster of level 2, and the nearest that it has not
// looked into yet. Clusters form by their coordinators' links, and so part some close neighbours.
func (s *scout) sweep() {
	if s.trail.swept == nil || len(s.trail.swept) > maxSwept {
		s.trail.swept = map[[2]string]bool{}
	}
	for _, anchor := range s.anchors {
		own, known := s.atlas.over(anchor, 2)
		if !known {
			continue
		}
		rest := slices.DeleteFunc(s.around[anchor], func(c cluster) bool { return c == own || s.trail.swept[[2]string{anchor, c.peer}] })
		rest = least(rest, 1, func(c cluster) float64 { return s.delay(anchor, c.peer) })
		if s.around[anchor] = append([]cluster{own}, rest...); len(rest) > 0 {
			s.trail.swept[[2]string{anchor, rest[0].peer}] = true
		}
	}
	s.open(0, func() { s.open(witnesses, s.compare) })
}

// open replaces the clusters around each anchor by their members, which the anchor measures, and so many others.
func (s *scout) open(others int, then func()) {
	for _, anchor := range s.anchors {
		for _, c := range s.around[anchor] {
			s.ask(c)
		}
	}
	s.step = func() {
		for i, anchor := range s.anchors {
			var members []cluster
			for _, c := range s.around[anchor] {
				members = append(members, s.atlas.members(c)...)
			}
			s.around[anchor] = members[:min(len(members), inSight)]
			s.askBetween(s.from(i, others), peersAt(s.around[anchor]))
		}
		s.step = then
	}
}

// from lists an anchor and so many of those after it.
func (s *scout) from(i, others int) []string {
	return slices.Concat(s.anchors[i:], s.anchors[:i])[:min(len(s.anchors), 1+others)]
}

// remoteness is the mean delay from some anchors to a site.
func (s *scout) remoteness(anchors []string, site cluster) (mean float64) {
	for _, anchor := range anchors {
		mean += s.delay(anchor, site.peer) / float64(len(anchors))
	}
	return mean
}

// waysOut returns the sites through which an anchor is nearest to some others.
func (s *scout) waysOut(anchor string, others []string, sites []cluster, n int) []cluster {
	return least(sites, n, func(site cluster) float64 { return s.delay(anchor, site.peer) + s.remoteness(others, site) })
}

// compare has every anchor measure the best of what all have found.
func (s *scout) compare() {
	pool := slices.Concat(s.trail.finds, s.sites)
	for i, anchor := range s.anchors {
		pool = append(pool, s.waysOut(anchor, s.from(i, witnesses)[1:], s.around[anchor], pooled/len(s.anchors))...)
	}
	pool = slices.DeleteFunc(distinct(pool), func(site cluster) bool { return site.level > 0 || !relays(s.Graph, s.peers[site.peer]) })
	s.askBetween(s.anchors, peersAt(pool))
	s.step = func() { s.shortlist(pool) }
}

func (s *scout) shortlist(pool []cluster) {
	finds := least(pool, hubs, func(site cluster) float64 { return s.remoteness(s.anchors, site) })
	for i, anchor := range s.anchors {
		finds = append(finds, s.waysOut(anchor, s.from(i, maxAnchors)[1:], pool, exits/len(s.anchors))...)
	}
	list := distinct(slices.Concat(s.present.sites(), s.best.sites(), finds))
	s.trail.finds = finds
	s.askBetween(peersAt(list), peersAt(list))
	s.step = func() {
		s.final, s.scouted = s.board(list...), true
		s.best = s.final.arrangement(s.final.Replan(s.final.mapping(s.best), s.effort()))
	}
}

func (k *sketch) delay(from, to string) float64 {
	if from == to {
		return 0
	}
	return k.atlas.way(from, to).Delay
}

// askBetween wants the links from each of some daemons to some peers.
func (k *sketch) askBetween(daemons, peers []string) {
	for _, daemon := range daemons {
		if k.peers[daemon].Daemon() {
			k.surveys.askOf(k.Now, daemon, peers)
		}
	}
}

// least returns the n sites that cost the least.
func least(sites []cluster, n int, cost func(cluster) float64) []cluster {
	costs := make(map[cluster]float64, len(sites))
	for _, site := range sites {
		costs[site] = cost(site)
	}
	sites = slices.SortedStableFunc(slices.Values(sites), func(a, b cluster) int { return cmp.Compare(costs[a], costs[b]) })
	return sites[:min(len(sites), n)]
}

func distinct(sites []cluster) (once []cluster) {
	for _, site := range sites {
		if !slices.Contains(once, site) {
			once = append(once, site)
		}
	}
	return once
}

func peersAt(sites []cluster) []string {
	peers := make([]string, len(sites))
	for i, site := range sites {
		peers[i] = site.peer
	}
	return peers
}
