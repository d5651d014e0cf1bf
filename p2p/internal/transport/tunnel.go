package transport

// libp2p's circuit relay dials and opens streams by itself, bypassing admission, and needs
// a standing reservation for each peer. This transport runs over streams of links.

import (
	"context"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/transport"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// TunnelAddr is a placeholder address, since libp2p needs one to listen on.
var TunnelAddr = ma.StringCast("/p2p-circuit")

// AddrVia returns the address of a peer that is reached through a carrier.
func AddrVia(carrier peer.ID) ma.Multiaddr {
	return ma.StringCast("/p2p/" + carrier.String()).Encapsulate(TunnelAddr)
}

// CarrierOf returns the daemon that an address leads through, if any.
func CarrierOf(addr ma.Multiaddr) peer.ID {
	if Of(addr) != Relayed {
		return ""
	}
	return peer.ID(addr[0].RawValue())
}

// A tunnel is a libp2p transport whose connections another daemon carries. They
// get TLS as any other does, so the carrier can neither read nor forge what passes.
type tunnel struct {
	handoffListener
	resources network.ResourceManager
	open      func(ctx context.Context, carrier, to peer.ID) (manet.Conn, error) // set before any dial
}

func (t *tunnel) Dial(ctx context.Context, addr ma.Multiaddr, to peer.ID) (transport.CapableConn, error) {
	scope, err := t.resources.OpenConnection(network.DirOutbound, false, addr)
	if err != nil {
		return nil, err
	}
	conn, err := t.open(ctx, CarrierOf(addr), to)
	if err != nil {
		scope.Done()
		return nil, err
	}
	return t.upgrader.Upgrade(ctx, t, conn, network.DirOutbound, to, scope)
}

func (t *tunnel) Listen(ma.Multiaddr) (transport.Listener, error) { return t.listen(t), nil }

func (*tunnel) CanDial(addr ma.Multiaddr) bool { return Of(addr) == Relayed }
func (*tunnel) Protocols() []int               { return []int{ma.P_CIRCUIT} }
func (*tunnel) Proxy() bool                    { return true }

// SetTunnelDialer gives the host the function with which DialVia opens a connection
// through a carrier. It must be called before any dial.
func (h *Host) SetTunnelDialer(open func(ctx context.Context, carrier, to peer.ID) (manet.Conn, error)) {
	h.tunnel.open = open
}

// AcceptTunnel hands the host an inbound connection that another daemon carries.
func (h *Host) AcceptTunnel(conn manet.Conn) { h.tunnel.admit(conn) }
