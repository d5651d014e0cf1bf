package link

// The Table's part in liveness: it feeds the detector, and carries out its verdicts.

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/liveness"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

// step calls change with the lock held, and acts on what that does to the detector.
func (t *Table) step(change func(now time.Time)) {
	t.mu.Lock()
	version, view := t.detector.Version(), t.view
	change(wallClock())
	t.view = t.detector.View()
	news, moved := version != t.detector.Version(), view != t.view
	if moved {
		t.replan()
		t.announceChange()
	}
	t.mu.Unlock()
	if news {
		t.Spread()
	}
	if moved {
		t.OnLiving()
	}
}

// wallClock is the time without its monotonic part, which stops while a machine sleeps.
func wallClock() time.Time { return time.Now().Round(0) }

func (t *Table) announceChange() {
	close(t.changed)
	t.changed = make(chan struct{})
}

// linksChanged follows the opening or the end of l, within a step.
func (t *Table) linksChanged(l *Link) {
	t.announceChange()
	if r := t.routes[l.Peer]; r != nil {
		signal(r.wake)
	}
	var tabs []*wire.TabRun
	for _, l := range t.links {
		if l.Tab {
			tabs = append(tabs, &wire.TabRun{Peer: []byte(l.Peer), StartedMs: l.StartedMs})
		}
	}
	slices.SortFunc(tabs, func(a, b *wire.TabRun) int { return bytes.Compare(a.Peer, b.Peer) })
	t.detector.Revise(func(own *wire.Presence) { own.Tabs, own.Relays = tabs, t.ownRelays() })
}

// Describe sets the metrics with which daemons that have no link to us first see us.
func (t *Table) Describe(m *wire.Metrics) {
	t.step(func(time.Time) { t.detector.Revise(func(own *wire.Presence) { own.Metrics = m }) })
}

// hearPresences takes those that have come over a link. A guest is believed only about itself. It may
// also doubt us, but not name a serial that we have not used, or it could make us run out of them.
func (t *Table) hearPresences(from *Link, news []*wire.Presence) {
	t.mu.RLock()
	own := t.detector.Own()
	t.mu.RUnlock()
	news = slices.DeleteFunc(news, func(p *wire.Presence) bool {
		id := peer.ID(p.Peer)
		believed := from.Role >= wire.Role_ROLE_HOST || id == from.Peer || id == t.Host.ID() && p.Serial <= own.Serial
		return !believed || !t.isSound(p)
	})
	if len(news) == 0 {
		return
	}
	for _, p := range news {
		if id := peer.ID(p.Peer); !p.Doubted && id != t.Host.ID() && !t.isAlive(id, p.StartedMs) {
			t.OnMeet(id, p.Metrics)
		}
	}
	t.step(func(now time.Time) { t.detector.Merge(now, news...) })
	for _, p := range news {
		if l := t.Link(peer.ID(p.Peer)); l != nil && l.StartedMs < p.StartedMs {
			t.hangUp(l)
		}
	}
}

// Bytes of a presence. Every daemon passes all of them on, a newcomer's in one frame.
const maxPresence, maxTabRun = 2 << 10, 128

// isSound reports whether p is of a member's run, and claims no more than that member may.
func (t *Table) isSound(p *wire.Presence) bool {
	card, err := t.Roster.Member(peer.ID(p.Peer))
	return err == nil && !card.Peer.Browser && p.StartedMs <= card.Peer.StartedMs && len(p.Relays) <= maxOwnRelays &&
		len(p.Tabs) <= roster.MaxTabs && (len(p.Tabs) == 0 || card.Role >= wire.Role_ROLE_HOST) &&
		proto.Size(p) <= maxPresence+maxTabRun*len(p.Tabs)
}

func (t *Table) isAlive(id peer.ID, startedMs int64) bool { return t.View().Daemons[id] >= startedMs }

func (t *Table) isHost(id peer.ID) bool {
	card, err := t.Roster.Member(id)
	return err == nil && card.Role >= wire.Role_ROLE_HOST
}

// View returns the current verdict on the other daemons, and on their tabs.
func (t *Table) View() *liveness.View {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.view
}

// slowAbove is the patience of a daemon that is clearly short of CPU.
const slowAbove = time.Second

// Patience returns how much longer than usual to wait for anything, while this daemon is short of CPU.
func (t *Table) Patience() time.Duration {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.detector.Patience()
}

// Living returns the StartedMs of each other peer that counts as alive, in a new map.
func (t *Table) Living() map[peer.ID]int64 {
	living := t.livingTabs()
	maps.Copy(living, t.View().Daemons)
	return living
}

func (t *Table) livingTabs() map[peer.ID]int64 {
	t.mu.RLock()
	defer t.mu.RUnlock()
	living := map[peer.ID]int64{}
	for id, tab := range t.view.Tabs {
		living[id] = tab.StartedMs
	}
	for id, l := range t.links {
		if l.Tab {
			living[id] = max(living[id], l.StartedMs)
		}
	}
	return living
}

// Carrier returns a daemon that is linked to a tab, if there is one: that to which we have the oldest link, or else
// the first. So it is the same one for as long as the tab's carriers are.
func (t *Table) Carrier(id peer.ID) peer.ID {
	card := t.Roster.Tab(id)
	t.mu.RLock()
	defer t.mu.RUnlock()
	tab := t.view.Tabs[id]
	if card == nil || tab.StartedMs != card.Peer.StartedMs {
		return ""
	}
	var oldest *Link
	for _, carrier := range tab.Carriers {
		if l := t.links[carrier]; l != nil && (oldest == nil || l.Opened.Before(oldest.Opened)) {
			oldest = l
		}
	}
	if oldest == nil {
		return tab.Carriers[0]
	}
	return oldest.Peer
}
