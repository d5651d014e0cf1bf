package transport

import (
	"crypto/ed25519"
	"fmt"
	"net/netip"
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
	// MaxConns is how many inbound connections a host takes.
	MaxConns      = 4096
	maxConnsPerIP = 1024

	// MaxPeerStreams is how many inbound streams one peer may have open.
	MaxPeerStreams = 128

	// connectTimeout is short because the kernel doubles its wait after each lost
	// SYN: a new attempt notices a healed partition sooner than an old one.
	connectTimeout = 1500 * time.Millisecond
)

// A Host is a libp2p host that dials only TCP, with TLS, offers no protocol
// of its own accord, and contacts nobody unasked.
type Host struct {
	host.Host
	Upgrader transport.Upgrader // for a transport that is added later

	ip        netip.Addr // invalid for all addresses
	port      int
	webSocket *webSocket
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
	h := &Host{ip: ip, webSocket: ws, traffic: new(traffic)}
	dialer := func(to ma.Multiaddr) (tcp.ContextDialer, error) { return tcpDialer{h, to}, nil }
	h.Host, err = libp2p.New(
		libp2p.Identity(key),
		libp2p.NoListenAddrs,
		libp2p.Transport(tcp.NewTCPTransport, tcp.WithDialerForAddr(dialer), tcp.WithConnectionTimeout(connectTimeout)),
		libp2p.Transport(webtransport.New),
		libp2p.Transport(webrtc.New),
		libp2p.Transport(func(u transport.Upgrader) transport.Transport {
			h.Upgrader = u
			return ws
		}),
		libp2p.BandwidthReporter(h.traffic),
		libp2p.Security(libp2ptls.ID, newUndatedTLS),
		libp2p.ResourceManager(resources),
		libp2p.ConnectionManager(connmgr.NullConnMgr{}), // it would close links with mail on its way
		libp2p.SwarmOpts(swarm.WithDialRanker(swarm.NoDelayDialRanker), swarm.WithDialTimeout(maxDial), swarm.WithDialTimeoutLocal(maxDial)),
		libp2p.IPv6BlackHoleSuccessCounter(nil),
		libp2p.DisableRelay(), // package link adds one that serves only members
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
	return h, nil
}

// newResourceManager lifts libp2p's defaults, which let only 8 peers connect from
// one IP address and throttle reconnections: a whole mesh may sit behind one NAT.
func newResourceManager() (network.ResourceManager, error) {
	limits := rcmgr.PartialLimitConfig{
		System:      rcmgr.ResourceLimits{ConnsInbound: MaxConns},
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
	taken, err := h.listenTCP(ip, port)
	if err != nil {
		return 0, fmt.Errorf("cannot listen on %s; choose another --port or --listen address: %w", netip.AddrPortFrom(ip, uint16(port)), err)
	}
	if h.port = taken; !h.ip.IsValid() {
		if _, err := h.listenTCP(netip.IPv6Unspecified(), taken); err != nil {
			log.Debugw("not listening on IPv6", "err", err)
		}
	}
	return taken, nil
}

// Port returns the port that Listen took.
func (h *Host) Port() int { return h.port }

// ListensEverywhere reports whether the host listens on whatever addresses its machine has.
func (h *Host) ListensEverywhere() bool { return !h.ip.IsValid() || h.ip.IsUnspecified() }

func (h *Host) listenTCP(ip netip.Addr, port int) (_ int, err error) {
	if port, err = freePort(ip, port); err != nil {
		return 0, err
	}
	return port, h.listen(ip, "/tcp/%d", port)
}

func (h *Host) listen(ip netip.Addr, format string, port int) error {
	addr, err := manet.FromIP(ip.AsSlice())
	if err != nil {
		return err
	}
	return h.Network().Listen(addr.Encapsulate(ma.StringCast(fmt.Sprintf(format, port))))
}
