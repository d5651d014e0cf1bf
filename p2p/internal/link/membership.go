package link

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/admission"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

// Membership changes the roster, and keeps the links in step with it: each other
// daemon has a dialer, and a peer that is no longer a member loses its link.
type Membership struct {
	*Config
	table    *Table
	versions *admission.Versions
	dial     func(context.Context, peer.ID, *route) // links to a daemon as needed, until the context ends
}

// Merge adds to the roster, and acts on the result.
func (m *Membership) Merge(news *wire.Roster) {
	if len(news.GetCards())+len(news.GetRemovals()) == 0 {
		return
	}
	if m.Roster.Merge(news, m.Clock.Now()) {
		m.reconcile()
		m.table.Spread()
	}
}

// Leave ends our own membership. It returns when each linked peer has heard so
// or has had its time to, or when ctx ends.
func (m *Membership) Leave(ctx context.Context) error {
	links := m.table.Links()
	if err := m.Remove(m.Host.ID()); err != nil {
		return err
	}
	for _, l := range links {
		select {
		case <-l.closed:
		case <-ctx.Done():
		case <-m.table.tasks.ctx.Done():
		}
	}
	return nil
}

// Remove ends a membership, and tells every peer.
func (m *Membership) Remove(id peer.ID) error {
	if err := m.Roster.Remove(m.Identity, id, m.Clock.Now()); err != nil {
		return err
	}
	m.reconcile()
	m.table.Spread()
	return nil
}

// reconcile gives each daemon a dialer, and takes away the links of all but members.
func (m *Membership) reconcile() {
	t := m.table
	t.step(func(time.Time) {
		cards := map[peer.ID]*roster.Card{} // nil for a daemon that we know only from a hint
		for _, c := range m.Roster.Members() {
			cards[c.ID] = c
		}
		t.former = cards[m.Host.ID()] == nil
		for id := range m.Hints {
			if _, err := m.Roster.Member(id); errors.Is(err, roster.ErrUnknown) {
				cards[id] = nil
			}
		}
		if delete(cards, m.Host.ID()); t.former {
			clear(cards)
		}
		for id, l := range t.links {
			if cards[id] == nil {
				t.remove(l)
				l.end()
			}
		}
		t.detector.Keep(func(id peer.ID) bool { return cards[id] != nil })
		m.reroute(cards)
	})
	m.OnRoster()
}

// reroute is called with the table's lock held.
func (m *Membership) reroute(cards map[peer.ID]*roster.Card) {
	t := m.table
	for id, r := range t.routes {
		if _, member := cards[id]; !member {
			delete(t.routes, id)
			m.versions.Forget(id)
			r.stop()
		}
	}
	for id, card := range cards {
		if card != nil && card.Peer.Browser || t.tasks.ctx.Err() != nil {
			continue
		}
		r := t.routes[id]
		if r == nil {
			ctx, stop := context.WithCancel(t.tasks.ctx)
			r = newRoute(stop)
			t.routes[id], r.urgent = r, m.Hints[id] != nil
			t.plan(id, r)
			t.tasks.spawn(func() { m.dial(ctx, id, r) })
		}
		if card != nil && !slices.EqualFunc(card.Addrs, r.addrs, slices.Equal) {
			r.addrs = card.Addrs
			r.retry()
		}
	}
}

// Moved follows a change of this machine's addresses. It ends the links from those that are gone, and dials anew.
func (m *Membership) Moved() {
	has := map[netip.Addr]bool{}
	for _, addr := range m.Host.Reachable() {
		at, _ := transport.Endpoint(addr)
		has[at.Addr()] = true
	}
	known := len(has) > 0 && m.Host.ListensEverywhere() // else calls may come from addresses that it does not list
	for _, l := range m.table.Links() {
		if from, ok := transport.Endpoint(l.stream.Conn().LocalMultiaddr().Bytes()); known && ok && l.direct() && !has[from.Addr()] {
			m.table.hangUp(l)
		}
	}
	m.table.mu.Lock()
	defer m.table.mu.Unlock()
	for _, r := range m.table.routes {
		r.retry()
	}
}
