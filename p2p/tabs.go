package p2p

// How browser tabs find and reach a daemon.

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

const (
	tabPath   = "/p2p"
	maxTabIPs = 4 // on a card, beside one on loopback
)

// WebSocketHandler returns the handler for /p2p on the servers that offer the browser peer's
// page. A WebSocket request becomes a libp2p connection, and a plain GET tells a
// page whom to dial. Neither needs a token: a caller is a stranger until it shows
// an invite.
func (m *Mesh) WebSocketHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") != "" {
			m.net.Host.WebSocketHandler().ServeHTTP(w, r)
			return
		}
		self, daemons := m.net.Host.ID().String(), m.net.Tabs.Daemons()
		if len(daemons) > 0 && daemons[0].Id == self { // only a guest has to name others
			daemons = daemons[:1]
		}
		info := dialInfo{Mesh: m.net.Identity.Mesh.String(), Self: self, Daemons: []*wire.Daemon{}}
		for _, d := range daemons {
			info.Daemons = append(info.Daemons, &wire.Daemon{Id: d.Id, Addrs: d.Addrs})
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		_ = json.NewEncoder(w).Encode(info) // the caller has hung up
	})
}

// dialInfo is the answer to a plain GET of /p2p: the daemons that a page can dial.
type dialInfo struct {
	Mesh    string         `json:"mesh"`
	Self    string         `json:"self"`
	Daemons []*wire.Daemon `json:"daemons"`
}

// Traffic returns the bytes that this daemon has received from a member and sent to
// it in this run, carried mail included, and the transport of their link: tcp, relayed
// (through a third daemon), webtransport, webrtc-direct, websocket, or nothing while there is none.
func (m *Mesh) Traffic(id string) (transport string, in, out uint64) {
	decoded, err := peer.Decode(id)
	if err != nil {
		return "", 0, 0
	}
	return m.net.Traffic(decoded)
}

// tabAddrs returns where tabs can reach a daemon now.
func tabAddrs(cfg Config, host *transport.Host) (addrs []string) {
	if cfg.PublicURL != "" {
		addrs = append(addrs, "ws"+strings.TrimPrefix(strings.TrimRight(cfg.PublicURL, "/"), "http")+tabPath)
	}
	web := cfg.HTTP.Addr().Unmap()
	socket := func(ip netip.Addr) string {
		return "ws://" + netip.AddrPortFrom(ip, cfg.HTTP.Port()).String() + tabPath
	}
	if web.IsValid() && !web.IsUnspecified() {
		addrs = append(addrs, socket(web))
	}
	outer, loopback := splitLoopback(host.Reachable())
	for _, addr := range append(outer[:min(len(outer), maxTabIPs)], loopback[:min(len(loopback), 1)]...) {
		at, _ := transport.Endpoint(addr)
		addrs = append(addrs, host.UDPAddrs(at.Addr())...)
		if web.IsUnspecified() {
			addrs = append(addrs, socket(at.Addr()))
		}
	}
	return addrs
}

// iceServer matches what browsers take, with TURN's credentials before the host.
var iceServer = func() *regexp.Regexp {
	const host = `([A-Za-z0-9.-]+|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?`
	return regexp.MustCompile(`^(stuns?:` + host + `|turns?:[^:]+:.+@` + host + `(\?transport=(udp|tcp))?)$`)
}()

// CheckICEServer returns an error, which shows no password, unless server may be one of Config.ICEServers.
func CheckICEServer(server string) error {
	if iceServer.MatchString(server) {
		return nil
	}
	if at := strings.LastIndexByte(server, '@'); at >= 0 {
		server = "…" + server[at:]
	}
	return fmt.Errorf("--ice-server %s: expected stun:HOST:PORT or turn:USER:PASSWORD@HOST:PORT", server)
}

func (c Config) checkForTabs() error {
	for _, server := range c.ICEServers {
		if err := CheckICEServer(server); err != nil {
			return err
		}
	}
	if c.PublicURL == "" {
		return nil
	}
	u, err := url.Parse(c.PublicURL)
	if err != nil || u.Host == "" || u.User != nil || strings.ContainsAny(c.PublicURL, "?#") ||
		!strings.HasPrefix(c.PublicURL, "http://") && !strings.HasPrefix(c.PublicURL, "https://") {
		return fmt.Errorf("%q is not the address of a site; give --public-url one such as https://mesh.example.org", c.PublicURL)
	}
	return nil
}
