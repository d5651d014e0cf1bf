package scheduler

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
)

// None of these grows with the mesh.
const (
	smallMesh = 32 // peers, of which a descent sees about all anyway

	maxPinned        = 16
	relayCandidates  = 256  // the peers around an daemon that it measures
	secondProbers    = 2    // the other pinned that measure them too
	sharedCandidates = 112  // of those peers, for all pinned together, that every daemon measures
	shortlistedExits = 28   // of those again, that are shortlisted as ways out
	shortlistedHubs  = 16   // that are shortlisted for being near all pinned
	maxSearched      = 1024 // after which, since coordinators have changed, it all begins again
)

// A searchHistory is what one neighbourSearch passes on to the next.
type searchHistory struct {
	found    []network.Cluster
	searched map[[2]string]bool // by daemon, and coordinator at level 2
}

// pinnedDaemons lists the daemons that have vertices which cannot move.
func (k *graphModel) pinnedDaemons() (pinned []string) {
	for n, site := range k.present.at {
		if !k.vertices[n].movable && k.peers[site.Peer].Daemon() && !slices.Contains(pinned, site.Peer) {
			pinned = append(pinned, site.Peer)
		}
	}
	return pinned[:min(len(pinned), maxPinned)]
}

// A neighbourSearch finds a shortlist of peers near the pinned daemons.
type neighbourSearch struct {
	*descent
	pinned []string
	around map[string][]network.Cluster // by daemon: what it is choosing from
}

func (d *descent) searchNeighbours() {
	s := &neighbourSearch{descent: d, pinned: d.pinnedDaemons(), around: map[string][]network.Cluster{}}
	for _, daemon := range s.pinned {
		if above, known := d.view.Over(daemon, 3); known {
			s.around[daemon] = []network.Cluster{above}
		}
	}
	s.open(0, s.chooseClusters)
}

// chooseClusters gives each pinned daemon two clusters of level 2 to probe: its own, and the nearest
// that it has not probed yet. Clusters form by their coordinators' links, so close neighbours may be in
// different ones.
func (s *neighbourSearch) chooseClusters() {
	if s.history.searched == nil || len(s.history.searched) > maxSearched {
		s.history.searched = map[[2]string]bool{}
	}
	for _, daemon := range s.pinned {
		own, known := s.view.Over(daemon, 2)
		if !known {
			continue
		}
		rest := slices.DeleteFunc(s.around[daemon], func(c network.Cluster) bool { return c == own || s.history.searched[[2]string{daemon, c.Peer}] })
		rest = least(rest, 1, func(c network.Cluster) float64 { return s.delay(daemon, c.Peer) })
		if s.around[daemon] = append([]network.Cluster{own}, rest...); len(rest) > 0 {
			s.history.searched[[2]string{daemon, rest[0].Peer}] = true
		}
	}
	s.open(0, func() { s.open(secondProbers, s.compare) })
}

// open replaces the clusters around each pinned daemon by their members. That daemon probes them, and so
// do some number of other pinned daemons.
func (s *neighbourSearch) open(others int, then func()) {
	for _, daemon := range s.pinned {
		for _, c := range s.around[daemon] {
			s.ask(c)
		}
	}
	s.step = func() {
		for i, daemon := range s.pinned {
			var members []network.Cluster
			for _, c := range s.around[daemon] {
				members = append(members, s.view.Members(c)...)
			}
			s.around[daemon] = members[:min(len(members), relayCandidates)]
			s.askBetween(s.from(i, others), peersAt(s.around[daemon]))
		}
		s.step = then
	}
}

// from lists an daemon and so many of those after it.
func (s *neighbourSearch) from(i, others int) []string {
	return slices.Concat(s.pinned[i:], s.pinned[:i])[:min(len(s.pinned), 1+others)]
}

// meanDelay is the mean delay from some pinned to a site.
func (s *neighbourSearch) meanDelay(pinned []string, site network.Cluster) (mean float64) {
	for _, daemon := range pinned {
		mean += s.delay(daemon, site.Peer) / float64(len(pinned))
	}
	return mean
}

// bestExits returns the sites through which an daemon is nearest to some others.
func (s *neighbourSearch) bestExits(daemon string, others []string, sites []network.Cluster, n int) []network.Cluster {
	return least(sites, n, func(site network.Cluster) float64 { return s.delay(daemon, site.Peer) + s.meanDelay(others, site) })
}

// compare has every daemon measure the best of what all have found.
func (s *neighbourSearch) compare() {
	pool := slices.Concat(s.history.found, s.sites)
	for i, daemon := range s.pinned {
		pool = append(pool, s.bestExits(daemon, s.from(i, secondProbers)[1:], s.around[daemon], sharedCandidates/len(s.pinned))...)
	}
	pool = slices.DeleteFunc(distinct(pool), func(site network.Cluster) bool {
		return site.Level > 0 || !filter.MayRelay(s.Graph, s.peers[site.Peer])
	})
	s.askBetween(s.pinned, peersAt(pool))
	s.step = func() { s.shortlist(pool) }
}

func (s *neighbourSearch) shortlist(pool []network.Cluster) {
	finds := least(pool, shortlistedHubs, func(site network.Cluster) float64 { return s.meanDelay(s.pinned, site) })
	for i, daemon := range s.pinned {
		finds = append(finds, s.bestExits(daemon, s.from(i, maxPinned)[1:], pool, shortlistedExits/len(s.pinned))...)
	}
	list := distinct(slices.Concat(s.present.sites(), s.best.sites(), finds))
	s.history.found = finds
	s.askBetween(peersAt(list), peersAt(list))
	s.step = func() {
		s.final, s.shortlisted = s.problem(list...), true
		s.best = s.final.arrangement(s.final.Replan(s.final.mapping(s.best), s.effort()))
	}
}

func (k *graphModel) delay(from, to string) float64 {
	if from == to {
		return 0
	}
	return k.view.Way(from, to).Delay
}

// askBetween wants the links from each of some daemons to some peers.
func (k *graphModel) askBetween(daemons, peers []string) {
	for _, daemon := range daemons {
		if k.peers[daemon].Daemon() {
			k.subscriptions.AskOf(k.Now, daemon, peers)
		}
	}
}

// least returns the n sites that cost the least.
func least(sites []network.Cluster, n int, cost func(network.Cluster) float64) []network.Cluster {
	costs := make(map[network.Cluster]float64, len(sites))
	for _, site := range sites {
		costs[site] = cost(site)
	}
	sites = slices.SortedStableFunc(slices.Values(sites), func(a, b network.Cluster) int { return cmp.Compare(costs[a], costs[b]) })
	return sites[:min(len(sites), n)]
}

func distinct(sites []network.Cluster) (once []network.Cluster) {
	for _, site := range sites {
		if !slices.Contains(once, site) {
			once = append(once, site)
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
