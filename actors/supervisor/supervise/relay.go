package supervise

// Where a plan names a relay, mail between instances goes from the sender's actor to
// the relay's Host, and from there to the receiver's actor. Each of the three goes by
// its own copy of the plan. While those differ mail is dropped, and origins send it again.

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Detour returns an instance's mail, addressed to a relay if head's plan has one for it.
func Detour(head *wire.Head, from wire.Address, m wire.Mail) wire.Mail {
	via := head.GetPlan().Via(from.Peer, m.To.Peer)
	if via == "" || !isInstance(head, m.To.Actor) {
		return m
	}
	var body proto.Message
	switch b := m.Body.(type) {
	case lane.Batch:
		body = b.Pack()
	case *wire.Ack, *wire.Receipt, *wire.Probe:
		body = b.(proto.Message)
	default:
		return m
	}
	return wire.Mail{To: wire.Address{Peer: via, Actor: wire.PeerActor}, Body: &wire.Relayed{
		Incarnation: head.Incarnation, FromPeer: from.Peer, FromActor: from.Actor, ToPeer: m.To.Peer, ToActor: m.To.Actor,
		Type: string(proto.MessageName(body)), Body: wire.Encode(body),
	}}
}

// Arrive returns the mail that a peer has relayed to the instance at self, and who
// wrote it. The mail is nil unless head's plan has that peer relay it.
func Arrive(head *wire.Head, self wire.Address, peer string, r *wire.Relayed) (wire.Address, proto.Message) {
	body := r.NewBody()
	if body == nil || r.ToPeer != self.Peer || r.ToActor != self.Actor || !relays(head, peer, r) || proto.Unmarshal(r.Body, body) != nil {
		return wire.Address{}, nil
	}
	return wire.Address{Peer: r.FromPeer, Actor: r.FromActor}, body
}

// relays reports whether head, which may be nil, has a peer pass r on.
func relays(head *wire.Head, peer string, r *wire.Relayed) bool {
	return head.GetPlan().Via(r.FromPeer, r.ToPeer) == peer && r.Incarnation == head.GetIncarnation() &&
		isInstance(head, r.FromActor) && isInstance(head, r.ToActor)
}

func isInstance(head *wire.Head, actor string) bool {
	return strings.HasPrefix(actor, strings.TrimSuffix(wire.InstanceActor(head.GetIncarnation(), 0), "0"))
}

// relay passes mail on unread. A relay has no instance whose silence would tell the
// supervisor that an Assign was lost, so it asks when mail shows that.
func (h *Host) relay(peer string, r *wire.Relayed) {
	if peer != r.FromPeer {
		return
	}
	if t := h.hosted[r.Incarnation]; t != nil && relays(t.Head, h.self, r) {
		h.mail = append(h.mail, wire.Mail{To: wire.Address{Peer: r.ToPeer, Actor: r.ToActor}, Body: r})
		return
	}
	for _, l := range h.listings {
		if l.Incarnation == r.Incarnation && slices.Contains(l.Hosts, h.self) {
			h.mail = append(h.mail, wire.Mail{To: wire.Address{Peer: l.Supervisor, Actor: wire.SupervisorActor(l.Incarnation)}, Body: &wire.Unassigned{}})
			return
		}
	}
}

// assignRelays sends the plan to its relays, but for those that have just been sent it.
func (s *Supervisor) assignRelays() {
	for _, r := range s.head().Plan.Relays {
		if s.now.Sub(s.assigned[r.Via]) >= askAgain {
			s.assign(r.Via)
		}
	}
}
