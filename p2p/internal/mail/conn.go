package mail

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/link"
)

// maxDialWait is how long mail waits for a link to a daemon that still counts as alive.
const maxDialWait = 30 * time.Second

// A conn is the service's state for one link, which may yet have to be dialled: a send
// queue for each class, and a tab's quota.
type conn struct {
	address string
	tab     bool
	queues  [classes]queue
	quota   *quota // of a tab

	dialled chan struct{} // closed once link is set; it is nil if the dial has failed
	link    *link.Link
	settled atomic.Bool // dialled is closed, which senders can read faster here
}

// usable reports whether mail that is queued now may still be sent.
func (c *conn) usable() bool {
	return !c.settled.Load() || c.link != nil && c.link.Context().Err() == nil && c.link.Use()
}

func (s *Service) carriesMail(role wire.Role, tab bool) bool {
	return tab || min(role, s.net.Identity.Role) >= wire.Role_ROLE_HOST
}

// connTo returns the conn to the peer with the given id, or nil if mail cannot reach it directly.
func (s *Service) connTo(address string) *conn {
	s.mu.RLock()
	c := s.conns[address]
	s.mu.RUnlock()
	if c != nil && c.usable() {
		return c
	}
	id, _ := peer.Decode(address)
	card, err := s.net.Roster.Member(id)
	if err != nil || card.Peer.Id != address || !s.carriesMail(card.Role, card.Peer.Browser) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.conns[address]; c != nil && c.usable() {
		return c
	}
	c = &conn{address: address, tab: card.Peer.Browser, dialled: make(chan struct{})}
	for i := range c.queues {
		c.queues[i].ready = make(chan struct{}, 1)
	}
	if c.tab {
		c.quota = newQuota()
	}
	if l := s.net.Link(id); l != nil && l.Context().Err() == nil && l.Use() {
		c.settle(l)
	} else if s.net.View().Daemons[id] == 0 {
		return nil
	}
	s.conns[address] = c
	go s.keep(c, id)
	return c
}

func (c *conn) settle(l *link.Link) {
	c.link = l
	c.settled.Store(true)
	close(c.dialled)
}

// keep gets c a link if it has none, and forgets c when that ends.
func (s *Service) keep(c *conn, id peer.ID) {
	if !c.settled.Load() {
		ctx, cancel := context.WithTimeout(context.Background(), maxDialWait)
		c.settle(s.net.Connect(ctx, id))
		cancel()
	}
	if c.link != nil {
		<-c.link.Context().Done()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conns[c.address] == c {
		delete(s.conns, c.address)
	}
}
