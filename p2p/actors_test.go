package p2p

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/libp2p/go-libp2p/core/network"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
)

func echo(ctx actor.Context) {
	if m, ok := ctx.Message().(*wrapperspb.StringValue); ok {
		ctx.Respond(m)
	}
}

// ask checks that the echoing actor answers d. Everything that d sent to that
// peer before has then been handled.
func (d *daemon) ask(echoing *actor.PID) {
	d.t.Helper()
	reply, err := d.system.Root.RequestFuture(echoing, text("ping"), patience).Result()
	check(d.t, err)
	if !proto.Equal(reply.(proto.Message), text("ping")) {
		d.t.Fatalf("the echo was %v", reply)
	}
}

func TestMailArrivesInOrder(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	a.system.Root.Send(actor.NewPID(b.id(), "nobody"), text("lost"))
	a.system.Root.Send(actor.NewPID("no such peer", "inbox"), text("lost"))
	message := func(i int) proto.Message {
		if i == 500 {
			return wrapperspb.Bytes(bytes.Repeat([]byte("large"), 2<<20))
		}
		return wrapperspb.Int64(int64(i))
	}
	for i := range 1000 {
		a.send(b, message(i))
	}
	for i := range 1000 {
		b.expect(a, message(i))
	}
}

func TestRequest(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	pid := b.spawn("echo", echo)
	a.ask(pid)
	a.system.Root.RequestWithCustomSender(pid, text("to an actor"), a.system.NewLocalPID("inbox"))
	a.expect(b, text("to an actor"))

	// The same PID works for the next run of its peer.
	check(t, b.Close())
	b = open(t, b.again())
	b.spawn("echo", echo)
	meet(a, b)
	a.ask(pid)
}

func TestSenderCannotBeForged(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b, c := a.add("b", host), a.add("c", host)
	meet(b, c)
	b.system.Root.RequestWithCustomSender(actor.NewPID(c.id(), "inbox"), text("from a, honest"), actor.NewPID(a.id(), "inbox"))
	if got := receive(t, c.inbox).from; got.Address != b.id() || got.Id != "" {
		t.Errorf("the sender is %v, want no actor on %s", got, b.id())
	}

	// Nor can b report the end of an actor on a.
	onA, onC := a.spawn("echo", echo), c.spawn("echo", echo)
	ends := make(chan *actor.Terminated, 2)
	c.spawn("watcher", func(ctx actor.Context) {
		if m, ok := ctx.Message().(*actor.Terminated); ok {
			ends <- m
		}
		echo(ctx)
	})
	b.system.Root.Send(actor.NewPID(c.id(), "watcher"), &actor.Terminated{Who: onA})
	b.ask(actor.NewPID(onC.Address, "watcher"))
	if len(ends) > 0 {
		t.Errorf("c believed %v", <-ends)
	}
}

// rawMail opens a mail stream from d, for a test to write frames to.
func (d *daemon) rawMail(to *daemon) network.Stream {
	d.t.Helper()
	s, err := d.net.Link(to.net.Host.ID()).NewStream("/wlsp2p/mail/1.0.0")
	check(d.t, err)
	return s
}

func TestSystemMessagesOfAnotherPeerDoNothing(t *testing.T) {
	t.Parallel()
	a := found(t, "a") // an admin
	b := a.add("b", host)
	got := make(chan any, 16)
	pid := b.spawn("target", func(ctx actor.Context) {
		if _, started := ctx.Message().(*actor.Started); !started {
			got <- ctx.Message()
		}
		echo(ctx)
	})
	wantOnly := func(want proto.Message) {
		t.Helper()
		first := receive(t, got)
		if m, ok := first.(proto.Message); !ok || !proto.Equal(m, want) {
			t.Fatalf("the actor got a %T, want %v", first, want)
		}
	}

	a.system.Root.Stop(pid)
	a.system.Root.Poison(pid)
	a.ask(pid)
	wantOnly(text("ping"))

	// The receiver drops them too, if a peer writes them to the stream by itself.
	s, inbox := a.rawMail(b), a.system.NewLocalPID("inbox")
	for _, m := range []proto.Message{
		&actor.Watch{Watcher: inbox}, &actor.Unwatch{Watcher: inbox}, &actor.Terminated{Who: inbox},
		&actor.Stop{}, &actor.PoisonPill{}, text("last"),
	} {
		check(t, frame.Write(s, &wire.MailHeader{Type: string(proto.MessageName(m)), Target: pid.Id, Sender: inbox.Id}, m))
	}
	wantOnly(text("last"))
	a.ask(pid)
}

func TestBadFrames(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b, c := a.add("b", host), a.add("c", host)
	header := &wire.MailHeader{Type: "google.protobuf.StringValue", Target: "inbox"}
	bystander := a.net.Link(c.net.Host.ID())

	s := b.rawMail(a)
	check(t, frame.Write(s, &wire.MailHeader{Type: "an.unknown.Type", Target: "inbox"}, text("skipped"), header, text("next")))
	a.expect(b, text("next"))

	for _, body := range [][]byte{binary.AppendUvarint(nil, wire.MaxMessage+1), {2, 0xff, 0xff}} {
		l := b.net.Link(a.net.Host.ID())
		s := b.rawMail(a)
		check(t, frame.Write(s, header))
		_, err := s.Write(body)
		check(t, err)
		receive(t, l.Context().Done())
		eventually(t, "b is back", func() bool {
			again := b.net.Link(a.net.Host.ID())
			return again != nil && again != l
		})
	}
	check(t, bystander.Context().Err())
}

func BenchmarkMail(b *testing.B) {
	var meshes [2]*Mesh
	var invite string
	for i := range meshes {
		m, err := Open(b.Context(), Config{Dir: b.TempDir(), Invite: invite, Listen: "127.0.0.1", Name: string(rune('a' + i))})
		check(b, err)
		defer m.Close()
		if meshes[i] = m; i == 0 {
			invite, err = m.Invite(host, patience, nil)
			check(b, err)
		}
	}
	from, to := meshes[1].Attach("inbox"), meshes[0].Attach("inbox")

	b.Run("round trip", func(b *testing.B) {
		pid := actor.NewPID(to.Address(), to.Root.Spawn(actor.PropsFromFunc(echo)).Id)
		for b.Loop() {
			check(b, from.Root.RequestFuture(pid, text("ping"), patience).Wait())
		}
	})
	b.Run("256 KB", func(b *testing.B) {
		inFlight := make(chan bool, 16)
		pid := actor.NewPID(to.Address(), to.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			if ctx.Sender() != nil {
				<-inFlight
			}
		})).Id)
		m := wrapperspb.Bytes(make([]byte, 256<<10))
		b.SetBytes(int64(len(m.Value)))
		for b.Loop() {
			inFlight <- true
			from.Root.Send(pid, m)
		}
	})
}
