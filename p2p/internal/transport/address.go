package transport

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// Reachable returns the addresses that the host listens at now, as binary multiaddrs:
// IPv4 before IPv6, and loopback last. The swarm's own list may be a minute old.
func (h *Host) Reachable() [][]byte {
	addrs := slices.DeleteFunc(h.Network().ListenAddresses(), func(a ma.Multiaddr) bool { return Of(a) != TCP })
	if slices.ContainsFunc(addrs, manet.IsIPUnspecified) {
		var err error
		if addrs, err = manet.ResolveUnspecifiedAddresses(addrs, nil); err != nil {
			log.Debugw("cannot list this machine's addresses", "err", err)
		}
	}
	var outer, loopback [][]byte
	for _, a := range addrs {
		switch {
		case manet.IsIPLoopback(a):
			loopback = append(loopback, a.Bytes())
		case !manet.IsIP6LinkLocal(a):
			outer = append(outer, a.Bytes())
		}
	}
	slices.SortFunc(outer, slices.Compare)
	slices.SortFunc(loopback, slices.Compare)
	return append(outer, loopback...)
}

// Dialable decodes addrs, leaving out those that the host must not dial.
func (h *Host) Dialable(addrs [][]byte) []ma.Multiaddr {
	var out []ma.Multiaddr
	for _, b := range addrs {
		if Text(b) != "" && (IsLoopback(b) || !h.LoopbackOnly()) {
			out = append(out, ma.Cast(b))
		}
	}
	return out
}

// LoopbackOnly reports whether the host listens, and so dials, only on loopback.
func (h *Host) LoopbackOnly() bool { return h.ip.IsLoopback() }

// Text returns a binary multiaddr as HOST:PORT, or nothing unless it consists of an IP address or a name, and a TCP port.
func Text(addr []byte) string {
	a, err := ma.NewMultiaddrBytes(addr)
	if err != nil || len(a) != 2 || !slices.Contains([]int{ma.P_IP4, ma.P_IP6, ma.P_DNS}, a[0].Code()) || a[1].Code() != ma.P_TCP {
		return ""
	}
	return net.JoinHostPort(a[0].Value(), a[1].Value())
}

// Endpoint returns the IP address and TCP port that a binary multiaddr consists of.
func Endpoint(addr []byte) (netip.AddrPort, bool) {
	at, err := netip.ParseAddrPort(Text(addr))
	return at, err == nil
}

// IsLoopback reports whether a binary multiaddr is an Endpoint on loopback.
func IsLoopback(addr []byte) bool {
	at, _ := Endpoint(addr)
	return at.Addr().IsLoopback()
}

// AddrOf is the inverse of Endpoint.
func AddrOf(at netip.AddrPort) []byte {
	addr, _ := manet.FromNetAddr(net.TCPAddrFromAddrPort(at)) // it fails only without an address
	return addr.Bytes()
}

// A host name's last label is not a number, so that a mistyped IP address is no name.
var hostName = regexp.MustCompile(`^([a-z0-9_-]{1,63}\.)*[a-z0-9_-]*[a-z][a-z0-9_-]*\.?$`)

// ParseAddr reads HOST:PORT, or a HOST that is at the given port, into a binary multiaddr. A name
// stays one, and is looked up at each dial.
func ParseAddr(text string, port uint16) ([]byte, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	host, digits, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	} else if n, err := strconv.ParseUint(digits, 10, 16); err != nil || n == 0 {
		return nil, fmt.Errorf("%q is not a port", digits)
	} else {
		port = uint16(n)
	}
	ip, err := netip.ParseAddr(host)
	switch ip = ip.Unmap(); {
	case err == nil && (ip.IsGlobalUnicast() || ip.IsLoopback()) && ip.Zone() == "":
		return AddrOf(netip.AddrPortFrom(ip, port)), nil
	case err == nil:
		return nil, fmt.Errorf("no other machine can dial %s", host)
	case len(host) > 253 || !hostName.MatchString(host):
		return nil, fmt.Errorf("%q is neither an IP address nor a host name", host)
	}
	return ma.StringCast(fmt.Sprintf("/dns/%s/tcp/%d", host, port)).Bytes(), nil
}

// RelayOf returns the daemon that an address leads through, if any.
func RelayOf(addr ma.Multiaddr) peer.ID {
	i := slices.IndexFunc(addr, func(c ma.Component) bool { return c.Code() == ma.P_CIRCUIT })
	if i < 1 || addr[i-1].Code() != ma.P_P2P {
		return ""
	}
	return peer.ID(addr[i-1].RawValue())
}
