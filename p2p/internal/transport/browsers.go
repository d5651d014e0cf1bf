package transport

// The transports that browsers have.

import (
	"net/http"
	"net/netip"
	"os"
	"slices"

	"github.com/libp2p/go-libp2p/core/network"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// Transports, as users read them.
const (
	TCP          = "tcp"
	Relayed      = "relayed" // between two daemons, through a third
	WebTransport = "webtransport"
	WebRTC       = "webrtc-direct"
	WebSocket    = "websocket"
)

// Of returns the name of the transport that an address belongs to.
func Of(addr ma.Multiaddr) string {
	for _, c := range addr {
		switch c.Code() {
		case ma.P_CIRCUIT:
			return Relayed
		case ma.P_WS:
			return WebSocket
		case ma.P_QUIC_V1:
			return WebTransport
		}
	}
	// The far end of a WebRTC connection has a bare UDP address.
	if _, err := addr.ValueForProtocol(ma.P_UDP); err == nil {
		return WebRTC
	}
	return TCP
}

// BetweenDaemons reports whether conn has one of the daemons' transports, and not a browser's.
func BetweenDaemons(conn network.Conn) bool {
	transport := Of(conn.RemoteMultiaddr())
	return transport == TCP || transport == Relayed
}

// Without this, quic-go prints advice on socket buffers at every start on a stock Linux.
func init() { _ = os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true") }

// ListenForTabs starts to accept WebSockets, and takes the given UDP port or else any other. A
// daemon without one still serves tabs by WebSocket.
func (h *Host) ListenForTabs(port int) {
	if err := h.Network().Listen(webSocketAddr); err != nil {
		log.Warnw("tabs cannot connect by WebSocket", "err", err)
	}
	ip := h.ip
	if !ip.IsValid() {
		ip = netip.IPv4Unspecified()
		if err := h.listenUDP(netip.IPv6Unspecified(), port); err != nil {
			log.Debugw("not listening for tabs on IPv6", "err", err)
		}
	}
	if err := h.listenUDP(ip, port); err != nil {
		log.Infow("the UDP port is taken; using another", "port", port, "err", err)
		if err := h.listenUDP(ip, 0); err != nil {
			log.Warnw("tabs can connect only by WebSocket", "err", err)
		}
	}
}

func (h *Host) listenUDP(ip netip.Addr, port int) error {
	// In this order, WebRTC shares WebTransport's socket.
	if err := h.listen(ip, "/udp/%d/quic-v1/webtransport", port); err != nil {
		return err
	}
	return h.listen(ip, "/udp/%d/webrtc-direct", port)
}

// UDPAddrs returns the multiaddrs for WebTransport and WebRTC at an IP address.
// They name certificates, which change every two weeks.
func (h *Host) UDPAddrs(ip netip.Addr) (addrs []string) {
	at, err := manet.FromIP(ip.AsSlice())
	if err != nil {
		return nil
	}
	for _, a := range h.Network().ListenAddresses() {
		if a[0].Code() == at[0].Code() && a[1].Code() == ma.P_UDP {
			addrs = append(addrs, at.Encapsulate(a[1:]).String())
		}
	}
	slices.Sort(addrs)
	return addrs
}

// WebSocketHandler returns a handler that turns WebSocket requests into the host's connections.
func (h *Host) WebSocketHandler() http.Handler { return h.webSocket }
