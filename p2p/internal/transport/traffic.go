package link

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-libp2p/core/metrics"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

// traffic counts the bytes on each peer's streams. libp2p's own counter lags by a
// second, and never forgets a peer.
type traffic struct {
	metrics.Reporter          // nil: the swarm calls only the methods below
	peers            sync.Map // of *counters, by peer.ID
}

type counters struct {
	in, out             atomic.Uint64
	usefulIn, usefulOut atomic.Uint64 // without probes
}

func (t *traffic) of(id peer.ID) *counters {
	c, ok := t.peers.Load(id)
	if !ok {
		c, _ = t.peers.LoadOrStore(id, new(counters))
	}
	return c.(*counters)
}

func (*traffic) LogSentMessage(int64) {}
func (*traffic) LogRecvMessage(int64) {}

func (t *traffic) LogSentMessageStream(size int64, of protocol.ID, id peer.ID) {
	c := t.of(id)
	if c.out.Add(uint64(size)); of != probeProtocol {
		c.usefulOut.Add(uint64(size))
	}
}

func (t *traffic) LogRecvMessageStream(size int64, of protocol.ID, id peer.ID) {
	c := t.of(id)
	if c.in.Add(uint64(size)); of != probeProtocol {
		c.usefulIn.Add(uint64(size))
	}
}

// keep forgets all peers but the wanted.
func (t *traffic) keep(wanted func(peer.ID) bool) {
	for id := range t.peers.Range {
		if !wanted(id.(peer.ID)) {
			t.peers.Delete(id)
		}
	}
}

func (n *Net) knows(id peer.ID) bool {
	_, err := n.Roster.Member(id)
	return !errors.Is(err, roster.ErrUnknown)
}

// Traffic returns the transport of our link to a peer, if there is one, and the bytes
// that we have received from it and sent to it.
func (n *Net) Traffic(id peer.ID) (transport string, in, out uint64) {
	if l := n.Link(id); l != nil {
		transport = transportOf(l.stream.Conn().RemoteMultiaddr())
	}
	c := n.Host.traffic.of(id)
	return transport, c.in.Load(), c.out.Load()
}
