package cluster

import (
	"maps"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// A reporter writes the MemberReport messages that describe the daemon and the peers beneath it.
type reporter struct {
	*daemon
	publisher *publisher
}

// refreshOwnEntries brings the daemon's own entry in each of its clusters up to date.
func (rep *reporter) refreshOwnEntries() {
	if !rep.stale {
		return
	}
	for _, cl := range rep.led {
		own := cl.members[rep.self]
		if now := rep.attendance(cl.level, cl.ids()); own.MemberReport == nil || rep.due(own.until) ||
			max(attendChange(own.MemberReport, now), metricsChange(own.Metrics, now.Metrics)) > slight {
			cl.update(rep.now, own, now)
			own.until = rep.now.Add(refresh)
		}
	}
}

// attendance describes the daemon as a member at a level.
func (rep *reporter) attendance(level uint32, members []string) *wire.MemberReport {
	a := &wire.MemberReport{Level: level, Limit: uint32(rep.size)}
	if below := rep.cluster(level - 1); below != nil {
		a.Members, a.Summary, a.Bids = below.ids(), below.summary(), below.bids()
		if ch := below.distances(); ch.Complete {
			a.SpanUs = uint32(ch.Span(ch.All()))
		}
	} else {
		tabs := rep.tabs()
		members = slices.Concat(members, tabs)
		parts := []*wire.Summary{hierarchy.Summarize(rep.peers.byID[rep.self], rep.metrics)}
		for _, id := range tabs {
			parts = append(parts, hierarchy.Summarize(rep.peers.byID[id], rep.peers.byID[id].Metrics))
		}
		a.Summary, a.Bids = hierarchy.Combine(parts), rep.bids()
	}
	var reservations []*wire.Reservation
	for _, r := range rep.publisher.reserved { // without their profiles, which no coordinator needs
		reservations = append(reservations, &wire.Reservation{Peer: r.Peer, Topology: r.Topology, Priority: r.Priority, Cores: r.Cores, Bandwidth: r.Bandwidth})
	}
	a.Metrics = rep.ownMetrics(members, reservations)
	return a
}

func (cl *ledCluster) summary() *wire.Summary {
	parts := make([]*wire.Summary, 0, len(cl.members))
	for m := range maps.Values(cl.members) {
		parts = append(parts, m.GetSummary())
	}
	return hierarchy.Combine(parts)
}
