package post

// Mail to and from tabs. It passes at most two daemons: the one that a tab gave it
// to, and one that is linked to the tab that it is for. A daemon passes what it got
// from another daemon only to a tab, so nothing goes in circles.

import (
	"cmp"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// forward sends m to a peer: over our link to it, or else, to a tab, by a carrier.
func (o *Office) forward(address string, header *wire.MailHeader, m proto.Message) {
	r := o.routeTo(address)
	if r == nil {
		id, _ := peer.Decode(address)
		if carrier := o.net.Carrier(id); carrier != nil {
			r, header.To = o.routeOver(carrier), address
		}
	}
	if r != nil {
		r.send(header, m)
	}
}

// takeFromTab delivers or carries a message that readFromTab has passed.
func (o *Office) takeFromTab(r *route, header *wire.MailHeader, m proto.Message) {
	if header.To == "" {
		o.deliverFromTab(r.address, header, m)
		return
	}
	o.forward(header.To, &wire.MailHeader{Target: header.Target, Sender: header.Sender, From: r.address, FromTab: true}, m)
}

// takeCarried acts on a message from a daemon that is for a tab, or from one, or both.
func (o *Office) takeCarried(r *route, header *wire.MailHeader, m proto.Message) {
	fromTab := header.From != ""
	if fromTab && !o.isTab(header.From) {
		log.Debugw("dropped carried mail whose sender is not a tab", "carrier", r.address, "from", header.From)
		return
	}
	if header.To == "" {
		o.deliverFromTab(header.From, header, m)
	} else if next := o.routeTo(header.To); next != nil && next.link.Tab {
		from := cmp.Or(header.From, r.address)
		next.send(&wire.MailHeader{Target: header.Target, Sender: header.Sender, From: from, FromTab: fromTab}, m)
	}
}

func (o *Office) isTab(address string) bool {
	id, _ := peer.Decode(address)
	card, err := o.net.Roster.Member(id)
	return err == nil && card.Peer.Browser && card.Peer.Id == address
}

func (o *Office) deliverFromTab(tab string, header *wire.MailHeader, m proto.Message) {
	if allowed(header.Type, true, false) {
		o.deliver(header.Target, actor.NewPID(tab, header.Sender), m)
	}
}
