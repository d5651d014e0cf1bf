package mail

// Mail to and from tabs. It passes through at most two daemons: one that is linked to the
// sending tab, and one that is linked to the receiving tab. Mail that came from another
// daemon is forwarded only to a tab, so it cannot loop.

import (
	"cmp"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// forward sends m to a peer: over our link to it, or else, to a tab, by a carrier.
func (s *Service) forward(address string, header *wire.MailHeader, m proto.Message) {
	c := s.connTo(address)
	if c == nil {
		id, _ := peer.Decode(address)
		if carrier := s.net.Carrier(id); carrier != "" {
			c, header.To = s.connTo(carrier.String()), address
		}
	}
	if c != nil {
		c.send(header, m)
	}
}

// takeFromTab delivers or carries a message that readFromTab has passed.
func (s *Service) takeFromTab(tab string, header *wire.MailHeader, m proto.Message) {
	if header.To == "" {
		s.deliverFromTab(tab, header, m)
		return
	}
	s.forward(header.To, &wire.MailHeader{Target: header.Target, Sender: header.Sender, From: tab, FromTab: true}, m)
}

// takeCarried acts on a message from a daemon that is for a tab, or from one, or both.
func (s *Service) takeCarried(carrier string, header *wire.MailHeader, m proto.Message) {
	fromTab := header.From != ""
	if fromTab && !s.isTab(header.From) {
		log.Debugw("dropped carried mail whose sender is not a tab", "carrier", carrier, "from", header.From)
		return
	}
	if header.To == "" {
		s.deliverFromTab(header.From, header, m)
	} else if !s.isTab(header.To) {
		log.Debugw("dropped carried mail that is not for a tab", "carrier", carrier, "to", header.To)
	} else if next := s.connTo(header.To); next != nil {
		from := cmp.Or(header.From, carrier)
		next.send(&wire.MailHeader{Target: header.Target, Sender: header.Sender, From: from, FromTab: fromTab}, m)
	}
}

func (s *Service) isTab(address string) bool {
	id, _ := peer.Decode(address)
	card, err := s.net.Roster.Member(id)
	return err == nil && card.Peer.Browser && card.Peer.Id == address
}

func (s *Service) deliverFromTab(tab string, header *wire.MailHeader, m proto.Message) {
	if allowed(header.Type, true, false) {
		s.deliver(header.Target, actor.NewPID(tab, header.Sender), m)
	}
}
