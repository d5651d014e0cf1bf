package transport

// A NAT can be passed from outside only at a port that it has opened for a call from inside. So a
// daemon behind one calls from the port that it listens on, and learns from the answer where that leads.

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-reuseport"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// A tcpDialer makes a host's call to one address.
type tcpDialer struct {
	*Host
	to ma.Multiaddr
}

func (d tcpDialer) DialContext(ctx context.Context, proto, address string) (net.Conn, error) {
	if punching, _, _ := network.GetSimultaneousConnect(ctx); punching || d.passesNAT() {
		from := &net.TCPAddr{IP: d.ip.AsSlice(), Port: d.Port()}
		conn, err := (&net.Dialer{LocalAddr: from, Control: reuseport.Control}).DialContext(ctx, proto, address)
		if punching || !errors.Is(err, syscall.EADDRNOTAVAIL) && !errors.Is(err, syscall.EADDRINUSE) {
			return conn, err
		}
	}
	return new(net.Dialer).DialContext(ctx, proto, address)
}

// passesNAT reports whether the call is to a public address, and the host has none of that family. Other
// calls take any port: two daemons that dial each other from their own at once get one connection, with two clients.
func (d tcpDialer) passesNAT() bool {
	public := func(a ma.Multiaddr) bool { return a[0].Code() == d.to[0].Code() && !manet.IsPrivateAddr(a) }
	sameFamily := !d.ip.IsValid() || d.ip.Is4() == (d.to[0].Code() == ma.P_IP4)
	return sameFamily && public(d.to) && !slices.ContainsFunc(d.Reachable(), func(b []byte) bool { return public(ma.Cast(b)) })
}

// freePort returns the given port if no program listens on it, or for 0 any such. The host's
// listener allows SO_REUSEPORT, and would share another daemon's port and callers without a word.
func freePort(ip netip.Addr, port int) (int, error) {
	proto := "tcp6"
	if ip.Is4() {
		proto = "tcp4"
	}
	l, err := net.ListenTCP(proto, &net.TCPAddr{IP: ip.AsSlice(), Port: port})
	if err != nil {
		return 0, err
	}
	return l.Addr().(*net.TCPAddr).Port, l.Close()
}
