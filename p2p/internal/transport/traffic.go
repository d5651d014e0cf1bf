package transport

import (
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-libp2p/core/metrics"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
)

// ProbeProtocol is the protocol of bandwidth probes, whose bytes are not useful traffic.
const ProbeProtocol = "/wlsp2p/probe/1.0.0"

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
	if c.out.Add(uint64(size)); of != ProbeProtocol {
		c.usefulOut.Add(uint64(size))
	}
}

func (t *traffic) LogRecvMessageStream(size int64, of protocol.ID, id peer.ID) {
	c := t.of(id)
	if c.in.Add(uint64(size)); of != ProbeProtocol {
		c.usefulIn.Add(uint64(size))
	}
}

// Bytes are the totals received from one peer and sent to it.
type Bytes struct {
	In, Out             uint64
	UsefulIn, UsefulOut uint64 // without probes
}

// Traffic returns the bytes that have passed on a peer's streams.
func (h *Host) Traffic(id peer.ID) Bytes {
	c := h.traffic.of(id)
	return Bytes{c.in.Load(), c.out.Load(), c.usefulIn.Load(), c.usefulOut.Load()}
}

// PruneTraffic forgets the totals of all peers but the wanted.
func (h *Host) PruneTraffic(wanted func(peer.ID) bool) {
	for id := range h.traffic.peers.Range {
		if !wanted(id.(peer.ID)) {
			h.traffic.peers.Delete(id)
		}
	}
}
