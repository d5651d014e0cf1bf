package instance

// Where a plan names a relay, mail between instances goes from the sender to the relay's
// host, and from there to the receiver. Each of the three goes by its own copy of the plan.
// While those differ mail is dropped, and origins send it again.

import (
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Detour returns an instance's mail, addressed to a relay if head's plan has one for it.
func Detour(head *wire.Head, from wire.Address, m wire.Mail) wire.Mail {
	via := head.GetPlan().Via(from.Peer, m.To.Peer)
	if via == "" || !wire.IsInstanceActor(head.Incarnation, m.To.Actor) {
		return m
	}
	var body proto.Message
	switch b := m.Body.(type) {
	case lane.Batch:
		body = b.Pack()
	case *wire.Ack, *wire.Receipt, *wire.Probe, *wire.Timing:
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
// wrote it. The mail is nil unless it is sound, and head's plan has that peer relay it.
func Arrive(head *wire.Head, self wire.Address, peer string, r *wire.Relayed) (wire.Address, any) {
	from, body := wire.Address{Peer: r.FromPeer, Actor: r.FromActor}, r.NewBody()
	if body == nil || r.ToPeer != self.Peer || r.ToActor != self.Actor || !head.Relays(peer, r) || proto.Unmarshal(r.Body, body) != nil {
		return from, nil
	}
	if packed, ok := body.(*wire.Batch); ok {
		batch, err := lane.Unpack(packed)
		if err != nil {
			return from, nil
		}
		return from, batch
	}
	return from, body
}
