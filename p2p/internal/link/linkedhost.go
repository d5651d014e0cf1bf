package link

import (
	"context"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"

	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

// A linkedHost is the host as libp2p's relay and hole punching see it. It has streams only over
// links between daemons, so a stranger gets nothing from either.
type linkedHost struct {
	*transport.Host
	table *Table
	open  func(conn network.Conn, dialled bool) error
}

func (h linkedHost) NewStream(ctx context.Context, id peer.ID, protocols ...protocol.ID) (network.Stream, error) {
	l := h.table.Link(id)
	if l == nil || l.Tab {
		return nil, network.ErrNoConn
	}
	s, err := transport.OpenStream(ctx, l.stream.Conn(), protocols[0])
	if err != nil {
		return nil, err
	}
	return heardStream{s, l}, nil
}

func (h linkedHost) SetStreamHandler(id protocol.ID, handle network.StreamHandler) {
	h.Host.SetStreamHandler(id, func(s network.Stream) {
		if l := h.table.linkOf(s.Conn()); l == nil || l.Tab || id == proto.ProtoIDv2Stop && !l.canRelay() {
			_ = s.Reset()
		} else {
			handle(heardStream{s, l})
		}
	})
}

// Connect punches a hole. Both ends call it at once, and the one that is the client opens the link.
func (h linkedHost) Connect(ctx context.Context, to peer.AddrInfo) error {
	punching, client, _ := network.GetSimultaneousConnect(ctx)
	if !punching { // the dialer makes the plain calls
		return network.ErrNoConn
	}
	var addrs [][]byte
	for _, addr := range to.Addrs {
		addrs = append(addrs, addr.Bytes())
	}
	conn, err := h.Dial(ctx, to.ID, addrs)
	if err != nil || !client {
		return err
	}
	return h.open(conn, false)
}

type heardStream struct {
	network.Stream
	link *Link
}

func (s heardStream) Read(p []byte) (int, error) { return heard{s.Stream, s.link}.Read(p) }

// A linkedIdentity stands in for the identify protocol, of which hole punching asks only when a connection is ready.
type linkedIdentity struct {
	identify.IDService
	table *Table
}

func (i linkedIdentity) IdentifyWait(conn network.Conn) <-chan struct{} {
	ready := make(chan struct{})
	i.table.linkOf(conn)
	close(ready)
	return ready
}
