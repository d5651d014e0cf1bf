package web

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/libp2p/go-netroute"
)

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
