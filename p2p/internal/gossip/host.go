package gossip

import (
	"context"
	"sync"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"golang.org/x/time/rate"

	"github.com/wlsp2p/wlsp2p/p2p/internal/link"
)

const gossipProtocol = pubsub.GossipSubID_v12

// A linkedHost is the host as GossipSub sees it: it has streams only over links,
// and never dials.
type linkedHost struct {
	host.Host
	net     *link.Table
	emitter event.Emitter

	mu    sync.Mutex
	turns map[*link.Link]*turn
}

// A turn holds back a link's incoming stream until GossipSub has asked for the
// outgoing one. Only then is it done with the peer's previous link; earlier, it
// would forget the new subscriptions along with the old, and never ask again.
type turn struct {
	come  chan struct{}
	once  sync.Once
	limit *rate.Limiter // in bytes, for a tab
}

func newLinkedHost(net *link.Table) (*linkedHost, error) {
	emitter, err := net.Host.EventBus().Emitter(new(event.EvtPeerProtocolsUpdated))
	return &linkedHost{Host: net.Host, net: net, emitter: emitter, turns: map[*link.Link]*turn{}}, err
}

// introduce tells GossipSub of a peer, as the identify protocol otherwise would.
func (h *linkedHost) introduce(id peer.ID) {
	if err := h.emitter.Emit(event.EvtPeerProtocolsUpdated{Peer: id, Added: []protocol.ID{gossipProtocol}}); err != nil {
		log.Debugw("cannot introduce a peer", "peer", id, "err", err)
	}
}

func (h *linkedHost) turnOf(l *link.Link) *turn {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.turns[l] == nil {
		h.turns[l] = &turn{come: make(chan struct{}), limit: rate.NewLimiter(tabRate, tabRate)}
		context.AfterFunc(l.Context(), func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			delete(h.turns, l)
		})
	}
	return h.turns[l]
}

func (h *linkedHost) Connect(context.Context, peer.AddrInfo) error { return network.ErrNoConn }

func (h *linkedHost) NewStream(_ context.Context, id peer.ID, _ ...protocol.ID) (network.Stream, error) {
	l := h.net.Link(id)
	if l == nil {
		return nil, network.ErrNoConn
	}
	t := h.turnOf(l)
	t.once.Do(func() { close(t.come) })
	return l.NewStream(gossipProtocol)
}

func (h *linkedHost) SetStreamHandler(id protocol.ID, handle network.StreamHandler) {
	h.net.Handle(id, func(l *link.Link, s network.Stream) {
		select {
		case <-h.turnOf(l).come:
			if l.Tab {
				s = slowed{s, l.Context(), h.turnOf(l).limit}
			}
			handle(s)
		case <-l.Context().Done():
		}
	})
}

// tabRate is how many bytes of gossip are read from a tab in a second. All peers
// share GossipSub's queues, which drop what does not fit.
const tabRate = 4 << 10

// A slowed stream is read no faster than its limit allows.
type slowed struct {
	network.Stream
	ctx   context.Context
	limit *rate.Limiter
}

func (s slowed) Read(p []byte) (int, error) {
	n, err := s.Stream.Read(p[:min(len(p), tabRate)])
	if err == nil {
		err = s.limit.WaitN(s.ctx, n)
	}
	return n, err
}
