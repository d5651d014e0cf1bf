package p2p

// These tests play tabs, and carriers, that do not keep to the rules.

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/network"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

func write(t *testing.T, s network.Stream, messages ...proto.Message) {
	t.Helper()
	check(t, frame.Write(s, messages...))
}

func headerFor(m proto.Message) *wire.MailHeader {
	return &wire.MailHeader{Type: string(proto.MessageName(m)), Target: "inbox", Sender: "me"}
}

// In these tests an Ack follows the control messages that must not arrive, and so shows that they did not.

func TestTabSendsOnlyItsOwnTypes(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	x, y := a.addTab("x", a), a.addTab("y", b)
	b.sees("a b x y")
	for _, m := range []proto.Message{
		&actor.PoisonPill{}, &actor.Stop{}, &actor.Watch{}, text("hello"),
		&wire.Tap{}, &wire.Command{}, &wire.Event{}, &wire.Listing{}, &wire.Assign{}, &wire.TabAssign{}, &wire.Fenced{},
	} {
		for _, to := range []string{"", b.id(), y.id()} {
			x.send(to, m)
		}
	}
	x.send("", &wire.Signal{})
	x.send(b.id(), &wire.Signal{})
	x.send(y.id(), &wire.Report{})
	for _, to := range []string{"", b.id(), y.id()} {
		x.send(to, &wire.Ack{})
	}
	a.expectFromTab(x, &wire.Ack{})
	b.expectFromTab(x, &wire.Ack{})
	y.expect(x.id(), true, &wire.Ack{})
}

func TestTabGetsOnlyItsOwnTypes(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	l := a.addTab("tab", b)
	for from, d := range map[string]*daemon{a.id(): a, "": b} {
		d.sendToTab(l, &wire.Assign{})
		d.sendToTab(l, &wire.Ack{})
		l.expect(from, false, &wire.Ack{})
	}
}

func TestBadMailCostsOnlyThatTab(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	good := a.addTab("good", a)
	encode := func(messages ...proto.Message) []byte {
		var buf bytes.Buffer
		check(t, frame.Write(&buf, messages...))
		return buf.Bytes()
	}
	posing := headerFor(&wire.Ack{})
	posing.From = good.id()
	for name, streams := range map[string][][]byte{
		"garbage":      {{2, 0xff, 0xff}},
		"too long":     {binary.AppendUvarint(encode(headerFor(&wire.Batch{})), 48<<20+1)},
		"long control": {binary.AppendUvarint(encode(headerFor(&wire.Report{})), 4<<20+1)},
		"not JSON":     {encode(headerFor(&wire.Batch{}), batchOf("{"))},
		"posing":       {encode(posing, &wire.Ack{})},
		"four streams": {{1}, {1}, {1}, {1}},
	} {
		l := a.addTab(name, a)
		for _, data := range streams {
			// The connection may go at any moment.
			if s, err := l.host.NewStream(network.WithNoDial(t.Context(), "one connection"), l.daemon, mailProtocol); err == nil {
				_, _ = s.Write(data)
			}
		}
		l.waitClosed()
		good.send("", &wire.Ack{Lane: name})
		a.expectFromTab(good, &wire.Ack{Lane: name})
	}
}

func TestCarrierSpeaksOnlyForTabs(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b, c := a.add("b", host), a.add("c", host)
	l := a.addTab("tab", a)
	meet(a, b, c)
	s, err := b.net.Link(a.net.Host.ID()).NewStream(mailProtocol)
	check(t, err)
	carry := func(from, to string, m proto.Message) {
		header := headerFor(m)
		header.From, header.To = from, to
		write(t, s, header, m)
	}
	carry(c.id(), "", &wire.Ack{Lane: "as a daemon"})
	carry(c.id(), l.id(), &wire.Ack{Lane: "as a daemon, to a tab"})
	carry(l.id(), "", &wire.Command{})
	carry(l.id(), c.id(), &wire.Ack{Lane: "by a third daemon"})
	carry("", l.id(), &wire.Ack{})
	carry(l.id(), "", &wire.Ack{})
	l.expect(b.id(), false, &wire.Ack{})
	a.expectFromTab(l, &wire.Ack{})
	a.send(c, &wire.Ack{})
	c.expect(a, &wire.Ack{})
}

func TestTabCannotPassAsADaemon(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	l := a.addTab("tab", a)
	h, err := transport.NewHost(l.private, netip.MustParseAddr("127.0.0.1"))
	check(t, err)
	defer h.Close()
	check(t, h.Connect(t.Context(), a.address()))
	s, err := h.NewStream(t.Context(), a.net.Host.ID(), "/wlsp2p/link/1.0.0")
	check(t, err)
	write(t, s, &wire.LinkHello{Protocol: wire.Protocol, Credential: l.first.Credential, StartedMs: 1}, &wire.Roster{}, &wire.Roster{})
	wantSilence(t, s)

	other := a.newTab("other", a.invite(guest))
	other.card.Peer.Browser = false
	wantWords(t, other.dial(a).greet().refusal(), "not this tab's")
}

func (l *tabLink) rumor(topic *string, seqno byte, m proto.Message) *pb.RPC {
	l.t.Helper()
	data := wire.Encode(&wire.Rumor{Type: string(proto.MessageName(m)), Body: wire.Encode(m), StartedMs: 1})
	message := &pb.Message{From: []byte(l.host.ID()), Topic: topic, Seqno: []byte{seqno}, Data: data}
	var err error
	message.Signature, err = l.host.Peerstore().PrivKey(l.host.ID()).Sign(append([]byte(pubsub.SignPrefix), wire.Encode(message)...))
	check(l.t, err)
	return &pb.RPC{Publish: []*pb.Message{message}}
}

func TestTabIsALeafOfTheDirectory(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	l := a.addTab("tab", a)
	s := l.stream(pubsub.GossipSubID_v12)
	graft := &pb.RPC{Control: &pb.ControlMessage{Graft: []*pb.ControlGraft{{TopicID: a.topic("directory")}}}}
	write(t, s, a.subscription("deploy"), a.subscription("hosts"), a.subscription("directory"), graft,
		l.rumor(a.topic("hosts"), 1, text("from a tab")))

	// The metrics reach b through a, once GossipSub has put them in each other's mesh.
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	seqno := byte(1)
	eventually(t, "b hears the tab's metrics", func() bool {
		<-ticker.C // a tab's gossip is read slowly
		seqno++
		write(t, s, l.rumor(a.topic("directory"), seqno, &wire.Metrics{Battery: new(10.0)}))
		return b.peer("tab").GetMetrics().GetBattery() == 10
	})

	b.hail(a)
	b.tell(b.metrics.Load())
	check(t, b.Publish(t.Context(), text("listing")))
	a.expect(b, text("listing"))
	for _, m := range []proto.Message{a.Sign([]byte("deploy")), text("listing")} {
		check(t, a.Publish(t.Context(), m))
		a.expect(a, m)
	}
	a.tell(text("the end"))
	for ended := false; !ended; {
		rpc := receive(t, l.heard)
		if len(rpc.Control.GetGraft()) > 0 {
			t.Fatal("the tab was asked into the mesh")
		}
		for _, m := range rpc.Publish {
			if m.GetTopic() != *a.topic("directory") || string(m.From) != string(a.net.Host.ID()) {
				t.Fatalf("the tab heard %v", m)
			}
			ended = ended || bytes.Contains(m.Data, []byte("the end"))
		}
	}
}
