package link

// A tab is linked to only a few daemons, its carriers. The others learn from their presences
// that it is there, and reach it through them. Its card travels beside those.

import (
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

// tabChanges returns the cards of live tabs that a daemon lacks, and those that follow one that it
// has, which may say that the tab has left.
func (t *Table) tabChanges(to *told, held map[uint64]bool) (changes []*wire.TabCard) {
	living, before := t.livingTabs(), to.tabs
	to.tabs = map[peer.ID]*roster.Card{}
	for _, card := range t.Roster.Tabs() {
		switch old := before[card.ID]; {
		case old == card || held[signedPrint(card.Signed)]:
		case old == nil && living[card.ID] == 0:
			continue
		default:
			changes = append(changes, &wire.TabCard{Peer: card.Peer.Id, Card: card.Signed, Ip: card.Peer.Ips[0], Metrics: t.MetricsOf(card.ID)})
		}
		to.tabs[card.ID] = card
	}
	return changes
}

func (t *Tabs) hearOfTabs(l *Link, changes []*wire.TabCard) {
	if l.Role < wire.Role_ROLE_HOST {
		return
	}
	changed := false
	for _, change := range changes {
		id, err := peer.Decode(change.Peer)
		before := t.Roster.Tab(id)
		if err != nil || before != nil && signedPrint(before.Signed) == signedPrint(change.Card) {
			continue
		}
		card, err := t.Roster.MergeTab(id, change.Card, change.Ip, t.Clock.Now())
		if err == nil && (before == nil || before.Peer.StartedMs != card.Peer.StartedMs) {
			t.OnMeet(id, change.Metrics)
		}
		changed = changed || t.Roster.Tab(id) != before
		t.dropIfOutlived(id)
	}
	if changed {
		t.table.Spread()
		t.OnLiving()
	}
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
