package sim

import (
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// What the daemons report of their links. Mail takes its time regardless.
const (
	nearUs = 500
	farUs  = 200_000
)

// newCoordinator answers for a mesh that is one cluster. With world.detour the link
// between the first two daemons is far, so that the controller has it relayed.
func (d *daemon) newCoordinator() *actor {
	self, coordinator := d.address(wire.CoordinatorActor), d.daemons[0].id
	return &actor{wake: func() time.Time { return time.Time{} }, step: func(from wire.Address, msg any) {
		subscription, ok := msg.(*wire.LinkSubscription)
		if !ok {
			return
		}
		report := &wire.LinkReport{Metrics: d.links(), Chain: []string{coordinator}}
		if d.id == coordinator && len(subscription.Levels) > 0 {
			cluster := &wire.Cluster{Level: 1, Coordinator: coordinator}
			for _, member := range d.daemons {
				cluster.Members = append(cluster.Members, &wire.Member{Peer: member.id, Metrics: member.links(), Summary: &wire.Summary{Peers: 1, Spare: 2}})
			}
			report.Clusters = []*wire.Cluster{cluster}
		}
		d.post(self, wire.Mail{To: from, Body: report})
	}}
}

func (d *daemon) links() *wire.Metrics {
	m := &wire.Metrics{}
	for n, other := range d.daemons {
		switch {
		case other == d:
		case d.detour && n < 2 && d == d.daemons[1-n]:
			m.Links = append(m.Links, &wire.Link{Peer: other.id, DelayUs: farUs})
		default:
			m.Links = append(m.Links, &wire.Link{Peer: other.id, DelayUs: nearUs})
		}
	}
	return m
}
