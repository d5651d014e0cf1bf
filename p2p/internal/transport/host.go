package transport

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/transport"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	webrtc "github.com/libp2p/go-libp2p/p2p/transport/webrtc"
	webtransport "github.com/libp2p/go-libp2p/p2p/transport/webtransport"
	"github.com/libp2p/go-libp2p/x/rate"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

const (
	maxConns      = 4096
	maxConnsPerIP = 1024

	// MaxPeerStreams is how many inbound streams one peer may have open.
	MaxPeerStreams = 128

	// connectTimeout is short because the kernel doubles its wait after each lost
	// SYN: a new attempt notices a healed partition sooner than an old one.
	connectTimeout = 1500 * time.Millisecond
)

// A Host is a libp2p host that dials only TCP and tunnels, with TLS, offers no protocol
// of its own accord, and contacts nobody unasked.
type Host struct {
	host.Host
	ip        netip.Addr // invalid for all addresses
	webSocket *webSocket
	tunnel    *tunnel
	traffic   *traffic
}

// NewHost returns a host that will listen on ip, or everywhere if that is zero.
func NewHost(private ed25519.PrivateKey, ip netip.Addr) (*Host, error) {
	key, err := crypto.UnmarshalEd25519PrivateKey(private)
	if err != nil {
		return nil, err
	}
	resources, err := newResourceManager()
	if err != nil {
		return nil, err
	}
	ws, err := newWebSocket(key, resources)
	if err != nil {
		resources.Close()
		return nil, err
	}
	traffic, tunnel := new(traffic), &tunnel{handoffListener: newHandoffListener(TunnelAddr), resources: resources}
	h, err := libp2p.New(
		libp2p.Identity(key),
		libp2p.NoListenAddrs,
		// With SO_REUSEPORT two daemons could take one port, and share its callers.
		libp2p.Transport(tcp.NewTCPTransport, tcp.DisableReuseport(), tcp.WithConnectionTimeout(connectTimeout)),
		libp2p.Transport(webtransport.New),
		libp2p.Transport(webrtc.New),
		libp2p.Transport(func() transport.Transport { return ws }),
		libp2p.Transport(func(u transport.Upgrader) transport.Transport {
			tunnel.upgrader = u
			return tunnel
		}),
		libp2p.BandwidthReporter(traffic),
		libp2p.Security(libp2ptls.ID, newUndatedTLS),
		libp2p.ResourceManager(resources),
		libp2p.ConnectionManager(connmgr.NullConnMgr{}), // every link is wanted
		libp2p.SwarmOpts(swarm.WithDialRanker(swarm.NoDelayDialRanker)),
		libp2p.IPv6BlackHoleSuccessCounter(nil),
		libp2p.DisableRelay(),
		libp2p.DisableMetrics(),
		libp2p.DisableIdentifyAddressDiscovery(),
		libp2p.Ping(false),
	)
	if err != nil {
		resources.Close()
		return nil, fmt.Errorf("starting libp2p: %w", err)
	}
	// Identify would tell strangers our addresses. Members get them from cards.
	h.RemoveStreamHandler(identify.ID)
	h.RemoveStreamHandler(identify.IDPush)
	return &Host{h, ip, ws, tunnel, traffic}, nil
}

// newResourceManager lifts libp2p's defaults, which let only 8 peers connect from
// one IP address and throttle reconnections: a whole mesh may sit behind one NAT.
func newResourceManager() (network.ResourceManager, error) {
	limits := rcmgr.PartialLimitConfig{
		System:      rcmgr.ResourceLimits{ConnsInbound: maxConns},
		PeerDefault: rcmgr.ResourceLimits{ConnsInbound: 16, StreamsInbound: MaxPeerStreams},
	}
	return rcmgr.NewResourceManager(
		rcmgr.NewFixedLimiter(limits.Build(rcmgr.InfiniteLimits)),
		rcmgr.WithMetricsDisabled(),
		rcmgr.WithConnRateLimiters(&rate.Limiter{}),
		rcmgr.WithLimitPerSubnet(
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 32, ConnCount: maxConnsPerIP}},
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 56, ConnCount: maxConnsPerIP}},
		),
	)
}

// Listen takes the given port, or any free one for 0, and returns which.
func (h *Host) Listen(port int) (int, error) {
	ip := h.ip
	if !ip.IsValid() {
		ip = netip.IPv4Unspecified()
	}
	if err := h.listen(ip, "/tcp/%d", port); err != nil {
		return 0, fmt.Errorf("cannot listen on %s; choose another --port or --listen address: %w", netip.AddrPortFrom(ip, uint16(port)), err)
	}
	text, err := h.Network().ListenAddresses()[0].ValueForProtocol(ma.P_TCP)
	if err != nil {
		return 0, err
	}
	if port, err = strconv.Atoi(text); err == nil && !h.ip.IsValid() {
		if err := h.listen(netip.IPv6Unspecified(), "/tcp/%d", port); err != nil {
			log.Debugw("not listening on IPv6", "err", err)
		}
	}
	return port, cmp.Or(err, h.Network().Listen(TunnelAddr))
}

func (h *Host) listen(ip netip.Addr, format string, port int) error {
	addr, err := manet.FromIP(ip.AsSlice())
	if err != nil {
		return err
	}
	return h.Network().Listen(addr.Encapsulate(ma.StringCast(fmt.Sprintf(format, port))))
}

// Reachable returns the addresses that daemons can dial the host at now, as binary
// multiaddrs: IPv4 before IPv6, and loopback last.
func (h *Host) Reachable() [][]byte {
	addrs, err := h.Network().InterfaceListenAddresses()
	if err != nil {
		log.Warnw("cannot list this machine's addresses", "err", err)
	}
	var outer, loopback [][]byte
	for _, a := range addrs {
		switch {
		case Of(a) != TCP:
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
		if at, ok := Endpoint(b); ok && (at.Addr().IsLoopback() || !h.ip.IsLoopback()) {
			out = append(out, ma.Cast(b))
		}
	}
	return out
}

// Endpoint returns the IP address and TCP port that a binary multiaddr consists of.
func Endpoint(addr []byte) (netip.AddrPort, bool) {
	a, err := ma.NewMultiaddrBytes(addr)
	if err != nil || len(a) != 2 || a[0].Code() != ma.P_IP4 && a[0].Code() != ma.P_IP6 || a[1].Code() != ma.P_TCP {
		return netip.AddrPort{}, false
	}
	ip, _ := netip.AddrFromSlice(a[0].RawValue())
	port := a[1].RawValue()
	return netip.AddrPortFrom(ip, uint16(port[0])<<8|uint16(port[1])), true
}

// LoopbackOnly reports whether the host listens, and so dials, only on loopback.
func (h *Host) LoopbackOnly() bool { return h.ip.IsLoopback() }
