package node

// What browser links begin with.

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/libp2p/go-netroute"

	"github.com/wlsp2p/wlsp2p/browser"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// origin is what links begin with. Plain HTTP comes first, because it opens
// without a warning; the page offers HTTPS to those who need it.
func (n *Node) origin() string {
	w := n.web
	switch {
	case n.config.PublicURL != "":
		return n.config.PublicURL
	case w.https != nil && addressOf(w.http).Addr().IsLoopback() && !addressOf(w.https).Addr().IsLoopback():
		return "https://" + reachable(w.https).String()
	}
	return "http://" + reachable(w.http).String()
}

// site tells the page where it can be had over HTTPS.
func (n *Node) site() browser.Site {
	c, site := n.config, browser.Site{Version: n.config.Version}
	switch {
	case strings.HasPrefix(c.PublicURL, "https:"):
		site.HTTPS = c.PublicURL
	case n.web.https == nil:
	case addressOf(n.web.https).Addr().IsUnspecified():
		site.HTTPS = fmt.Sprintf(":%d", addressOf(n.web.https).Port())
	case !addressOf(n.web.https).Addr().IsLoopback(): // which is of no use to an insecure page
		site.HTTPS = "https://" + addressOf(n.web.https).String()
	}
	site.SelfSigned = n.web.https != nil && c.Certificate == nil
	return site
}

// Secured returns a browser link at the daemon's HTTPS address, if it has one, and
// whether browsers will warn of the certificate there.
func (n *Node) Secured(link string) (_ string, warns bool) {
	site := n.site()
	u, err := url.Parse(link)
	if err != nil || site.HTTPS == "" {
		return link, false
	}
	if strings.HasPrefix(site.HTTPS, ":") {
		site.HTTPS = "https://" + net.JoinHostPort(u.Hostname(), site.HTTPS[1:])
	}
	return site.HTTPS + "/#" + u.Fragment, site.SelfSigned
}

// About implements api.Daemon.
func (n *Node) About(context.Context) (api.About, error) {
	self := n.mesh.Self()
	about := api.About{Name: self.Name, ID: self.Id, Role: roleName(self.Role), Version: n.config.Version}
	if n.web.http != nil {
		about.URL = n.origin()
		if link, _ := n.Secured(about.URL); strings.HasPrefix(link, "https:") {
			about.HTTPS = strings.TrimSuffix(link, "/#")
		}
	}
	return about, nil
}

func reachable(l net.Listener) netip.AddrPort {
	address := addressOf(l)
	if address.Addr().IsUnspecified() {
		return netip.AddrPortFrom(lanAddress(), address.Port())
	}
	return address
}

// A candidate is one of this machine's addresses.
type candidate struct {
	ip     netip.Addr
	device net.Interface
	routed bool // the default route leaves by it
}

// lanAddress returns the address that a phone nearby is likeliest to reach. It
// only reads the system's tables, and sends nothing.
func lanAddress() netip.Addr {
	var outward net.IP
	if router, err := netroute.New(); err == nil {
		_, _, outward, _ = router.Route(net.IPv4(203, 0, 113, 1)) // a range that no network has a route of its own for
	}
	var candidates []candidate
	devices, _ := net.Interfaces() // without them there is loopback
	for _, device := range devices {
		addrs, _ := device.Addrs()
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				candidates = append(candidates, candidate{prefix.Addr(), device, outward.Equal(prefix.Addr().AsSlice())})
			}
		}
	}
	return likeliest(candidates)
}

func likeliest(candidates []candidate) netip.Addr {
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool {
		return c.device.Flags&net.FlagRunning == 0 || !c.ip.IsGlobalUnicast()
	})
	if len(candidates) == 0 {
		return loopback
	}
	return slices.MaxFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.merit(), b.merit()) }).ip
}

// virtualDevices begin the names of what containers, virtual machines and VPNs add.
var virtualDevices = []string{"br-", "bridge", "cni", "docker", "flannel", "lxc", "lxd", "podman", "tailscale", "vboxnet", "vEthernet", "virbr", "vmnet", "zt"}

func (c candidate) merit() (merit int) {
	virtual := c.device.Flags&net.FlagPointToPoint != 0 ||
		slices.ContainsFunc(virtualDevices, func(prefix string) bool { return strings.HasPrefix(c.device.Name, prefix) })
	for _, good := range []bool{!virtual, c.ip.Is4(), c.routed, c.ip.IsPrivate()} { // each outweighs all after it
		if merit *= 2; good {
			merit++
		}
	}
	return merit
}
