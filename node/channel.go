package node

import (
	"context"
	"net/http"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// refuseCycle refuses a topology that would wait for itself, by way of others.
func (n *Node) refuseCycle(ctx context.Context, g *plan.Graph) error {
	if len(g.Reads()) == 0 {
		return nil
	}
	if _, err := n.lookUp(ctx, g.Topology.Name, true); err != nil { // so that the catalog is whole
		return err
	}
	catalog, err := n.catalog(ctx)
	if cycle := wire.Listings(catalog.Listings).Cycle(g.Topology.Name, g.Reads()); cycle != "" {
		return api.Errorf(http.StatusConflict, "topologies may not read each other in a cycle: %s; remove one of those inputs", cycle)
	}
	return err
}

func presentChannels(op *wire.StatusOperator, peers wire.Peers) (channels []api.Channel) {
	for _, c := range op.Channels.GetChannels() {
		shown := api.Channel{ID: c.Id, Peer: peers.Name(op.Publisher), Selection: presentSelection(c.Selection), Records: c.Records, Subscribers: []api.Subscriber{}}
		for _, s := range op.Channels.Subscribers {
			if s.Channel == c.Id {
				shown.Subscribers = append(shown.Subscribers, api.Subscriber{Topology: s.Reader.GetTopology(), Peer: peers.Name(s.Reader.GetPeer()), How: s.How})
			}
		}
		channels = append(channels, shown)
	}
	return channels
}

func presentSubscription(s *wire.Subscription) *api.Subscription {
	if s.GetChannel() == 0 {
		return nil
	}
	return &api.Subscription{Channel: s.Channel, Selection: presentSelection(s.Selection), How: s.How, Gaps: s.Gaps}
}

func presentSelection(s *wire.Selection) api.Selection {
	return api.Selection{Port: s.GetPort(), Filter: append([]string{}, s.GetFilter()...), Fields: append([]string{}, s.GetFields()...)}
}
