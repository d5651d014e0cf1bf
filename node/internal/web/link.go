package web

// What browser links begin with.

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"github.com/wlsp2p/wlsp2p/browser"
)

// Origin returns what links begin with. Plain HTTP comes first, because it opens
// without a warning; the page offers HTTPS to those who need it.
func (s *Server) Origin() string {
	switch {
	case s.config.PublicURL != "":
		return s.config.PublicURL
	case s.https != nil && addressOf(s.http).Addr().IsLoopback() && !addressOf(s.https).Addr().IsLoopback():
		return "https://" + reachable(s.https).String()
	}
	return "http://" + reachable(s.http).String()
}

// site tells the page where it can be had over HTTPS.
func (s *Server) site() browser.Site {
	c, site := s.config, browser.Site{Version: s.config.Version}
	switch {
	case strings.HasPrefix(c.PublicURL, "https:"):
		site.HTTPS = c.PublicURL
	case s.https == nil:
	case addressOf(s.https).Addr().IsUnspecified():
		site.HTTPS = fmt.Sprintf(":%d", addressOf(s.https).Port())
	case !addressOf(s.https).Addr().IsLoopback(): // which is of no use to an insecure page
		site.HTTPS = "https://" + addressOf(s.https).String()
	}
	site.SelfSigned = s.https != nil && c.Certificate == nil
	return site
}

// Secured returns a browser link at the daemon's HTTPS address, if it has one, and
// whether browsers will warn of the certificate there.
func (s *Server) Secured(link string) (_ string, warns bool) {
	site := s.site()
	u, err := url.Parse(link)
	if err != nil || site.HTTPS == "" {
		return link, false
	}
	if strings.HasPrefix(site.HTTPS, ":") {
		site.HTTPS = "https://" + net.JoinHostPort(u.Hostname(), site.HTTPS[1:])
	}
	return site.HTTPS + "/#" + u.Fragment, site.SelfSigned
}

func reachable(l net.Listener) netip.AddrPort {
	address := addressOf(l)
	if address.Addr().IsUnspecified() {
		return netip.AddrPortFrom(lanAddress(), address.Port())
	}
	return address
}
