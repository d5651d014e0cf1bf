package p2p

// These tests play peers that do not keep to the rules.

import (
	"bufio"
	"crypto/ed25519"
	"io"
	"net/netip"
	"testing"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	circuitpb "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/pb"
	circuit "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	ma "github.com/multiformats/go-multiaddr"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/admission"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/link"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

func stranger(t *testing.T) (*transport.Host, ed25519.PrivateKey) {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	h, err := transport.NewHost(private, netip.MustParseAddr("127.0.0.1"))
	check(t, err)
	t.Cleanup(func() { h.Close() })
	return h, private
}

func (d *daemon) address() peer.AddrInfo {
	return peer.AddrInfo{ID: d.net.Host.ID(), Addrs: []ma.Multiaddr{ma.Cast(d.net.Host.Reachable()[0])}}
}

func (d *daemon) topic(name string) *string {
	return new("/wlsp2p/1/" + d.net.Identity.Mesh.String() + "/" + name)
}

func (d *daemon) subscription(name string) *pb.RPC {
	return &pb.RPC{Subscriptions: []*pb.RPC_SubOpts{{Subscribe: new(true), Topicid: d.topic(name)}}}
}

// wantSilence checks that s ends without a byte.
func wantSilence(t *testing.T, s network.Stream) {
	t.Helper()
	if got, _ := io.ReadAll(s); len(got) > 0 {
		t.Errorf("%s said %q", s.Protocol(), got)
	}
}

func TestStrangerGetsNothing(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	h, _ := stranger(t)
	h.SetStreamHandler(pubsub.GossipSubID_v12, func(network.Stream) { t.Error("the stranger was sent gossip") })
	check(t, h.Connect(t.Context(), a.address()))
	stream := func(id protocol.ID) (network.Stream, error) {
		return h.NewStream(network.WithNoDial(t.Context(), "one connection"), a.net.Host.ID(), id)
	}
	for _, id := range []protocol.ID{"/ipfs/id/1.0.0", "/ipfs/id/push/1.0.0", "/ipfs/ping/1.0.0"} {
		if _, err := stream(id); err == nil {
			t.Errorf("%s is offered", id)
		}
	}
	mail, err := stream("/wlsp2p/mail/1.0.0")
	check(t, err)
	check(t, frame.Write(mail, &wire.MailHeader{Type: "google.protobuf.StringValue", Target: "inbox"}, text("hello")))
	gossip, err := stream(pubsub.GossipSubID_v12)
	check(t, err)
	check(t, frame.Write(gossip, a.subscription("deploy")))
	relay, err := stream(circuit.ProtoIDv2Hop)
	check(t, err)
	check(t, frame.Write(relay, &circuitpb.HopMessage{Type: circuitpb.HopMessage_RESERVE.Enum()}))
	check(t, a.Publish(t.Context(), a.Sign([]byte("deploy"))))
	a.expect(a, a.Sign([]byte("deploy")))

	eventually(t, "the stranger is dropped", func() bool { return len(h.Network().Conns()) == 0 })
	wantSilence(t, mail)
	wantSilence(t, gossip)
	wantSilence(t, relay)
	if len(a.inbox) > 0 {
		t.Errorf("a got %v", <-a.inbox)
	}
}

func TestCredentialsOpenNoLinkForOthers(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	known, _ := a.net.Roster.Since(0)
	for name, credential := range map[string]func(ed25519.PrivateKey) []byte{
		"a member's":     func(ed25519.PrivateKey) []byte { return b.net.Identity.Bytes() },
		"another mesh's": func(key ed25519.PrivateKey) []byte { return invite.Found(key).Bytes() },
	} {
		h, key := stranger(t)
		check(t, h.Connect(t.Context(), a.address()))
		s, err := h.NewStream(t.Context(), a.net.Host.ID(), "/wlsp2p/link/1.0.0")
		check(t, err)
		check(t, frame.Write(s, &wire.LinkHello{Protocol: wire.Protocol, Credential: credential(key), StartedMs: b.Self().StartedMs}, known))
		if wantSilence(t, s); a.net.Link(h.ID()) != nil {
			t.Errorf("%s credential opened a link", name)
		}
	}
}

func TestSponsorChecksExpiryItself(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	word, err := a.Invite(host, time.Nanosecond, nil)
	check(t, err)
	inv, err := invite.Parse(word)
	check(t, err)
	h, key := stranger(t)
	issuer := inv.Issuer()
	_, err = admission.Join(t.Context(), h, inv, &wire.JoinRequest{Protocol: wire.Protocol, IssuerKey: issuer[:], Admission: inv.Bind(invite.KeyOf(key)), Name: "late"})
	wantError(t, err, "has expired")
}

// rawGossip takes over d's gossip stream to a peer.
func (d *daemon) rawGossip(to *daemon) network.Stream {
	d.t.Helper()
	d.gossip.Close()
	s, err := d.net.Link(to.net.Host.ID()).NewStream(pubsub.GossipSubID_v12)
	check(d.t, err)
	return s
}

// rumor returns a well-signed GossipSub message, which d's own checks have not seen.
func (d *daemon) rumor(topic string, seqno byte, m proto.Message) *pb.RPC {
	d.t.Helper()
	encode := func(m proto.Message) []byte {
		b, err := proto.Marshal(m)
		check(d.t, err)
		return b
	}
	id := d.net.Host.ID()
	message := &pb.Message{From: []byte(id), Topic: d.topic(topic), Seqno: []byte{seqno}, Data: encode(&wire.Rumor{
		Type: string(proto.MessageName(m)), Body: encode(m), StartedMs: d.Self().StartedMs,
	})}
	key := d.net.Host.Peerstore().PrivKey(id)
	var err error
	message.Signature, err = key.Sign(append([]byte(pubsub.SignPrefix), encode(message)...))
	check(d.t, err)
	return &pb.RPC{Publish: []*pb.Message{message}}
}

func TestHostsDeployIsIgnored(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	b.hail(a)

	check(t, frame.Write(b.rawGossip(a),
		b.rumor("deploy", 1, b.Sign([]byte("mine"))),
		b.rumor("deploy", 2, a.Sign([]byte("replayed"))),
		b.rumor("hosts", 3, a.Sign([]byte("on the wrong topic"))),
		b.rumor("hosts", 4, text("allowed")),
	))
	a.expect(b, text("allowed"))
	check(t, a.Publish(t.Context(), a.Sign([]byte("real"))))
	a.expect(a, a.Sign([]byte("real")))
}

func TestGuestGetsOnlyTheDirectory(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	g := a.add("g", guest)
	wantError(t, g.Publish(t.Context(), text("x")), "a guest cannot publish")

	// Its mail stream is reset, at one step or another.
	if mail, err := g.net.Link(a.net.Host.ID()).NewStream("/wlsp2p/mail/1.0.0"); err == nil {
		_ = frame.Write(mail, &wire.MailHeader{Type: "google.protobuf.StringValue", Target: "inbox"}, text("hello"))
		wantSilence(t, mail)
	}

	// The guest starts over with a GossipSub that asks for everything.
	g.gossip.Close()
	heard := make(chan string, 1024)
	g.net.Handle("/wlsp2p/mail/1.0.0", func(*link.Link, network.Stream) { t.Error("the guest was sent mail") })
	g.net.Handle(pubsub.GossipSubID_v12, func(_ *link.Link, s network.Stream) {
		for r, rpc := bufio.NewReader(s), new(pb.RPC); frame.Read(r, 1<<20, rpc) == nil; {
			for _, m := range rpc.Publish {
				heard <- m.GetTopic()
			}
		}
	})
	old := g.net.Link(a.net.Host.ID())
	old.Close()
	eventually(t, "the guest is back", func() bool {
		l := g.net.Link(a.net.Host.ID())
		return l != nil && l != old
	})
	check(t, frame.Write(g.rawGossip(a), g.subscription("deploy"), g.subscription("hosts"), g.subscription("directory")))

	// The first round shows that a has read the subscriptions, and the second that it heeds only one.
	for range 2 {
		a.send(g, text("mail"))
		for _, m := range []proto.Message{a.Sign([]byte("deploy")), text("listing")} {
			check(t, a.Publish(t.Context(), m))
			a.expect(a, m)
		}
		eventually(t, "the guest hears something", func() bool {
			a.tell(a.metrics.Load())
			return len(heard) > 0
		})
		for len(heard) > 0 {
			if topic := <-heard; topic != *a.topic("directory") {
				t.Fatalf("the guest heard %s", topic)
			}
		}
	}
}
