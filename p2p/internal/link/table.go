package link

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/wlsp2p/wlsp2p/p2p/internal/admission"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

// A Table holds a daemon's current link to each peer. The other parts of a Net, and
// the protocols that run over links, find their links here.
type Table struct {
	*Config
	tasks   *tasks
	gates   *admission.Gates[Link]
	sponsor *admission.Sponsor

	mu     sync.RWMutex // taken before the locks of the three above, and of the roster
	links  map[peer.ID]*Link
	watch  watch
	former bool // we are no longer a member
}

// Link returns the link to a peer, or nil.
func (t *Table) Link(id peer.ID) *Link {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.links[id]
}

// Links returns all links.
func (t *Table) Links() []*Link {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Collect(maps.Values(t.links))
}

// Living returns the StartedMs of each other peer that counts as alive: those
// that we are linked to, and their tabs.
func (t *Table) Living() map[peer.ID]int64 {
	t.mu.RLock()
	defer t.mu.RUnlock()
	living := make(map[peer.ID]int64, len(t.links))
	maps.Copy(living, t.watch.excused)
	for id, l := range t.links {
		living[id] = max(living[id], l.StartedMs)
		for tab, startedMs := range l.tabs {
			living[tab] = max(living[tab], startedMs)
		}
	}
	return living
}

// Carrier returns our link to a daemon that is linked to a tab, or nil. It is the
// same one for as long as the tab's carriers are.
func (t *Table) Carrier(tab peer.ID) (carrier *Link) {
	card := t.Roster.Tab(tab)
	if card == nil {
		return nil
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, l := range t.links {
		if l.tabs[tab] == card.Peer.StartedMs && (carrier == nil || l.Opened.Before(carrier.Opened)) {
			carrier = l
		}
	}
	return carrier
}

// Traffic returns the transport of our link to a peer, if there is one, and the bytes
// that we have received from it and sent to it.
func (t *Table) Traffic(id peer.ID) (over string, in, out uint64) {
	if l := t.Link(id); l != nil {
		over = transport.Of(l.stream.Conn().RemoteMultiaddr())
	}
	bytes := t.Host.Traffic(id)
	return over, bytes.In, bytes.Out
}

// Handle serves a protocol to members only. The stream is reset when its link
// ends or serve returns.
func (t *Table) Handle(id protocol.ID, serve func(*Link, network.Stream)) {
	t.Host.SetStreamHandler(id, func(s network.Stream) {
		reset := func() { _ = s.Reset() }
		defer reset()
		// The peer may finish the handshake, and open streams, a moment before we do.
		if l := t.gates.Await(t.tasks.ctx, s.Conn()); l != nil && l.ctx.Err() == nil {
			defer context.AfterFunc(l.ctx, reset)()
			serve(l, s)
		}
	})
}

// Spread sends the roster's changes and those among our tabs to every linked
// daemon, now. Unlike gossip, this reaches each of them, and in order.
func (t *Table) Spread() {
	for _, l := range t.Links() {
		if !l.Tab {
			l.news.Store(true)
			l.nudge()
		}
	}
}

// install makes l the link to its peer, unless it is not wanted.
func (t *Table) install(l *Link, decides bool) bool {
	t.mu.Lock()
	old := t.links[l.Peer]
	card, err := t.Roster.Member(l.Peer)
	if err != nil || t.former || card.Peer.StartedMs != l.StartedMs || card.Peer.Browser != l.Tab || !l.replaces(old, decides) {
		t.mu.Unlock()
		return false
	}
	l.ctx, l.end = context.WithCancel(t.tasks.ctx)
	l.Opened = time.Now()
	l.news.Store(true) // whatever was spread during the handshake
	if !t.gates.Open(l.stream.Conn(), l) {
		t.mu.Unlock()
		l.end()
		return false
	}
	if t.links[l.Peer] = l; old != nil {
		old.end()
	}
	delete(t.watch.excused, l.Peer)
	sponsored := t.sponsor.Release(l.Peer)
	t.mu.Unlock()

	log.Debugw("linked", "peer", l.Peer, "name", card.Peer.Name)
	if old != nil {
		t.tasks.spawn(old.Close)
	}
	t.OnMeet(l.Peer, l.Metrics)
	t.OnLink(l)
	if l.Tab {
		t.Spread()
	}
	if sponsored {
		t.OnSponsor(card)
	}
	t.OnLiving()
	return true
}

// replaces reports whether l takes the place of another link to its peer, which may be
// nil. A direct one beats a carried one. Of two alike, the side that decides keeps the older.
func (l *Link) replaces(old *Link, decides bool) bool {
	switch {
	case old == nil || old.StartedMs != l.StartedMs:
		return true
	case old.direct() != l.direct():
		return l.direct()
	}
	return !decides
}

func (t *Table) drop(l *Link) {
	t.mu.Lock()
	current := t.links[l.Peer] == l
	if current {
		delete(t.links, l.Peer)
		if !l.Tab { // a tab that loses us starts a new run
			t.watch.lost(l.Peer, l.StartedMs, wallClock())
		}
	}
	if t.links[l.Peer] == nil {
		t.Clock.Forget(l.Peer)
	}
	t.mu.Unlock()
	if l.Tab {
		t.Spread()
	}
	if current && t.tasks.ctx.Err() == nil {
		log.Debugw("unlinked", "peer", l.Peer)
		t.OnLiving()
	}
}

// run serves a link until it ends, with one function that writes to it and one that reads.
func (t *Table) run(l *Link, speak, listen func(*Link)) {
	stop := context.AfterFunc(l.ctx, func() { _ = l.stream.SetDeadline(time.Now().Add(farewellTimeout)) })
	defer stop()
	t.tasks.spawn(func() { speak(l) })
	listen(l)
	l.end()
	if l.via != "" {
		t.awaitSuccessor(l)
	}
	t.drop(l) // first, as closing a WebRTC connection takes a while
	l.Close()
	close(l.closed)
}

// awaitSuccessor gives a handshake with the peer of a carried link a moment to end. The
// other side may have moved to a direct link first, and the peer must not seem away meanwhile.
func (t *Table) awaitSuccessor(l *Link) {
	ctx, cancel := context.WithTimeout(t.tasks.ctx, farewellTimeout)
	defer cancel()
	for _, conn := range t.Host.Network().ConnsToPeer(l.Peer) {
		if transport.CarrierOf(conn.RemoteMultiaddr()) == "" {
			t.gates.Await(ctx, conn)
		}
	}
}
