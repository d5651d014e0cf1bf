package scheduler

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

const (
	// remembered is how long a sighting counts after its daemon was last surveyed,
	// so that a peer which was found to be far is not looked at again at once.
	remembered = time.Minute

	// tabSlack is taken off a tab's delay. It answers from its page's thread, over
	// a radio that dozes when idle, so its heartbeats are slower than its records.
	tabSlack = 0.050

	maxLevels = 16
)

// An atlas is the part of the network that a controller has been told of.
type atlas struct {
	sightings map[string]sighting // by daemon
	indexed   bool

	readings  map[string][]*wire.Metrics       // by peer, the newest first
	links     map[string]map[string]*wire.Link // the newest in the readings, by both ends; filled as needed
	clusters  map[cluster]*wire.Cluster
	summaries map[cluster]*wire.Summary
	above     map[string]cluster // the lowest cluster that a peer is in and does not coordinate
	homes     map[string]string  // the coordinator of a peer's cluster of level 1
	tabs      map[string]bool
	farthest  float64 // the longest delay that was seen, which is assumed where nobody has measured
}

type sighting struct {
	*wire.LinkReport
	at time.Time
}

// A cluster is named by its coordinator and level. At level 0 it is that peer alone.
type cluster struct {
	peer  string
	level uint32
}

func (a *atlas) add(now time.Time, daemon string, s *wire.LinkReport) {
	if a.sightings == nil {
		a.sightings = map[string]sighting{}
	}
	maps.DeleteFunc(a.sightings, func(_ string, old sighting) bool { return now.Sub(old.at) > remembered })
	a.sightings[daemon], a.indexed = sighting{s, now}, false
}

// index works out what the sightings say together. The newest has the last word.
func (a *atlas) index(peers wire.Peers) {
	if a.indexed {
		return
	}
	*a = atlas{
		sightings: a.sightings, indexed: true,
		readings: map[string][]*wire.Metrics{}, clusters: map[cluster]*wire.Cluster{}, summaries: map[cluster]*wire.Summary{},
		above: map[string]cluster{}, homes: map[string]string{}, tabs: map[string]bool{}, links: map[string]map[string]*wire.Link{},
	}
	for _, daemon := range slices.SortedFunc(maps.Keys(a.sightings), func(x, y string) int {
		return cmp.Or(a.sightings[x].at.Compare(a.sightings[y].at), cmp.Compare(x, y))
	}) {
		s := a.sightings[daemon]
		for _, c := range s.Clusters {
			a.clusters[cluster{daemon, c.Level}] = c
			for _, m := range c.Members {
				a.enter(m.Peer, cluster{daemon, c.Level})
				a.summaries[cluster{m.Peer, c.Level - 1}] = m.Summary
				a.readings[m.Peer] = slices.Insert(a.readings[m.Peer], 0, m.Metrics)
			}
		}
		below := daemon
		for n, coordinator := range s.Chain {
			a.enter(below, cluster{coordinator, uint32(n + 1)})
			below = coordinator
		}
		for _, l := range s.Metrics.GetLinks() {
			a.farthest = max(a.farthest, l.Delay().Seconds())
		}
	}
	for daemon, s := range a.sightings { // a daemon knows its own state best, and says so at once
		a.readings[daemon] = slices.Insert(a.readings[daemon], 0, s.Metrics)
	}
	for _, p := range peers {
		if p.Browser && p.Alive {
			a.enterTab(p.Id)
		}
	}
}

func (a *atlas) enter(peer string, c cluster) {
	if c.level == 1 {
		a.homes[peer] = c.peer
	}
	if peer != c.peer {
		a.above[peer] = c
	}
}

// enterTab puts a tab under the nearest daemon that is linked to it.
func (a *atlas) enterTab(tab string) {
	a.tabs[tab] = true
	var nearest *wire.Link
	for _, daemon := range slices.Sorted(maps.Keys(a.readings)) {
		if l := a.link(daemon, tab); l != nil && (nearest == nil || l.DelayUs < nearest.DelayUs) {
			nearest, a.above[tab], a.homes[tab] = l, cluster{peer: daemon}, a.homes[daemon]
		}
	}
}

