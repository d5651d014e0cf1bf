package network

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

const (
	// reportLifetime is how long a link report counts after it arrived,
	// so that a peer which was found to be far is not looked at again at once.
	reportLifetime = time.Minute

	// tabSlack is the seconds taken off a tab's measured delay. A tab answers heartbeats from its page's
	// thread, over a radio that sleeps when idle, so they take longer than its records do.
	tabSlack = 0.050

	maxLevels = 16
)

// A View is the part of the network that link reports have described: links, clusters and reservations.
// Its answers never change. It caches lookups, so it is for one goroutine.
type View struct {
	reports Reports

	readings  map[string][]*wire.Metrics       // by peer, the newest first
	links     map[string]map[string]*wire.Link // the newest in the readings, by both ends; filled as needed
	clusters  map[Cluster]*wire.Cluster
	summaries map[Cluster]*wire.Summary
	above     map[string]Cluster // the lowest cluster that a peer is in and does not coordinate
	homes     map[string]string  // the coordinator of a peer's cluster of level 1
	tabs      map[string]bool
	farthest  float64 // the longest delay that was seen, which is assumed where nobody has measured
}

// A Cluster is named by its coordinator and level. At level 0 it is that peer alone.
type Cluster struct {
	Peer  string
	Level uint32
}

// HomeOf returns the coordinator of a peer's cluster of level 1, or nothing.
func (a *View) HomeOf(peer string) string { return a.homes[peer] }

// Clustered reports whether some report puts a peer in a cluster of level 1.
func (a *View) Clustered(peer string) bool {
	_, known := a.homes[peer]
	return known
}

// Peers lists those that the reports tell of, in any order and with repeats.
func (a *View) Peers() []string {
	peers := slices.Collect(maps.Keys(a.readings))
	for peer, c := range a.above {
		peers = append(peers, peer, c.Peer) // the root is above others, and under none
	}
	return peers
}

// Summary returns what a cluster's coordinator says of all the peers beneath it, or nil.
func (a *View) Summary(c Cluster) *wire.Summary { return a.summaries[c] }

// NewView combines link reports. Where they disagree, the newest counts.
func NewView(now time.Time, rs Reports, peers wire.Peers) *View {
	rs = rs.current(now)
	size := len(rs)
	for _, r := range rs {
		for _, c := range r.Clusters {
			size += len(c.Members)
		}
	}
	a := &View{
		reports:  rs,
		readings: make(map[string][]*wire.Metrics, size), clusters: map[Cluster]*wire.Cluster{}, summaries: make(map[Cluster]*wire.Summary, size),
		above: make(map[string]Cluster, size), homes: make(map[string]string, size), tabs: map[string]bool{}, links: map[string]map[string]*wire.Link{},
	}
	for _, daemon := range slices.SortedFunc(maps.Keys(a.reports), func(x, y string) int {
		return cmp.Or(a.reports[x].at.Compare(a.reports[y].at), cmp.Compare(x, y))
	}) {
		s := a.reports[daemon]
		for _, c := range s.Clusters {
			a.clusters[Cluster{daemon, c.Level}] = c
			for _, m := range c.Members {
				a.enter(m.Peer, Cluster{daemon, c.Level})
				a.summaries[Cluster{m.Peer, c.Level - 1}] = m.Summary
				a.readings[m.Peer] = slices.Insert(a.readings[m.Peer], 0, m.Metrics)
			}
		}
		below := daemon
		for n, coordinator := range s.Chain {
			a.enter(below, Cluster{coordinator, uint32(n + 1)})
			below = coordinator
		}
		for _, l := range s.Metrics.GetLinks() {
			if l.DelayUs < hierarchy.Farthest {
				a.farthest = max(a.farthest, l.Delay().Seconds())
			}
		}
	}
	for daemon, s := range a.reports { // a daemon knows its own state best, and says so at once
		a.readings[daemon] = slices.Insert(a.readings[daemon], 0, s.Metrics)
	}
	for _, p := range peers {
		if p.Browser && p.Alive {
			a.enterTab(p.Id)
		}
	}
	return a
}

func (a *View) enter(peer string, c Cluster) {
	if c.Level == 1 {
		a.homes[peer] = c.Peer
	}
	if peer != c.Peer {
		a.above[peer] = c
	}
}

// enterTab puts a tab under the nearest daemon that is linked to it.
func (a *View) enterTab(tab string) {
	a.tabs[tab] = true
	var nearest *wire.Link
	for _, daemon := range slices.Sorted(maps.Keys(a.readings)) {
		if l := a.Link(daemon, tab); l != nil && (nearest == nil || l.DelayUs < nearest.DelayUs) {
			nearest, a.above[tab], a.homes[tab] = l, Cluster{Peer: daemon}, a.homes[daemon]
		}
	}
}

// Top returns the highest cluster that a daemon is under, if it has said.
func (a *View) Top(daemon string) (top Cluster, known bool) {
	chain := a.reports[daemon].GetChain()
	if len(chain) == 0 || len(chain) > maxLevels {
		return top, false
	}
	return Cluster{chain[len(chain)-1], uint32(len(chain))}, true
}

// Chain lists the clusters that a daemon has said it is under, from level 1 to the top.
func (a *View) Chain(daemon string) (chain []Cluster) {
	for n, coordinator := range a.reports[daemon].GetChain() {
		chain = append(chain, Cluster{coordinator, uint32(n + 1)})
	}
	return chain
}

// Described returns what a cluster's coordinator has said of it, or nil.
func (a *View) Described(c Cluster) *wire.Cluster { return a.clusters[c] }

// Members lists what is directly in a cluster: clusters, or daemons and their tabs.
func (a *View) Members(c Cluster) (members []Cluster) {
	for _, m := range a.clusters[c].GetMembers() {
		members = append(members, Cluster{m.Peer, c.Level - 1})
	}
	for _, tab := range slices.Sorted(maps.Keys(a.tabs)) {
		if c.Level == 1 && a.homes[tab] == c.Peer {
			members = append(members, Cluster{Peer: tab})
		}
	}
	return members
}

// DaemonOf returns the daemon that speaks for a peer: itself, or a tab's nearest.
func (a *View) DaemonOf(peer string) string {
	if a.tabs[peer] {
		return a.above[peer].Peer
	}
	return peer
}

// Metrics returns the latest that were reported of a peer, or nil.
func (a *View) Metrics(peer string) *wire.Metrics {
	if readings := a.readings[peer]; len(readings) > 0 {
		return readings[0]
	}
	return nil
}
