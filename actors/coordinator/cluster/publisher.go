package cluster

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// A publisher holds supervisors' link subscriptions, and sends them link reports.
type publisher struct {
	*daemon
	leases   []*lease
	reserved []*wire.Reservation // what topologies use of the daemon and its tabs, by topology; replaced, never changed
	renamed  bool                // there is a new subscription
	rota     rota
	kept     []string             // the peers that leases name, but for those on the rota
	unlinked map[string]time.Time // the daemons among those that have no measured link, and since when
}

// maxLeases is the most link subscriptions that a daemon serves.
const maxLeases = 1024

// reportPause is the least time between two link reports, unless the change is big.
const reportPause = time.Second

// A lease is a link subscription that has not expired.
type lease struct {
	from         wire.Address
	subscription *wire.LinkSubscription
	reserved     []*wire.Reservation // the subscription's, in the copy that first came
	since, until time.Time
	pacer        pacer
	lastSent     *wire.LinkReport
}

// onSubscription starts or renews a lease. The leases are kept newest first.
func (p *publisher) onSubscription(from wire.Address, s *wire.LinkSubscription) {
	reserved := s.Reservations
	if at := slices.IndexFunc(p.leases, func(l *lease) bool { return l.from == from }); at >= 0 {
		if had := p.leases[at].reserved; slices.EqualFunc(had, reserved, func(a, b *wire.Reservation) bool { return proto.Equal(a, b) }) {
			reserved = had // so a mere renewal is no news to anyone
		}
		p.leases = slices.Delete(p.leases, at, at+1)
	}
	if len(p.leases) < maxLeases {
		p.leases = slices.Insert(p.leases, 0, &lease{from: from, subscription: s, reserved: reserved, since: p.now, until: p.now.Add(wire.LinkLease), pacer: pacer{owed: big}})
	}
	p.gatherReservations()
	p.renamed = true
}

func (p *publisher) expireLeases() {
	had := len(p.leases)
	for len(p.leases) > 0 && p.due(p.leases[len(p.leases)-1].until) {
		p.leases, p.stale = p.leases[:len(p.leases)-1], true
	}
	if len(p.leases) < had {
		p.gatherReservations()
	}
}

// gatherReservations takes those of the leases. A supervisor's replace those of its predecessor, whose
// lease may not have expired yet.
func (p *publisher) gatherReservations() {
	var all []*wire.Reservation
	for _, l := range p.leases {
		all = append(all, l.reserved...)
	}
	order := func(a, b *wire.Reservation) int {
		return cmp.Or(cmp.Compare(a.Topology, b.Topology), cmp.Compare(a.Peer, b.Peer))
	}
	slices.SortStableFunc(all, order)
	all = slices.CompactFunc(all, func(a, b *wire.Reservation) bool { return order(a, b) == 0 })
	p.reserved, p.stale = all, p.stale || !slices.Equal(all, p.reserved)
}

// followLeases decides which of the links that leases name are kept, and which take turns.
func (p *publisher) followLeases() {
	var named, inUse, others []string
	for _, l := range p.leases {
		named, inUse = append(named, l.subscription.Peers...), append(inUse, l.subscription.InUse...)
	}
	slices.Sort(named)
	slices.Sort(inUse)
	named = slices.DeleteFunc(slices.Compact(named), func(id string) bool { return id == p.self || p.peers.byID[id] == nil })
	was, few := p.unlinked, len(named) <= atOnce || len(p.peers.byID) <= maxLinks
	p.renamed, p.kept, p.unlinked = false, nil, map[string]time.Time{}
	for _, id := range named {
		_, used := slices.BinarySearch(inUse, id)
		switch tab := p.peers.byID[id].Browser; {
		case !few && !used && !tab:
			others = append(others, id)
			continue
		case !tab && p.links[id] == nil:
			p.unlinked[id] = cmp.Or(was[id], p.now)
		}
		p.kept = append(p.kept, id)
	}
	// Each daemon starts elsewhere, or those that are asked about the same peers would all dial the same at once.
	first, _ := slices.BinarySearch(others, p.self)
	p.rota.follow(slices.Concat(others[first:], others[:first]))
}

// dialling reports whether a lease names a daemon whose link may be measured in a moment.
func (p *publisher) dialling(l *lease) bool {
	return slices.ContainsFunc(l.subscription.Peers, func(id string) bool {
		since, unlinked := p.unlinked[id]
		return unlinked && p.peers.takesPart(id) && !p.due(since.Add(retry)) || p.rota.pending(id) && !p.due(l.since.Add(retry))
	})
}

func (p *publisher) sendReports() {
	if len(p.leases) == 0 {
		p.kept, p.unlinked, p.rota = nil, nil, rota{daemon: p.daemon}
		return
	}
	turning := p.rota.busy()
	if p.stale || p.renamed || turning {
		p.followLeases()
	}
	used := usages{}
	for _, l := range p.leases {
		if l.lastSent == nil && p.dialling(l) {
			continue
		}
		if (p.stale || len(p.unlinked) > 0 || turning) && l.lastSent != nil {
			l.pacer.owed = linkReportChange(l.lastSent, p.linkReport(l, used))
		}
		if p.reportIsDue(l.pacer, reportPause) {
			l.lastSent, l.pacer = p.linkReport(l, used), pacer{sent: p.now}
			p.mail = append(p.mail, wire.Mail{To: l.from, Body: l.lastSent})
		}
	}
}

func (p *publisher) linkReport(l *lease, used usages) *wire.LinkReport {
	topology := l.subscription.Topology
	s := &wire.LinkReport{Metrics: used.seenBy(topology, p.self, p.ownMetrics(l.subscription.Peers, p.reserved)), Chain: p.chain()}
	for _, id := range l.subscription.Peers {
		if since, unlinked := p.unlinked[id]; unlinked && p.due(since.Add(patience)) {
			s.Metrics.Links = append(s.Metrics.Links, hierarchy.Unreachable(id))
		} else if f := p.rota.figures[id]; f.link != nil && p.links[id] == nil {
			s.Metrics.Links = append(s.Metrics.Links, f.link)
		}
	}
	slices.SortFunc(s.Metrics.Links, func(a, b *wire.Link) int { return cmp.Compare(a.Peer, b.Peer) })
	for _, cl := range p.led {
		if !slices.Contains(l.subscription.Levels, cl.level) {
			continue
		}
		seen := &wire.Cluster{Level: cl.level, Coordinator: p.self}
		for _, id := range cl.ids() {
			if m := cl.members[id]; m.MemberReport != nil {
				seen.Members = append(seen.Members, &wire.Member{Peer: id, Metrics: used.seenBy(topology, id, m.Metrics), Summary: m.Summary, Members: m.Members})
			}
		}
		s.Clusters = append(s.Clusters, seen)
	}
	return s
}
