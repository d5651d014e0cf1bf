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
	ma "github.com/multiformats/go-multiaddr"
	"github.com/multiformats/go-multistream"
)

// maxDial bounds a dial whose context does not.
const maxDial = 30 * time.Second

// ErrSlow means that a dial ran out of time. An address that does not answer at all fails sooner, and otherwise.
var ErrSlow = errors.New("it is too slow to answer")

// Dial returns a direct connection to id, which is an existing one if there is any.
func (h *Host) Dial(ctx context.Context, id peer.ID, addrs [][]byte) (network.Conn, error) {
	dialable := h.Dialable(addrs)
	if len(dialable) == 0 && h.LoopbackOnly() {
		return nil, errors.New("it has no loopback address, and this daemon listens only on loopback")
	}
	// A forced dial skips the swarm's back-off, which starts at five seconds.
	return h.dial(network.WithForceDirectDial(ctx, "own back-off"), id, dialable...)
}

// DialVia returns a connection to id through a relay, or any that exists.
func (h *Host) DialVia(ctx context.Context, id, relay peer.ID) (network.Conn, error) {
	h.Network().(*swarm.Swarm).Backoff().Clear(id)
	return h.dial(ctx, id, ma.StringCast("/p2p/"+relay.String()+"/p2p-circuit"))
}

func (h *Host) dial(ctx context.Context, id peer.ID, addrs ...ma.Multiaddr) (network.Conn, error) {
	h.Peerstore().ClearAddrs(id) // among them what a name stood for at the last dial
	h.Peerstore().AddAddrs(id, addrs, peerstore.TempAddrTTL)
	conn, err := h.Network().DialPeer(ctx, id)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, ErrSlow
	}
	if punching, _, _ := network.GetSimultaneousConnect(ctx); punching && err == nil {
		_ = h.Peerstore().Put(id, punchedKey, conn.ID()) // the store is in memory
	}
	return conn, err
}

const punchedKey = "punched"

// Punched reports whether conn came of hole punching.
func (h *Host) Punched(conn network.Conn) bool {
	last, _ := h.Peerstore().Get(conn.RemotePeer(), punchedKey)
	return last == conn.ID()
}

// NewStream opens a stream that is reset when ctx ends. The host's own method
// would choose the connection itself, or even dial one.
func NewStream(ctx context.Context, conn network.Conn, id protocol.ID) (network.Stream, error) {
	s, err := OpenStream(ctx, conn, id)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = s.Reset() })
	}
	return s, err
}

// OpenStream is NewStream for a stream that outlives ctx.
func OpenStream(ctx context.Context, conn network.Conn, id protocol.ID) (network.Stream, error) {
	s, err := conn.NewStream(ctx)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = s.Reset() })()
	if err = s.SetProtocol(id); err == nil {
		err = multistream.SelectProtoOrFail(id, s)
	}
	if err != nil {
		_ = s.Reset()
		return nil, err
	}
	return s, nil
}
