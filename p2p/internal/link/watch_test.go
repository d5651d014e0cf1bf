package link

import (
	"net/netip"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	ma "github.com/multiformats/go-multiaddr"
)

func TestWakingExcusesPeers(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	w := watch{ticked: now}
	if w.lost("closed", 1, now.Add(tick)); len(w.excused) > 0 {
		t.Fatal("a peer was excused though we were awake")
	}

	// On waking, a closed connection may be noticed before or after the first tick.
	now = now.Add(time.Minute)
	w.lost("before", 1, now)
	w.tick(now)
	w.lost("after", 1, now)
	for end := now.Add(grace); now.Before(end); now = now.Add(tick) {
		if w.tick(now) || len(w.excused) != 2 {
			t.Fatalf("during the grace, excused are %v", w.excused)
		}
	}
	if !w.tick(now) || len(w.excused) > 0 {
		t.Fatalf("after the grace, excused are %v", w.excused)
	}
}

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
		if got := (&Host{ip: ip}).dialable(addrs); len(got) != want {
			t.Errorf("listening on %s, it would dial %v", ip, got)
		}
	}
}
