package host

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/actors/supervisor/supervise"
	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

var (
	sender   = wire.Address{Peer: "a", Actor: wire.InstanceActor("x", 1)}
	receiver = wire.Address{Peer: "c", Actor: wire.InstanceActor("x", 2)}
)

// relayedByB is a placement whose two instances talk through b.
func relayedByB(t *testing.T) *plan.Placement {
	place := plantest.Place(t, plantest.Topology("s:script out:sink<s"), "s@a out@c")
	place.Head.Plan.Relays = []*wire.Relay{{A: "c", B: "a", Via: "b"}}
	return place
}

func TestMailTakesThePlansDetour(t *testing.T) {
	head, via := relayedByB(t).Head, newHost(wire.Role_ROLE_ADMIN)
	if starts(via, head, 1) != 0 {
		t.Error("the relay starts an instance")
	}
	for _, body := range []any{lane.Batch{Header: &wire.Batch{Lane: "s", To: 1}}, &wire.Ack{Lane: "s"}, &wire.Receipt{Lane: "s"}, &wire.Probe{Lane: "s"}} {
		want, ok := body.(proto.Message)
		if !ok {
			want = body.(lane.Batch).Pack()
		}
		first := instance.Detour(head, sender, wire.Mail{To: receiver, Body: body})
		second := via.Step(now, sender, first.Body)
		if first.To.Peer != "b" || len(second) != 1 || second[0].To != receiver {
			t.Fatalf("%T goes to %v, and then %v", body, first.To, second)
		}
		relayed := second[0].Body.(*wire.Relayed)
		from, got := instance.Arrive(head, receiver, "b", relayed)
		if batch, ok := got.(lane.Batch); ok {
			got = batch.Pack()
		}
		if arrived, _ := got.(proto.Message); from != sender || !proto.Equal(arrived, want) || wire.ClassOf(relayed) != wire.ClassOf(want) {
			t.Errorf("%T arrives from %v as %v, in class %d", body, from, got, wire.ClassOf(relayed))
		}
	}
	for _, m := range []wire.Mail{
		{To: wire.Address{Peer: "c", Actor: wire.KeeperActor}, Body: &wire.Commit{}},
		{To: wire.Address{Peer: "d", Actor: receiver.Actor}, Body: &wire.Ack{}},
	} {
		if got := instance.Detour(head, sender, m); got != m {
			t.Errorf("%v became %v", m, got)
		}
	}
}

func TestOnlyWhatThePlanNamesIsRelayed(t *testing.T) {
	head, via := relayedByB(t).Head, newHost(wire.Role_ROLE_ADMIN)
	starts(via, head, 1)
	sound := instance.Detour(head, sender, wire.Mail{To: receiver, Body: &wire.Ack{}}).Body.(*wire.Relayed)
	for name, spoil := range map[string]func(*wire.Relayed){
		"of another incarnation": func(r *wire.Relayed) { r.Incarnation = "y" },
		"from another peer":      func(r *wire.Relayed) { r.FromPeer = "d" },
		"from no instance":       func(r *wire.Relayed) { r.FromActor = wire.SupervisorActor("x") },
		"to another peer":        func(r *wire.Relayed) { r.ToPeer = "d" },
		"to a foreign instance":  func(r *wire.Relayed) { r.ToActor = wire.InstanceActor("xx", 2) },
	} {
		r := proto.CloneOf(sound)
		spoil(r)
		if _, got := instance.Arrive(head, receiver, "b", r); got != nil || len(via.Step(now, wire.Address{Peer: r.FromPeer}, r)) > 0 {
			t.Errorf("mail %s passes", name)
		}
	}
	if len(via.Step(now, wire.Address{Peer: "d"}, sound)) > 0 {
		t.Error("the relay lets one peer speak for another")
	}
	if _, got := instance.Arrive(head, receiver, "d", sound); got != nil {
		t.Error("mail is taken from a peer that is no relay")
	}
	sound.Type = string(proto.MessageName(&wire.Fenced{}))
	if _, got := instance.Arrive(head, receiver, "b", sound); got != nil {
		t.Error("a relay can speak for the ledger")
	}
}

func TestARelayThatMissedThePlanAsksForIt(t *testing.T) {
	place, s, via := relayedByB(t), supervise.NewSupervisor("a", 0), newHost(wire.Role_ROLE_ADMIN)
	assigns := func(second int64, msg any) (n int) {
		for _, m := range s.Step(time.Unix(second, 0), wire.Address{Peer: "b"}, msg) {
			if _, ok := m.Body.(*wire.Assign); ok && m.To.Peer == "b" {
				n++
			}
		}
		return n
	}
	if assigns(1, plantest.Peers("a", "b", "c")); assigns(1, ledger.View{Placement: place, Term: 1}) != 1 {
		t.Fatal("the relay is not sent the plan")
	}
	via.Step(now, wire.Address{Peer: "b"}, ledger.Listed{New: place.Head.Listing("a", 1)})
	mail := via.Step(now, sender, instance.Detour(place.Head, sender, wire.Mail{To: receiver, Body: &wire.Ack{}}).Body)
	if len(mail) != 1 || mail[0].To != (wire.Address{Peer: "a", Actor: wire.SupervisorActor("x")}) {
		t.Fatalf("it sends %v", mail)
	}
	if assigns(2, mail[0].Body) != 1 || assigns(2, mail[0].Body) != 0 {
		t.Error("two questions at once do not get one answer")
	}
}
