package cluster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A usage is what topologies have reserved of a daemon and its tabs. A supervisor is told only the
// others' totals, by peer and priority, so that its link reports do not grow with their number.
type usage struct {
	each   map[string][]*wire.Reservation // by topology
	totals []*wire.Reservation            // in the order of byPeerAndPriority
}

func byPeerAndPriority(a, b *wire.Reservation) int {
	return cmp.Or(cmp.Compare(a.Peer, b.Peer), cmp.Compare(a.Priority, b.Priority))
}

func newUsage(reservations []*wire.Reservation) *usage {
	u := &usage{each: map[string][]*wire.Reservation{}}
	for _, r := range reservations {
		u.each[r.Topology] = append(u.each[r.Topology], r)
		at, found := slices.BinarySearchFunc(u.totals, r, byPeerAndPriority)
		if !found {
			u.totals = slices.Insert(u.totals, at, &wire.Reservation{Peer: r.Peer, Priority: r.Priority})
		}
		u.totals[at] = plus(u.totals[at], r, 1)
	}
	return u
}

// without returns the totals of all topologies but one.
func (u *usage) without(topology string) []*wire.Reservation {
	totals := slices.Clone(u.totals)
	for _, r := range u.each[topology] {
		at, _ := slices.BinarySearchFunc(totals, r, byPeerAndPriority)
		totals[at] = plus(totals[at], r, -1)
	}
	return slices.DeleteFunc(totals, func(r *wire.Reservation) bool { return r.Cores == 0 && len(r.Bandwidth) == 0 })
}

// plus returns a total with a multiple of r added. Rounding leaves nothing negative.
func plus(total, r *wire.Reservation, times float64) *wire.Reservation {
	sum := &wire.Reservation{Peer: total.Peer, Priority: total.Priority, Cores: max(total.Cores+times*r.Cores, 0), Bandwidth: map[string]float64{}}
	maps.Copy(sum.Bandwidth, total.Bandwidth)
	for peer, bytes := range r.Bandwidth {
		if sum.Bandwidth[peer] += times * bytes; sum.Bandwidth[peer] <= 0 {
			delete(sum.Bandwidth, peer)
		}
	}
	return sum
}

// usages holds those that one round of link reports needs, by daemon, so that each is summed once.
type usages map[string]*usage

// seenBy returns a daemon's metrics as a topology is told them.
func (us usages) seenBy(topology, daemon string, m *wire.Metrics) *wire.Metrics {
	if len(m.GetReservations()) == 0 {
		return m
	}
	if us[daemon] == nil {
		us[daemon] = newUsage(m.Reservations)
	}
	seen := machineOf(m)
	seen.Links, seen.Reservations = m.Links, us[daemon].without(topology)
	return seen
}
