package mesh

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"strings"
)

// A network joins machines, each of which is a thread in a namespace of its own.
type network interface {
	plug(t *thread, name, ip string) error
	close()
}

// A bridge is a network that the kernel runs. It has a namespace of its own, and nothing
// joins it to the machine's network, so every mesh can use the same addresses.
type bridge struct {
	*thread
	crowded bool // as in Config
}

// CanIsolate says why a mesh cannot be Isolated here, or returns nil.
func CanIsolate() error {
	for _, tool := range []string{"ip", "nft"} {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("partitions need Linux, with iproute2 and nftables installed: %w", err)
		}
	}
	b, err := newBridge()
	if err == nil {
		b.close()
	}
	return err
}

func newBridge() (_ *bridge, err error) {
	b := &bridge{thread: newThread()}
	if _, err = b.isolate(); err == nil {
		err = b.script("link add name hub up type bridge", "ip", "-batch", "-")
	}
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

// plug gives t a namespace with an address, and a cable to a port of the bridge.
func (b *bridge) plug(t *thread, port, ip string) error {
	id, err := t.isolate()
	if err != nil {
		return err
	}
	if err := b.script(fmt.Sprintf("link add name %s up master hub type veth peer name eth0 netns %d", port, id), "ip", "-batch", "-"); err != nil {
		return err
	}
	if err := t.bringUp(ip); err != nil || !b.crowded {
		return err
	}
	mac := func(ip netip.Addr) string { return net.HardwareAddr(append([]byte{2, 0}, ip.AsSlice()...)).String() }
	lines := []string{"link set eth0 address " + mac(netip.MustParseAddr(ip))}
	for other := netip.MustParseAddr("10.77.0.1"); len(lines) <= MaxDaemons; other = other.Next() {
		lines = append(lines, fmt.Sprintf("neighbour add %s lladdr %s dev eth0", other, mac(other)))
	}
	return t.script(strings.Join(lines, "\n"), "ip", "-batch", "-")
}

// bringUp gives an address to the eth0 of t's namespace.
func (t *thread) bringUp(ip string) error {
	// An IPv6 address would come a second late, and Chromium drops its requests when the network changes.
	return t.script(fmt.Sprintf(`
		link set lo up
		link set eth0 addrgenmode none
		link set eth0 up
		address add %s/16 dev eth0`, ip), "ip", "-batch", "-")
}

// dropFrom makes t's namespace deaf to some addresses, in place of those that a table had. Packets
// are dropped as they arrive, since a sender is told of those dropped as they leave.
func dropFrom(t *thread, table string, ips []string) error {
	rules := fmt.Sprintf(`add table inet %s; delete table inet %[1]s
		table inet %[1]s { chain input { type filter hook input priority 0; }; }`, table)
	for _, ip := range ips {
		family := "ip"
		if strings.Contains(ip, ":") {
			family = "ip6"
		}
		rules += fmt.Sprintf("\nadd rule inet %s input %s saddr %s drop", table, family, ip)
	}
	return t.script(rules, "nft", "-f", "-")
}

// script runs a tool in t's namespaces, with text as its input.
func (t *thread) script(text, tool string, args ...string) error {
	return t.do(func() error {
		cmd := exec.Command(tool, args...)
		cmd.Stdin = strings.NewReader(strings.TrimSpace(text) + "\n")
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", tool, err, bytes.TrimSpace(out))
		}
		return nil
	})
}
