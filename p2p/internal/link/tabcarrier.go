package link

// A tab is linked to only a few daemons, its carriers. The others learn from those
// that it is there, and reach it through them.

import (
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// tabChanges returns what the daemon at the end of l has not been told of our tabs.
func (t *Tabs) tabChanges(l *Link) (changes []*wire.TabLink) {
	linked := map[peer.ID]bool{}
	for _, tab := range t.table.Links() {
		card := t.Roster.Tab(tab.Peer)
		if card == nil || card.Peer.StartedMs != tab.StartedMs {
			continue
		}
		if linked[card.ID] = true; l.told[card.ID] != card {
			l.told[card.ID] = card
			changes = append(changes, &wire.TabLink{
				Peer: card.Peer.Id, StartedMs: tab.StartedMs, Card: card.Signed, Ip: card.Peer.Ips[0], Metrics: tab.Metrics,
			})
		}
	}
	for id, told := range l.told {
		if linked[id] {
			continue
		}
		change := &wire.TabLink{Peer: told.Peer.Id, Ip: told.Peer.Ips[0]}
		if card := t.Roster.Tab(id); card != nil && card != told { // it may say that the tab has left
			change.Card = card.Signed
		}
		delete(l.told, id)
		changes = append(changes, change)
	}
	return changes
}

func (t *Tabs) hearOfTabs(l *Link, changes []*wire.TabLink) {
	if len(changes) == 0 || l.Role < wire.Role_ROLE_HOST {
		return
	}
	for _, change := range changes {
		id, err := peer.Decode(change.Peer)
		if err != nil {
			continue
		}
		before := t.Roster.Tab(id)
		card, err := t.Roster.MergeTab(id, change.Card, change.Ip, t.Clock.Now())
		if err == nil && (before == nil || before.Peer.StartedMs != card.Peer.StartedMs) {
			t.OnMeet(id, change.Metrics)
		}
		t.table.mu.Lock()
		if err == nil && change.StartedMs == card.Peer.StartedMs {
			l.tabs[id] = change.StartedMs
		} else {
			delete(l.tabs, id)
		}
		t.table.mu.Unlock()
		t.dropIfOutlived(id)
	}
	t.OnLiving()
}

// dropIfOutlived ends our link to a tab that has left, or has started a new run.
func (t *Tabs) dropIfOutlived(id peer.ID) {
	l := t.table.Link(id)
	if l == nil || !l.Tab {
		return
	}
	if card, err := t.Roster.Member(id); err != nil || card.Peer.StartedMs != l.StartedMs {
		t.table.drop(l)
		l.end()
	}
}
