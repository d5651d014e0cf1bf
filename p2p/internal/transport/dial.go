package transport

import (
	"context"
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/multiformats/go-multistream"
)

const dialTimeout = 5 * time.Second

// Dial returns a direct connection to id, which is an existing one if there is any.
func (h *Host) Dial(ctx context.Context, id peer.ID, addrs [][]byte) (network.Conn, error) {
	dialable := h.Dialable(addrs)
	if len(dialable) == 0 && h.ip.IsLoopback() {
		return nil, errors.New("it has no loopback address, and this daemon listens only on loopback")
	}
	h.Peerstore().ClearAddrs(id)
	h.Peerstore().AddAddrs(id, dialable, peerstore.TempAddrTTL)
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	// A forced dial skips the swarm's back-off, which starts at five seconds.
	return h.Network().DialPeer(network.WithForceDirectDial(ctx, "own back-off"), id)
}

// DialVia returns a connection to id through a carrier, or any that exists.
func (h *Host) DialVia(ctx context.Context, id, carrier peer.ID) (network.Conn, error) {
	h.Peerstore().ClearAddrs(id)
	h.Peerstore().AddAddr(id, AddrVia(carrier), peerstore.TempAddrTTL)
	h.Network().(*swarm.Swarm).Backoff().Clear(id)
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return h.Network().DialPeer(ctx, id)
}

// NewStream opens a stream that is reset when ctx ends. The host's own method
// would choose the connection itself, or even dial one.
func NewStream(ctx context.Context, conn network.Conn, id protocol.ID) (network.Stream, error) {
	s, err := conn.NewStream(ctx)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = s.Reset() })
	if err = s.SetProtocol(id); err == nil {
		err = multistream.SelectProtoOrFail(id, s)
	}
	if err != nil {
		stop()
		_ = s.Reset()
		return nil, err
	}
	return s, nil
}
