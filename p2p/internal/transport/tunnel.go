package link

// libp2p's circuit relay dials and opens streams by itself, past the gates, and needs
// a standing reservation for each peer. This transport runs over streams of links.

import (
	"context"
	"net"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/transport"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// tunnelAddr is what the tunnel listens on, in name only.
var tunnelAddr = ma.StringCast("/p2p-circuit")

func addrVia(carrier peer.ID) ma.Multiaddr {
	return ma.StringCast("/p2p/" + carrier.String()).Encapsulate(tunnelAddr)
}

// carrierOf returns the daemon that an address leads through, if any.
func carrierOf(addr ma.Multiaddr) peer.ID {
	if transportOf(addr) != overRelay {
		return ""
	}
	return peer.ID(addr[0].RawValue())
}

// A tunnel is a libp2p transport whose connections another daemon carries. They
// get TLS as any other does, so the carrier can neither read nor forge what passes.
type tunnel struct {
	porch
	resources network.ResourceManager
	open      func(ctx context.Context, carrier, to peer.ID) (manet.Conn, error) // set before any dial
}

func (t *tunnel) Dial(ctx context.Context, addr ma.Multiaddr, to peer.ID) (transport.CapableConn, error) {
	scope, err := t.resources.OpenConnection(network.DirOutbound, false, addr)
	if err != nil {
		return nil, err
	}
	conn, err := t.open(ctx, carrierOf(addr), to)
	if err != nil {
		scope.Done()
		return nil, err
	}
	return t.upgrader.Upgrade(ctx, t, conn, network.DirOutbound, to, scope)
}

func (t *tunnel) Listen(ma.Multiaddr) (transport.Listener, error) { return t.listen(t), nil }

func (*tunnel) CanDial(addr ma.Multiaddr) bool { return transportOf(addr) == overRelay }
func (*tunnel) Protocols() []int               { return []int{ma.P_CIRCUIT} }
func (*tunnel) Proxy() bool                    { return true }

// A tunnelled connection is a stream of the link to its carrier.
type tunnelled struct {
	network.Stream
	carrier *Link
	end     context.CancelFunc // has the stream reset
}

func (t tunnelled) Read(p []byte) (int, error) { return t.carrier.Reader(t.Stream).Read(p) }

func (t tunnelled) Close() error {
	t.end()
	return nil
}

func (tunnelled) LocalAddr() net.Addr             { return &net.TCPAddr{} }
func (tunnelled) RemoteAddr() net.Addr            { return &net.TCPAddr{} }
func (tunnelled) LocalMultiaddr() ma.Multiaddr    { return tunnelAddr }
func (t tunnelled) RemoteMultiaddr() ma.Multiaddr { return addrVia(t.carrier.Peer) }
