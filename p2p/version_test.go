package p2p

import (
	"bufio"
	"crypto/ed25519"
	"net/netip"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/protocol"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/store"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

func TestPeersOfAnotherVersionAreToldWhatToUpgrade(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	check(t, b.Close())
	a.sees("a (b)")
	saved, err := store.Load(b.dir)
	check(t, err)

	// ask greets a with the key of b.
	ask := func(id protocol.ID, answer proto.Message, greeting ...proto.Message) {
		h, err := transport.NewHost(ed25519.NewKeyFromSeed(saved.Seed), netip.MustParseAddr("127.0.0.1"))
		check(t, err)
		defer h.Close()
		check(t, h.Connect(t.Context(), a.address()))
		s, err := h.NewStream(t.Context(), a.net.Host.ID(), id)
		check(t, err)
		check(t, frame.Write(s, greeting...))
		check(t, frame.Read(bufio.NewReader(s), 1<<20, answer))
	}
	for version, want := range map[uint32]struct{ join, link, tab string }{
		0:                 {"upgrade wlsp2p on this machine", "upgrade wlsp2p on b", "Reload it."},
		wire.Protocol + 1: {"upgrade wlsp2p on the invite's daemon", "upgrade wlsp2p on a", "Upgrade wlsp2p on its daemons"},
	} {
		var joined wire.JoinReply
		var linked wire.LinkHello
		var news wire.TabNews
		ask("/wlsp2p/join/1.0.0", &joined, &wire.JoinRequest{Protocol: version})
		ask("/wlsp2p/link/1.0.0", &linked, &wire.LinkHello{Protocol: version, Credential: saved.Credential, StartedMs: saved.StartedMs}, &wire.Roster{})
		ask("/wlsp2p/tab/1.0.0", &news, &wire.TabHello{Protocol: version})
		if !strings.HasSuffix(joined.Refusal, want.join) || !strings.HasSuffix(linked.Refusal, want.link) || !strings.Contains(news.Refusal, want.tab) {
			t.Errorf("version %d is told %q, %q and %q", version, joined.Refusal, linked.Refusal, news.Refusal)
		}
	}
}

func TestAJoinerRefusesASponsorThatChecksNoVersion(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	a.net.Host.SetStreamHandler("/wlsp2p/join/1.0.0", func(s network.Stream) {
		defer s.Close()
		_ = frame.Write(s, &wire.JoinReply{Name: "b"}) // or else the joiner fails otherwise than is wanted
	})
	refused(t, config(t, "b", a.invite(host)), "the invite's daemon speaks protocol version 1")
}
