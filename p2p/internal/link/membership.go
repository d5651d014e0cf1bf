package link

import (
	"context"
	"errors"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/admission"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

// Membership changes the roster, and keeps the links in step with it: each other
// daemon is dialled, and a peer that is no longer a member loses its link.
type Membership struct {
	*Config
	table    *Table
	versions *admission.Versions
	dial     func(context.Context, peer.ID) // keeps a link to a daemon until the context ends

	dialers map[peer.ID]context.CancelFunc // the table's lock guards it
}

// Merge adds to the roster, and acts on the result.
func (m *Membership) Merge(news *wire.Roster) {
	if len(news.GetCards())+len(news.GetRemovals()) == 0 {
		return
	}
	before := m.Roster.Removals()
	if !m.Roster.Merge(news, m.Clock.Now()) {
		return
	}
	m.reconcile()
	if m.Roster.Removals() != before {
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
	m.table.mu.Lock()
	wanted, tabs := map[peer.ID]bool{}, map[peer.ID]bool{}
	for _, c := range m.Roster.Members() {
		wanted[c.ID], tabs[c.ID] = true, c.Peer.Browser
	}
	for id := range m.Hints {
		if _, err := m.Roster.Member(id); errors.Is(err, roster.ErrUnknown) && id != m.Host.ID() {
			wanted[id] = true
		}
	}
	if m.table.former = !wanted[m.Host.ID()]; m.table.former {
		clear(wanted)
	}
	delete(wanted, m.Host.ID())

	for id, l := range m.table.links {
		if !wanted[id] {
			delete(m.table.links, id)
			l.end()
		}
	}
	for id, stop := range m.dialers {
		if !wanted[id] {
			delete(m.dialers, id)
			m.versions.Forget(id)
			stop()
		}
	}
	for id := range wanted {
		if m.dialers[id] == nil && !tabs[id] && m.table.tasks.ctx.Err() == nil {
			ctx, stop := context.WithCancel(m.table.tasks.ctx)
			m.dialers[id] = stop
			m.table.tasks.spawn(func() { m.dial(ctx, id) })
		}
	}
	m.table.mu.Unlock()
	m.OnRoster()
}
