package network

import (
	"cmp"
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

// Link returns the latest measurement that one peer has of its link to another, or nil.
func (a *View) Link(from, to string) *wire.Link {
	links, known := a.links[from]
	if !known {
		links = make(map[string]*wire.Link, len(a.Metrics(from).GetLinks()))
		for _, m := range slices.Backward(a.readings[from]) {
			for _, l := range m.GetLinks() {
				links[l.Peer] = l
			}
		}
		a.links[from] = links
	}
	return links[to]
}

// Measured returns what either end knows of a link. A bandwidth that is unknown is infinite.
func (a *View) Measured(from, to string) (w mapping.Way, known bool) {
	out, back := a.Link(from, to), a.Link(to, from)
	w = mapping.Way{
		Delay: cmp.Or(out, back).Delay().Seconds(), Bandwidth: cmp.Or(out.GetBandwidth(), back.GetBandwidth(), math.Inf(1)),
		Queue: float64(out.GetQueueUs()) / 1e6, Traffic: out.GetTraffic(),
	}
	if a.tabs[from] || a.tabs[to] {
		w.Delay, w.Queue = max(w.Delay-tabSlack, 0), 0
	}
	return w, out != nil || back != nil
}

// Way returns the network between two peers. What has not been measured is taken
// to be as it is by way of their coordinators.
func (a *View) Way(from, to string) mapping.Way {
	w, known := a.Measured(from, to)
	if known && !math.IsInf(w.Bandwidth, 1) {
		return w
	}
	delay, bandwidth := a.estimate(from, to)
	if w.Bandwidth = bandwidth; !known {
		w.Delay = delay
	}
	return w
}

// Knows reports whether the links from a daemon to some others are all measured. Tabs are passed over.
func (a *View) Knows(daemon string, peers []string) bool {
	return !slices.ContainsFunc(peers, func(id string) bool {
		return id != daemon && !a.tabs[id] && a.Link(daemon, id) == nil && a.Link(id, daemon) == nil
	})
}

// Delay returns that of the Way between two peers, which may be the same.
func (a *View) Delay(from, to string) float64 {
	if from == to {
		return 0
	}
	return a.Way(from, to).Delay
}

// estimate follows coordinators upwards from whichever end is lower in the hierarchy, until the two ends
// meet or have a measured link.
func (a *View) estimate(from, to string) (delay, bandwidth float64) {
	bandwidth = math.Inf(1)
	cross := func(x, y string) bool {
		w, known := a.Measured(x, y)
		if w.Cut() { // which says nothing of the links beneath
			return false
		}
		delay, bandwidth = delay+w.Delay, min(bandwidth, w.Bandwidth)
		return known
	}
	for range 2 * maxLevels {
		up, climbs := a.above[from]
		switch down, descends := a.above[to]; {
		case climbs && (!descends || up.Level <= down.Level):
			cross(from, up.Peer)
			from = up.Peer
		case descends:
			cross(down.Peer, to)
			to = down.Peer
		default:
			return delay + a.farthest, bandwidth
		}
		if from == to || cross(from, to) {
			break
		}
	}
	return delay, bandwidth
}

// Reserved sums what other topologies of at least some priority have reserved on a peer: its cores, and
// the bandwidth towards another peer.
func (a *View) Reserved(peer, towards string, priority float64) (cores, bandwidth float64) {
	for _, r := range a.Metrics(a.DaemonOf(peer)).GetReservations() {
		if r.Peer == peer && r.Priority >= priority {
			cores, bandwidth = cores+r.Cores, bandwidth+r.Bandwidth[towards]
		}
	}
	return cores, bandwidth
}
