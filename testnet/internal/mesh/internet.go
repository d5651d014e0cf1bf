package mesh

// Networks as people have them: homes behind NAT, addresses that change, and lost packets.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A Home is a LAN behind a router. The router's other side is on the mesh's network.
type Home struct {
	IP string // the router's, as the rest of the mesh sees it

	*bridge // the router
	subnet  string
}

// A NAT is how a router chooses the ports of the calls that it passes on.
type NAT string

// The kinds of NAT.
const (
	KeepsPorts  NAT = "masquerade"              // as most home routers do, which lets a hole be punched
	RandomPorts NAT = "masquerade fully-random" // as some carriers do, which does not
)

// AddHome makes a home in a mesh that is on the Internet.
func (m *Mesh) AddHome(nat NAT) (_ *Home, err error) {
	if !m.config.Internet {
		return nil, errors.New("only a mesh on the Internet has homes")
	}
	number := len(m.homes) + 1
	h := &Home{IP: fmt.Sprint("203.0.113.", number), subnet: fmt.Sprintf("192.168.%d.", number), bridge: &bridge{thread: newThread()}}
	m.homes = append(m.homes, h)
	return h, errors.Join(
		m.network.plug(h.thread, fmt.Sprint("home", number), h.IP),
		h.script(fmt.Sprintf(`
			route add default dev eth0
			link add name hub up type bridge
			address add %s254/24 dev hub`, h.subnet), "ip", "-batch", "-"),
		h.script("1", "tee", "/proc/sys/net/ipv4/ip_forward"),
		// Like a real router it drops calls that it knows nothing of, and does not refuse them.
		h.script(fmt.Sprintf(`table ip router {
			chain moved { type filter hook prerouting priority raw; }
			chain forwarded { type nat hook prerouting priority dstnat; }
			chain out { type nat hook postrouting priority srcnat; oifname eth0 %s; }
			chain in { type filter hook input priority 0; iifname eth0 drop; }
			chain through { type filter hook forward priority 0; ip daddr 192.168.0.0/16 oifname eth0 drop; }
		}`, nat), "nft", "-f", "-"),
	)
}

// Forward passes the calls to a port of the router on to a port of one of its daemons.
func (h *Home) Forward(port int, to *Daemon, toPort int) error {
	return h.script(fmt.Sprintf("add rule ip router forwarded iifname eth0 tcp dport %d dnat to %s:%d", port, to.ip, toPort), "nft", "-f", "-")
}

// plugIn gives a new daemon of a mesh on the Internet its address, in a home or else a public one.
func (m *Mesh) plugIn(d *Daemon, number int) error {
	network, route := m.network, "route add default dev eth0"
	if d.ip = fmt.Sprint("198.51.100.", number); m.Home != nil {
		network, route, d.ip = m.Home, "route add default via "+m.Home.subnet+"254", fmt.Sprint(m.Home.subnet, number)
	}
	if err := errors.Join(network.plug(d.thread, d.Name, d.ip), d.thread.cover("/etc/hosts", m.hostsPath())); err != nil {
		return err
	}
	if m.Home != nil { // the other homes are not on its link
		route = fmt.Sprintf("address flush dev eth0\naddress add %s/24 dev eth0\n%s", d.ip, route)
	}
	return d.thread.script(route, "ip", "-batch", "-")
}

// seenBy returns the address from which a daemon's packets come to another.
func (d *Daemon) seenBy(other *Daemon) string {
	if d.Home != nil && d.Home != other.Home {
		return d.Home.IP
	}
	return d.ip
}

func (m *Mesh) hostsPath() string { return filepath.Join(m.Dir, "hosts") }

// SetHosts writes the /etc/hosts of the daemons of a mesh on the Internet, which stands in for DNS.
func (m *Mesh) SetHosts(text string) error {
	return os.WriteFile(m.hostsPath(), []byte("127.0.0.1 localhost\n"+text+"\n"), 0o600)
}

// Move gives a daemon that has a public address another, of IPv4 or IPv6, in place of it.
func (d *Daemon) Move(ip string) error {
	d.ip = ip
	return d.thread.move(ip)
}

// Move gives the router another address. Calls to the old one break, though the kernel would go on with them.
func (h *Home) Move(ip string) error {
	old := h.IP
	h.IP = ip
	return errors.Join(h.move(ip), h.script("add rule ip router moved ip daddr "+old+" drop", "nft", "-f", "-"))
}

func (t *thread) move(ip string) error {
	rest := "/16 dev eth0\nroute add default dev eth0"
	if strings.Contains(ip, ":") {
		rest = "/64 dev eth0 nodad"
	}
	return t.script("address flush dev eth0\naddress add "+ip+rest, "ip", "-batch", "-")
}

// Lose makes an isolated daemon lose a percentage of the packets that come to it, at random.
func (d *Daemon) Lose(percent int) error {
	if !d.config.Isolated && !d.config.Internet {
		return errors.New("only an isolated daemon can lose packets")
	}
	return d.thread.script(fmt.Sprintf(`
		add table inet loss; delete table inet loss
		table inet loss {
			chain input { type filter hook input priority 0; iifname eth0 numgen random mod 100 < %d drop; }
		}`, percent), "nft", "-f", "-")
}
