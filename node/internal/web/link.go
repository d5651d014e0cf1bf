package web

// What browser links begin with.

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"github.com/wlsp2p/wlsp2p/browser"
	"github.com/wlsp2p/wlsp2p/node/api"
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

// CommandURL returns what `--url` should be on another machine.
func (s *Server) CommandURL() string {
	switch {
	case s.https == nil, strings.HasPrefix(s.config.PublicURL, "https:"):
		return s.Origin()
	case s.selfSigned != nil:
		return "https://" + s.secureHost() + "#" + api.Fingerprint(s.selfSigned)
	}
	return "https://" + s.secureHost()
}

// secureHost has the name in --public-url, if there is one, since a certificate would be for that.
func (s *Server) secureHost() string {
	address := reachable(s.https)
	if public, err := url.Parse(s.config.PublicURL); err == nil && public.Hostname() != "" {
		return net.JoinHostPort(public.Hostname(), fmt.Sprint(address.Port()))
	}
	return address.String()
}

func reachable(l net.Listener) netip.AddrPort {
	address := addressOf(l)
	if address.Addr().IsUnspecified() {
		return netip.AddrPortFrom(lanAddress(), address.Port())
	}
	return address
}
