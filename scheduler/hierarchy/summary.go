package hierarchy

// What a daemon says of itself, and of the peers beneath it.

import (
	"cmp"
	"maps"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// takeStock brings the daemon's own entry in each of its clusters up to date.
func (c *Coordinator) takeStock() {
	if !c.stale {
		return
	}
	for _, cl := range c.led {
		own := cl.members[c.self]
		if now := c.attendance(cl.level, cl.ids()); own.Attend == nil || attendShift(own.Attend, now) > slight || c.due(own.until) {
			own.Attend, own.until, cl.chart, cl.tidy = now, c.now.Add(refresh), nil, false
		}
	}
}

// attendance describes the daemon as a member at a level.
func (c *Coordinator) attendance(level uint32, mates []string) *wire.Attend {
	a := &wire.Attend{Level: level, Limit: uint32(c.size)}
	if below := c.cluster(level - 1); below != nil {
		a.Size, a.Summary, a.Bids = uint32(len(below.members)), below.summary(), below.bids()
		if ch := below.distances(); ch.complete {
			a.SpanUs = uint32(ch.span(ch.all()))
		}
	} else {
		tabs := c.tabs()
		mates = slices.Concat(mates, tabs)
		parts := []*wire.Summary{summarize(c.peers.byID[c.self], c.metrics)}
		for _, id := range tabs {
			parts = append(parts, summarize(c.peers.byID[id], c.peers.byID[id].Metrics))
		}
		a.Summary, a.Bids = combine(parts), c.bids()
	}
	var reservations []*wire.Reservation
	for _, r := range c.Reservations() { // without their profiles, which only its own surveyors get
		reservations = append(reservations, &wire.Reservation{Peer: r.Peer, Topology: r.Topology, Priority: r.Priority, Cores: r.Cores, Bandwidth: r.Bandwidth})
	}
	a.Metrics = c.reading(mates, reservations)
	return a
}

// reading returns the daemon's metrics, with only some of its links.
func (c *Coordinator) reading(peers []string, reservations []*wire.Reservation) *wire.Metrics {
	own := cmp.Or(c.metrics, new(wire.Metrics))
	m := &wire.Metrics{
		Load: own.Load, Cpu: own.Cpu, MemoryTotal: own.MemoryTotal, MemoryFree: own.MemoryFree,
		Battery: own.Battery, Charging: own.Charging, Reservations: reservations,
	}
	for _, id := range peers {
		if l := c.links[id]; l != nil {
			m.Links = append(m.Links, l)
		}
	}
	slices.SortFunc(m.Links, func(a, b *wire.Link) int { return cmp.Compare(a.Peer, b.Peer) })
	m.Links = slices.Compact(m.Links)
	return m
}

func summarize(p *wire.Peer, m *wire.Metrics) *wire.Summary {
	s := &wire.Summary{Peers: 1}
	if p == nil || p.Paused || p.View != "" {
		return s
	}
	s.Spare, s.Traits = float64(p.Cores)*p.Speed*(1-m.GetLoad()), slices.Clone(p.Capabilities)
	for key, value := range p.Labels {
		s.Traits = append(s.Traits, key+"="+value)
	}
	if p.Browser {
		s.Traits = append(s.Traits, wire.TraitBrowser)
	}
	return s
}

func combine(parts []*wire.Summary) *wire.Summary {
	s := new(wire.Summary)
	for _, p := range parts {
		s.Peers, s.Spare = s.Peers+p.GetPeers(), max(s.Spare, p.GetSpare())
		s.Traits, s.MoreTraits = append(s.Traits, p.GetTraits()...), s.MoreTraits || p.GetMoreTraits()
	}
	slices.Sort(s.Traits)
	if s.Traits = slices.Compact(s.Traits); len(s.Traits) > maxTraits {
		s.Traits, s.MoreTraits = s.Traits[:maxTraits], true
	}
	return s
}

func (cl *cluster) summary() *wire.Summary {
	parts := make([]*wire.Summary, 0, len(cl.members))
	for m := range maps.Values(cl.members) {
		parts = append(parts, m.GetSummary())
	}
	return combine(parts)
}
