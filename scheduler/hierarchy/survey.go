package hierarchy

import (
	"cmp"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// sightingPause is the least time between two sightings, unless the change is big.
const sightingPause = time.Second

// A lease is a survey that holds.
type lease struct {
	from      wire.Address
	survey    *wire.LinkSubscription
	until     time.Time
	sightings pacer
	told      *wire.LinkReport
}

// surveyed keeps the leases in order, the newest first.
func (c *Coordinator) surveyed(from wire.Address, s *wire.LinkSubscription) {
	c.leases = slices.DeleteFunc(c.leases, func(l *lease) bool { return l.from == from })
	if len(c.leases) < maxLeases {
		c.leases = slices.Insert(c.leases, 0, &lease{from: from, survey: s, until: c.now.Add(wire.LinkLease), sightings: pacer{owed: big}})
		c.stale = true
	}
}

func (c *Coordinator) expireLeases() {
	for len(c.leases) > 0 && c.due(c.leases[len(c.leases)-1].until) {
		c.leases, c.stale = c.leases[:len(c.leases)-1], true
	}
}

// Reservations returns what topologies use of the daemon and its tabs, by topology. A
// supervisor's word replaces that of its predecessor, whose lease may still hold.
func (c *Coordinator) Reservations() (all []*wire.Reservation) {
	for _, l := range c.leases {
		all = append(all, l.survey.Reservations...)
	}
	order := func(a, b *wire.Reservation) int {
		return cmp.Or(cmp.Compare(a.Topology, b.Topology), cmp.Compare(a.Peer, b.Peer))
	}
	slices.SortStableFunc(all, order)
	return slices.CompactFunc(all, func(a, b *wire.Reservation) bool { return order(a, b) == 0 })
}

func (c *Coordinator) pushSightings() {
	if len(c.leases) == 0 {
		return
	}
	reservations := c.Reservations()
	for _, l := range c.leases {
		if c.stale && l.told != nil {
			l.sightings.owed = sightingShift(l.told, c.sighting(l, reservations))
		}
		if c.owes(l.sightings, sightingPause) {
			l.told, l.sightings = c.sighting(l, reservations), pacer{sent: c.now}
			c.mail = append(c.mail, wire.Mail{To: l.from, Body: l.told})
		}
	}
}

func (c *Coordinator) sighting(l *lease, reservations []*wire.Reservation) *wire.LinkReport {
	others := slices.DeleteFunc(slices.Clone(reservations), func(r *wire.Reservation) bool {
		return slices.ContainsFunc(l.survey.Reservations, func(own *wire.Reservation) bool { return own.Topology == r.Topology })
	})
	s := &wire.LinkReport{Metrics: c.reading(l.survey.Peers, others), Chain: c.Chain()}
	for _, cl := range c.led {
		if !slices.Contains(l.survey.Levels, cl.level) {
			continue
		}
		seen := &wire.Cluster{Level: cl.level, Coordinator: c.self}
		for _, id := range cl.ids() {
			if m := cl.members[id]; m.Attend != nil {
				seen.Members = append(seen.Members, &wire.Member{Peer: id, Metrics: m.Metrics, Summary: m.Summary})
			}
		}
		s.Clusters = append(s.Clusters, seen)
	}
	return s
}
