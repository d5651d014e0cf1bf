package optimize

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
)

// The bounds of a neighbour search. None of them grows with the mesh.
const (
	smallMesh = 32 // peers; in a mesh this small a descent sees about all, and needs no neighbour search

	maxPinned        = 16   // pinned daemons that search
	relayCandidates  = 256  // nearby peers that each pinned daemon probes when looking for a relay
	secondProbers    = 2    // other pinned daemons that probe the same peers
	sharedCandidates = 112  // the best of those peers, in total, which every pinned daemon then probes
	shortlistedExits = 28   // of those, the ones shortlisted as the best way out for one pinned daemon
	shortlistedHubs  = 16   // and the ones shortlisted for being near all pinned daemons
	maxSearched      = 1024 // clusters remembered as probed; beyond that, coordinators have changed and the record starts anew
)

// pinnedDaemons lists the daemons that have vertices which cannot move.
func (k *Model) pinnedDaemons() (pinned []string) {
	for n, site := range k.present.at {
		if !k.vertices[n].movable && k.peers[site.Peer].Daemon() && !slices.Contains(pinned, site.Peer) {
			pinned = append(pinned, site.Peer)
		}
	}
	return pinned[:min(len(pinned), maxPinned)]
}

// A neighbourSearch is the last steps of a descent in a large mesh. It looks for peers that the
// hierarchy hides. A cluster's summary says little of a member whose own link is congested, and the
// way around such a link is through one particular neighbour, often in another cluster. So each
// pinned daemon (one with a vertex that cannot move) probes the peers near it, and the graph is
// mapped once more onto a shortlist among which every link is measured.
type neighbourSearch struct{ *Descent }

// then sets the descent's next step.
func (s neighbourSearch) then(next func(neighbourSearch)) {
	s.step = func(d *Descent) { next(neighbourSearch{d}) }
}

func (d *Descent) searchNeighbours() {
	s := neighbourSearch{d}
	s.pinned, s.around = d.pinnedDaemons(), map[string][]network.Cluster{}
	for _, daemon := range s.pinned {
		if above, known := d.View.Over(daemon, 3); known {
			s.around[daemon] = []network.Cluster{above}
		}
	}
	s.open(0, neighbourSearch.chooseClusters)
}

// chooseClusters gives each pinned daemon two clusters of level 2 to probe: its own, and the nearest
// that it has not probed yet. Clusters form by their coordinators' links, so close neighbours may be in
// different ones.
func (s neighbourSearch) chooseClusters() {
	if s.State.searched == nil || len(s.State.searched) > maxSearched {
		s.State.searched = map[[2]string]bool{}
	}
	for _, daemon := range s.pinned {
		own, known := s.View.Over(daemon, 2)
		if !known {
			continue
		}
		rest := slices.DeleteFunc(slices.Clone(s.around[daemon]), func(c network.Cluster) bool { return c == own || s.State.searched[[2]string{daemon, c.Peer}] })
		rest = least(rest, 1, func(c network.Cluster) float64 { return s.delay(daemon, c.Peer) })
		if s.around[daemon] = append([]network.Cluster{own}, rest...); len(rest) > 0 {
			s.State.searched[[2]string{daemon, rest[0].Peer}] = true
		}
	}
	s.open(0, func(s neighbourSearch) { s.open(secondProbers, neighbourSearch.compare) })
}

// open replaces the clusters around each pinned daemon by their members. That daemon probes them, and so
// do some number of other pinned daemons.
func (s neighbourSearch) open(others int, next func(neighbourSearch)) {
	for _, daemon := range s.pinned {
		for _, c := range s.around[daemon] {
			s.ask(c)
		}
	}
	s.then(func(s neighbourSearch) {
		for i, daemon := range s.pinned {
			var members []network.Cluster
			for _, c := range s.around[daemon] {
				members = append(members, s.View.Members(c)...)
			}
			s.around[daemon] = members[:min(len(members), relayCandidates)]
			s.askBetween(s.from(i, others), peersAt(s.around[daemon]))
		}
		s.then(next)
	})
}

// from lists a pinned daemon and so many of those after it.
func (s neighbourSearch) from(i, others int) []string {
	return slices.Concat(s.pinned[i:], s.pinned[:i])[:min(len(s.pinned), 1+others)]
}

// meanDelay is the mean delay from some pinned daemons to a site.
func (s neighbourSearch) meanDelay(pinned []string, site network.Cluster) (mean float64) {
	for _, daemon := range pinned {
		mean += s.delay(daemon, site.Peer) / float64(len(pinned))
	}
	return mean
}

// bestExits returns the sites through which a pinned daemon is nearest to some others.
func (s neighbourSearch) bestExits(daemon string, others []string, sites []network.Cluster, n int) []network.Cluster {
	return least(sites, n, func(site network.Cluster) float64 { return s.delay(daemon, site.Peer) + s.meanDelay(others, site) })
}

// compare has every pinned daemon probe the best of what all have found.
func (s neighbourSearch) compare() {
	pool := slices.Concat(s.State.Found, s.sites)
	for i, daemon := range s.pinned {
		pool = append(pool, s.bestExits(daemon, s.from(i, secondProbers)[1:], s.around[daemon], sharedCandidates/len(s.pinned))...)
	}
	pool = slices.DeleteFunc(distinct(pool), func(site network.Cluster) bool {
		return site.Level > 0 || !filter.MayRelay(s.Graph, s.peers[site.Peer])
	})
	s.askBetween(s.pinned, peersAt(pool))
	s.then(func(s neighbourSearch) { s.shortlist(pool) })
}

func (s neighbourSearch) shortlist(pool []network.Cluster) {
	finds := least(pool, shortlistedHubs, func(site network.Cluster) float64 { return s.meanDelay(s.pinned, site) })
	for i, daemon := range s.pinned {
		finds = append(finds, s.bestExits(daemon, s.from(i, maxPinned)[1:], pool, shortlistedExits/len(s.pinned))...)
	}
	list := distinct(slices.Concat(s.present.sites(), s.best.sites(), finds))
	s.State.Found = finds
	s.askBetween(peersAt(list), peersAt(list))
	s.then(func(s neighbourSearch) {
		s.final, s.shortlisted = s.problem(list...), true
		s.best = s.final.arrangement(s.final.Replan(s.final.mapping(s.best), s.effort()))
	})
}

func (k *Model) delay(from, to string) float64 {
	if from == to {
		return 0
	}
	return k.View.Way(from, to).Delay
}

// askBetween subscribes to the links from each of some daemons to some peers.
func (k *Model) askBetween(daemons, peers []string) {
	for _, daemon := range daemons {
		if k.peers[daemon].Daemon() {
			k.Subscriptions.AskOf(k.Now, daemon, peers)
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
