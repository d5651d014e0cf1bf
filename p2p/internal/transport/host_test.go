package transport

import (
	"net/netip"
	"testing"

	"github.com/libp2p/go-libp2p/core/network"
	ma "github.com/multiformats/go-multiaddr"
)

// Loopback is exempt from libp2p's limits, so this asks the accounting directly.
func TestManyPeersFromOneAddress(t *testing.T) {
	resources, err := newResourceManager()
	if err != nil {
		t.Fatal(err)
	}
	defer resources.Close()
	for _, from := range []string{"/ip4/192.0.2.1/tcp/1", "/ip6/2001:db8::1/tcp/1"} {
		for i := range maxConnsPerIP + 1 {
			_, err := resources.OpenConnection(network.DirInbound, true, ma.StringCast(from))
			if (err == nil) != (i < maxConnsPerIP) {
				t.Fatalf("connection %d from %s: %v", i, from, err)
			}
		}
	}
}

func TestDialable(t *testing.T) {
	addrs := [][]byte{{0xff}}
	for _, a := range []string{"/ip4/127.0.0.1/tcp/1", "/ip4/192.0.2.1/tcp/1", "/dns4/example.invalid/tcp/1", "/ip4/127.0.0.1/udp/1"} {
		addrs = append(addrs, ma.StringCast(a).Bytes())
	}
	for ip, want := range map[netip.Addr]int{{}: 2, netip.MustParseAddr("127.0.0.1"): 1} {
		if got := (&Host{ip: ip}).Dialable(addrs); len(got) != want {
			t.Errorf("listening on %s, it would dial %v", ip, got)
		}
	}
}
