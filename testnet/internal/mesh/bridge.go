package mesh

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
)

// A bridge joins the namespaces of daemons and browsers, from one of its own. Nothing
// joins it to the machine's network, so every mesh can use the same addresses.
type bridge struct {
	*thread
	id int // of the thread, by which ip(8) finds the namespace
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
	if b.id, err = b.isolate(); err == nil {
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
	if _, err := t.isolate(); err != nil {
		return err
	}
	// An IPv6 address would come a second late, and Chromium drops its requests when the network changes.
	if err := t.script(fmt.Sprintf(`
		link set lo up
		link add name eth0 type veth peer name %s netns %d
		link set eth0 addrgenmode none
		link set eth0 up
		address add %s/16 dev eth0`, port, b.id, ip), "ip", "-batch", "-"); err != nil {
		return err
	}
	return b.script("link set dev "+port+" master hub up", "ip", "-batch", "-")
}

// dropFrom makes t's namespace deaf to some addresses, and to no others. Packets
// are dropped as they arrive, since a sender is told of those dropped as they leave.
func dropFrom(t *thread, ips []string) error {
	rules := "add table ip partition; delete table ip partition\n"
	if len(ips) > 0 {
		rules += fmt.Sprintf(`table ip partition {
			chain input {
				type filter hook input priority 0
				ip saddr { %s } drop
			}
		}`, strings.Join(ips, ", "))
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
