package p2p

import (
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func TestPublish(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	c := a.add("c", admin)
	meet(a, b, c)
	reachesAll := func(from *daemon, m proto.Message) {
		t.Helper()
		from.hail(a, b, c)
		check(t, from.Publish(t.Context(), m))
		for _, d := range []*daemon{a, b, c} {
			d.expect(from, m)
		}
	}
	reachesAll(c, c.Sign([]byte("deploy")))
	reachesAll(b, text("listing"))
	reachesAll(a, wrapperspb.Bytes(make([]byte, 1<<20-4)))

	wantError(t, a.Publish(t.Context(), wrapperspb.Bytes(make([]byte, 1<<20))), "at most 1 MB")
	wantError(t, b.Publish(t.Context(), b.Sign([]byte("deploy"))), "only an admin can deploy")
	wantError(t, b.Publish(t.Context(), a.Sign([]byte("deploy"))), "only an admin can deploy")
	wantError(t, c.Publish(t.Context(), a.Sign([]byte("deploy"))), "signed by the admin who publishes")

	check(t, b.Publish(t.Context(), &actor.PoisonPill{}))
	reachesAll(b, text("the inboxes live"))

	for range 6 { // more often than GossipSub by itself would take a peer back
		check(t, b.Close())
		b = open(t, b.again())
		meet(a, b, c)
	}
	reachesAll(a, text("to a restarted peer"))
	reachesAll(b, text("from a restarted peer"))
}

func TestALinkThatReplacesAnotherIsCountedOnceItCarriesGossip(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	var counted uint64
	for range 2 {
		eventually(t, "a counts its link to b", func() bool { return a.peer("b").GetGossipLinks() > counted })
		counted = a.peer("b").GossipLinks
		check(t, a.Publish(t.Context(), text("listing")))
		b.expect(a, text("listing"))
		a.net.Link(b.net.Host.ID()).Close()
	}
}

func TestVerify(t *testing.T) {
	t.Parallel()
	a, foreign := found(t, "a"), found(t, "foreign")
	signed := a.Sign([]byte("work"))
	if id, role, err := a.Verify(signed); id != a.id() || role != admin || err != nil {
		t.Errorf("got %s, %s, %v", id, role, err)
	}
	_, _, err := foreign.Verify(signed)
	wantError(t, err, "another mesh")
	signed.Payload = []byte("other work")
	_, _, err = a.Verify(signed)
	wantError(t, err, "does not match")
	_, _, err = a.Verify(nil)
	wantError(t, err, "malformed")
}
