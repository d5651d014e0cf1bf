package discovery

import (
	"bytes"
	"net/netip"
	"slices"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
)

var a, b, c, stranger = []byte("a's credential"), []byte("b's"), []byte("c's"), []byte("a stranger's")

func TestOnlyTheMissingRecogniseABeacon(t *testing.T) {
	for _, text := range []string{"192.0.2.7:4001", "[2001:db8::7]:65535"} {
		at := netip.MustParseAddrPort(text)
		beacon := encode(at, a, [][]byte{b, c})
		for _, to := range [][]byte{b, c} {
			if got, ok := decode(beacon, a, to); !ok || got != at {
				t.Errorf("%s reads %v, %t", to, got, ok)
			}
		}
		for _, pair := range [][2][]byte{{a, stranger}, {stranger, b}, {b, a}, {b, c}} {
			if _, ok := decode(beacon, pair[0], pair[1]); ok {
				t.Errorf("it passes for one from %s to %s", pair[0], pair[1])
			}
		}
		for part := range slices.Chunk(encode(at, a, [][]byte{b, c})[headSize:], tagSize) {
			if bytes.Contains(beacon, part) {
				t.Errorf("two beacons share the tag %x", part)
			}
		}
		beacon[headSize-1]++
		if _, ok := decode(beacon, a, b); ok {
			t.Error("it holds for another port")
		}
	}
}

func TestADaemonOnLoopbackOpensNoSocket(t *testing.T) {
	f := Finder{Credential: a}
	defer f.Close()
	if f.Look([]netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:1")}, map[peer.ID][]byte{"b": b}, 1); len(f.sockets) > 0 {
		t.Errorf("it has %d", len(f.sockets))
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(netip.MustParseAddrPort("192.0.2.7:4001"), a, [][]byte{c}))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, beacon []byte) {
		if at, ok := decode(beacon, a, b); ok {
			t.Errorf("a beacon that nobody made for b leads to %v", at)
		}
	})
}