// top returns the highest cluster that a daemon is under, if it has said.
func (a *atlas) top(daemon string) (top cluster, known bool) {
	chain := a.sightings[daemon].GetChain()
	if len(chain) == 0 || len(chain) > maxLevels {
		return top, false
	}
	return cluster{chain[len(chain)-1], uint32(len(chain))}, true
}

// over returns the cluster of some level that a daemon is under, if it has said.
func (a *atlas) over(daemon string, level uint32) (c cluster, known bool) {
	if chain := a.sightings[daemon].GetChain(); len(chain) >= int(level) {
		return cluster{chain[level-1], level}, true
	}
	return c, false
}

// members lists what is directly in a cluster: clusters, or daemons and their tabs.
func (a *atlas) members(c cluster) (members []cluster) {
	for _, m := range a.clusters[c].GetMembers() {
		members = append(members, cluster{m.Peer, c.level - 1})
	}
	for _, tab := range slices.Sorted(maps.Keys(a.tabs)) {
		if c.level == 1 && a.homes[tab] == c.peer {
			members = append(members, cluster{peer: tab})
		}
	}
	return members
}

// daemonOf returns the daemon that speaks for a peer: itself, or a tab's nearest.
func (a *atlas) daemonOf(peer string) string {
	if a.tabs[peer] {
		return a.above[peer].peer
	}
	return peer
}

func (a *atlas) metrics(peer string) *wire.Metrics {
	if readings := a.readings[peer]; len(readings) > 0 {
		return readings[0]
	}
	return nil
}

func (a *atlas) link(from, to string) *wire.Link {
	links, known := a.links[from]
	if !known {
		links = map[string]*wire.Link{}
		for _, m := range slices.Backward(a.readings[from]) {
			for _, l := range m.GetLinks() {
				links[l.Peer] = l
			}
		}
		a.links[from] = links
	}
	return links[to]
}

// measured returns what either end knows of a link. A bandwidth that is unknown is infinite.
func (a *atlas) measured(from, to string) (w mapping.Way, known bool) {
	out, back := a.link(from, to), a.link(to, from)
	w = mapping.Way{
		Delay: cmp.Or(out, back).Delay().Seconds(), Bandwidth: cmp.Or(out.GetBandwidth(), back.GetBandwidth(), math.Inf(1)),
		Queue: float64(out.GetQueueUs()) / 1e6, Traffic: out.GetTraffic(),
	}
	if a.tabs[from] || a.tabs[to] {
		w.Delay, w.Queue = max(w.Delay-tabSlack, 0), 0
	}
	return w, out != nil || back != nil
}

// way returns the network between two peers. What has not been measured is taken
// to be as it is by way of their coordinators.
func (a *atlas) way(from, to string) mapping.Way {
	w, known := a.measured(from, to)
	if known && !math.IsInf(w.Bandwidth, 1) {
		return w
	}
	delay, bandwidth := a.estimate(from, to)
	if w.Bandwidth = bandwidth; !known {
		w.Delay = delay
	}
	return w
}

// estimate climbs from whichever end is lower, until the two meet or have a link.
func (a *atlas) estimate(from, to string) (delay, bandwidth float64) {
	bandwidth = math.Inf(1)
	cross := func(x, y string) bool {
		w, known := a.measured(x, y)
		delay, bandwidth = delay+w.Delay, min(bandwidth, w.Bandwidth)
		return known
	}
	for range 2 * maxLevels {
		up, climbs := a.above[from]
		switch down, descends := a.above[to]; {
		case climbs && (!descends || up.level <= down.level):
			cross(from, up.peer)
			from = up.peer
		case descends:
			cross(down.peer, to)
			to = down.peer
		default:
			return delay + a.farthest, bandwidth
		}
		if from == to || cross(from, to) {
			break
		}
	}
	return delay, bandwidth
}

// held sums what topologies of at least a priority, but for one, have reserved on
// a peer: its cores, and the bandwidth towards another.
func (a *atlas) held(peer, towards, except string, priority float64) (cores, bandwidth float64) {
	for _, r := range a.metrics(a.daemonOf(peer)).GetReservations() {
		if r.Peer == peer && r.Topology != except && r.Priority >= priority {
			cores, bandwidth = cores+r.Cores, bandwidth+r.Bandwidth[towards]
		}
	}
	return cores, bandwidth
}
