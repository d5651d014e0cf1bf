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
	"github.com/wlsp2p/wlsp2p/p2p/internal/liveness"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

// A Table holds a daemon's current links, and its view of who is alive. The other parts of a
// Net, and the protocols that run over links, find their links here.
type Table struct {
	*Config
	tasks   *tasks
	gates   *admission.Gates[Link]
	sponsor *admission.Sponsor

	mu       sync.RWMutex // taken before the locks of the three above, and of the roster
	links    map[peer.ID]*Link
	detector *liveness.Detector
	view     *liveness.View
	changed  chan struct{}      // closed and replaced when the view changes, or a link opens
	routes   map[peer.ID]*route // one for each other daemon
	kept     map[peer.ID]bool
	former   bool // we are no longer a member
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
		if l := t.linkOf(s.Conn()); l != nil {
			defer context.AfterFunc(l.ctx, reset)()
			serve(l, s)
		}
	})
}

// linkOf returns the link that a connection is, or nil. It waits for the handshake, since
// the peer may finish that, and open streams, a moment before we do.
func (t *Table) linkOf(conn network.Conn) *Link {
	if l := t.gates.Await(t.tasks.ctx, conn); l != nil && l.ctx.Err() == nil {
		return l
	}
	return nil
}

// Spread passes on what has changed in the roster and among the living. Neighbours are told now, and pass it
// on in turn. Idle links bring it with their next heartbeat.
func (t *Table) Spread() {
	for _, l := range t.Links() {
		l.told.stale.Store(true)
		if !l.Tab && (l.pace.Load() < int64(liveness.IdlePace) || time.Since(l.Opened) < linger) {
			l.nudge()
		}
	}
}

// install makes l the link to its peer, unless it is not wanted.
func (t *Table) install(l *Link, decides bool) (installed bool) {
	card, err := t.Roster.Member(l.Peer)
	if err != nil || card.Peer.StartedMs != l.StartedMs || card.Peer.Browser != l.Tab {
		return false
	}
	l.ctx, l.end = context.WithCancel(t.tasks.ctx)
	l.Opened, l.addrs = time.Now(), card.Addrs
	l.told.stale.Store(true)
	if t.Link(l.Peer) == nil || l.Tab || !t.isAlive(l.Peer, l.StartedMs) {
		t.OnMeet(l.Peer, l.Metrics)
	}
	var old *Link
	t.step(func(now time.Time) {
		_, err := t.Roster.Member(l.Peer)
		if old = t.links[l.Peer]; err != nil || t.former || !t.replaces(l, old, decides) || !t.gates.Open(l.stream.Conn(), l) {
			return
		}
		if t.links[l.Peer], installed = l, true; old != nil {
			old.end()
			t.tasks.spawn(old.Close)
		}
		if !l.Tab {
			t.detector.Linked(now, l.presence)
		}
		t.linksChanged(l)
	})
	if !installed {
		l.end()
		return false
	}
	log.Debugw("linked", "peer", l.Peer, "name", card.Peer.Name, "via", l.via)
	t.OnLink(l)
	if t.sponsor.Release(l.Peer) {
		t.OnSponsor(card)
	}
	if l.Tab {
		t.OnLiving()
	}
	return true
}

// replaces reports whether l takes the place of another link to its peer, which may be nil. One that
// works beats one that may not, and a direct one a relayed one. Of two alike, the side that decides keeps the older.
func (t *Table) replaces(l, old *Link, decides bool) bool {
	switch {
	case old == nil:
		return true
	case old.StartedMs != l.StartedMs:
		return old.StartedMs < l.StartedMs
	case old.parting() || t.detector.Silent(l.Peer) || !slices.EqualFunc(old.addrs, l.addrs, slices.Equal):
		return true
	case old.direct() != l.direct():
		return l.direct()
	}
	return !decides
}

// drop takes a link out of the table, if it is there.
func (t *Table) drop(l *Link) {
	current := false
	t.step(func(now time.Time) {
		if current = t.links[l.Peer] == l; !current || t.tasks.ctx.Err() != nil {
			return
		}
		how := liveness.Closed
		if l.parting() {
			how = liveness.Parted
		} else if l.broken.Load() || !l.direct() {
			how = liveness.Broken
		}
		if t.remove(l); t.detector.Presence(l.Peer).GetStartedMs() == l.StartedMs {
			t.detector.Unlinked(now, l.Peer, how)
		}
	})
	if current && t.tasks.ctx.Err() == nil {
		log.Debugw("unlinked", "peer", l.Peer, "parted", l.parting())
		if l.Tab {
			t.OnLiving()
		}
	}
}

// remove is called with the lock held.
func (t *Table) remove(l *Link) {
	delete(t.links, l.Peer)
	t.Clock.Forget(l.Peer)
	t.linksChanged(l)
}

// run serves a link until it ends, with one function that writes to it and one that reads.
func (t *Table) run(l *Link, speak, listen func(*Link)) {
	stop := context.AfterFunc(l.ctx, func() { _ = l.stream.SetDeadline(time.Now().Add(farewellTimeout)) })
	defer stop()
	t.tasks.spawn(func() { speak(l) })
	listen(l)
	l.end()
	t.drop(l) // first, as closing a WebRTC connection takes a while
	l.Close()
	close(l.closed)
}

// hangUp ends a link without waiting: closing writes, and so may wait on a full socket.
func (t *Table) hangUp(l *Link) {
	l.broken.Store(true)
	t.drop(l)
	t.tasks.spawn(l.Close)
}
