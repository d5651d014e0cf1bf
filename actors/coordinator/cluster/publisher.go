package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// A publisher holds supervisors' link subscriptions, and sends them link reports.
type publisher struct {
	*daemon
	leases   []*lease
	unlinked map[string]time.Time // the daemons that leases name and that have no measured link, and since when
}

// maxLeases is the most link subscriptions that a daemon serves.
const maxLeases = 1024

// reportPause is the least time between two link reports, unless the change is big.
const reportPause = time.Second

// A lease is a link subscription that has not expired.
type lease struct {
	from         wire.Address
	subscription *wire.LinkSubscription
	until        time.Time
	pacer        pacer
	lastSent     *wire.LinkReport
}

// onSubscription starts or renews a lease. The leases are kept newest first.
func (p *publisher) onSubscription(from wire.Address, s *wire.LinkSubscription) {
	held := p.reservations()
	p.leases = slices.DeleteFunc(p.leases, func(l *lease) bool { return l.from == from })
	if len(p.leases) < maxLeases {
		p.leases = slices.Insert(p.leases, 0, &lease{from: from, subscription: s, until: p.now.Add(wire.LinkLease), pacer: pacer{owed: big}})
	}
	// Only what is reserved concerns others.
	p.stale = p.stale || len(held)+len(s.Reservations) > 0
	p.followUnlinked()
}

func (p *publisher) expireLeases() {
	for len(p.leases) > 0 && p.due(p.leases[len(p.leases)-1].until) {
		p.leases, p.stale = p.leases[:len(p.leases)-1], true
	}
}

// reservations returns what topologies use of the daemon and its tabs, by topology. A supervisor's
// replace those of its predecessor, whose lease may not have expired yet.
func (p *publisher) reservations() (all []*wire.Reservation) {
	for _, l := range p.leases {
		all = append(all, l.subscription.Reservations...)
	}
	order := func(a, b *wire.Reservation) int {
		return cmp.Or(cmp.Compare(a.Topology, b.Topology), cmp.Compare(a.Peer, b.Peer))
	}
	slices.SortStableFunc(all, order)
	return slices.CompactFunc(all, func(a, b *wire.Reservation) bool { return order(a, b) == 0 })
}

// followUnlinked brings unlinked up to date.
func (p *publisher) followUnlinked() {
	was := p.unlinked
	p.unlinked = map[string]time.Time{}
	for _, l := range p.leases {
		for _, id := range l.subscription.Peers {
			if p.links[id] == nil && id != p.self && p.peers.byID[id] != nil && !p.peers.byID[id].Browser {
				p.unlinked[id] = cmp.Or(was[id], p.now)
			}
		}
	}
}

// dialling reports whether a lease names a daemon whose link may be measured in a moment.
func (p *publisher) dialling(l *lease) bool {
	return slices.ContainsFunc(l.subscription.Peers, func(id string) bool {
		since, unlinked := p.unlinked[id]
		return unlinked && p.peers.takesPart(id) && !p.due(since.Add(retry))
	})
}

func (p *publisher) sendReports() {
	if len(p.leases) == 0 {
		p.unlinked = nil
		return
	}
	if p.stale {
		p.followUnlinked()
	}
	reservations := p.reservations()
	for _, l := range p.leases {
		if l.lastSent == nil && p.dialling(l) {
			continue
		}
		if (p.stale || len(p.unlinked) > 0) && l.lastSent != nil {
			l.pacer.owed = linkReportChange(l.lastSent, p.linkReport(l, reservations))
		}
		if p.reportIsDue(l.pacer, reportPause) {
			l.lastSent, l.pacer = p.linkReport(l, reservations), pacer{sent: p.now}
			p.mail = append(p.mail, wire.Mail{To: l.from, Body: l.lastSent})
		}
	}
}

func (p *publisher) linkReport(l *lease, reservations []*wire.Reservation) *wire.LinkReport {
	others := slices.DeleteFunc(slices.Clone(reservations), func(r *wire.Reservation) bool {
		return slices.ContainsFunc(l.subscription.Reservations, func(own *wire.Reservation) bool { return own.Topology == r.Topology })
	})
	s := &wire.LinkReport{Metrics: p.ownMetrics(l.subscription.Peers, others), Chain: p.chain()}
	for _, id := range l.subscription.Peers {
		if since, unlinked := p.unlinked[id]; unlinked && p.due(since.Add(patience)) {
			s.Metrics.Links = append(s.Metrics.Links, hierarchy.Unreachable(id))
		}
	}
	for _, cl := range p.led {
		if !slices.Contains(l.subscription.Levels, cl.level) {
			continue
		}
		seen := &wire.Cluster{Level: cl.level, Coordinator: p.self}
		for _, id := range cl.ids() {
			if m := cl.members[id]; m.MemberReport != nil {
				seen.Members = append(seen.Members, &wire.Member{Peer: id, Metrics: m.Metrics, Summary: m.Summary})
			}
		}
		s.Clusters = append(s.Clusters, seen)
	}
	return s
}
