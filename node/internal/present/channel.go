package present

import (
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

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
