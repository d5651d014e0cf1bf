package link

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	logging "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

var log = logging.Logger("wlsp2p/link")

// Config is what a Net is made of. Its functions are called with no lock held.
type Config struct {
	Host       *Host
	Identity   invite.Identity
	Roster     *roster.Roster // holds our own card; change it only through the Net
	StartedMs  int64
	Hints      map[peer.ID][][]byte // daemons to dial, and addresses to try, beyond the roster
	ICEServers []string             // for tabs

	Metrics   func() *wire.Metrics
	Name      func(peer.ID) string         // as the directory shows it
	Near      func(id string) bool         // whether a peer's link is worth probing
	OnMetrics func(*Link, *wire.Metrics)   // a daemon has shared its metrics
	OnMeasure func()                       // the result of Measured has changed, in a link that lasts
	OnMeet    func(peer.ID, *wire.Metrics) // a run of a peer is about to count as alive
	OnLink    func(*Link)                  // a link has opened
	OnRoster  func()                       // the roster has changed
	OnLiving  func()                       // the result of Living, or a tab's card, may have changed
	OnSponsor func(*roster.Card)           // a peer that we admitted has become a member
}

// A Net is one daemon's links.
type Net struct {
	Config
	ctx     context.Context
	cancel  context.CancelFunc
	tasks   sync.WaitGroup
	daemons atomic.Pointer[wire.TabNews] // those that tabs are told of
	reach   atomic.Pointer[reach]        // the daemons that we carry links to

	lastTick atomic.Pointer[tickTime]
	ticked   chan struct{} // wakes the prober, which so needs no timer of its own

	mu       sync.RWMutex
	links    map[peer.ID]*Link
	conns    map[network.Conn]*gate
	dialers  map[peer.ID]context.CancelFunc
	promised map[peer.ID]promise
	versions map[peer.ID]uint32 // of the protocol, as each member last greeted us
	watch    watch
	former   bool // we are no longer a member
}

// New returns a Net that does nothing until Start.
func New(cfg Config) *Net {
	n := &Net{
		Config:   cfg,
		links:    map[peer.ID]*Link{},
		conns:    map[network.Conn]*gate{},
		dialers:  map[peer.ID]context.CancelFunc{},
		promised: map[peer.ID]promise{},
		versions: map[peer.ID]uint32{},
		watch:    watch{ticked: wallClock()},
		ticked:   make(chan struct{}, 1),
	}
	n.reach.Store(new(reach))
	n.lastTick.Store(&tickTime{at: time.Now()})
	n.Host.tunnel.open = n.askToCarry
	n.ctx, n.cancel = context.WithCancel(context.Background())
	return n
}

// Start begins to admit peers and to dial the members.
func (n *Net) Start() {
	n.guard()
	n.Host.SetStreamHandler(joinProtocol, func(s network.Stream) { n.spawn(func() { n.sponsor(s) }) })
	n.Host.SetStreamHandler(linkProtocol, func(s network.Stream) { n.spawn(func() { n.answer(s) }) })
	n.Host.SetStreamHandler(tabProtocol, func(s network.Stream) { n.spawn(func() { n.answerTab(s) }) })
	n.Handle(probeProtocol, n.timeTrains)
	n.Handle(spliceProtocol, n.splice)
	n.Handle(tunnelProtocol, n.takeTunnel)
	n.spawn(n.keepWatch)
	n.spawn(n.keepProbing)
	n.reconcile()
}

// Close ends every link, and closes the host.
func (n *Net) Close() error {
	n.mu.Lock()
	n.cancel()
	n.mu.Unlock()
	err := n.Host.Close()
	n.tasks.Wait()
	return err
}

// spawn runs f in a goroutine that Close waits for, unless it has been called.
func (n *Net) spawn(f func()) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.ctx.Err() == nil {
		n.tasks.Go(f)
	}
}

// Link returns the link to a peer, or nil.
func (n *Net) Link(id peer.ID) *Link {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.links[id]
}

// Links returns all links.
func (n *Net) Links() []*Link {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return slices.Collect(maps.Values(n.links))
}

// Merge adds to the roster, and acts on the result.
func (n *Net) Merge(news *wire.Roster) {
	if len(news.GetCards())+len(news.GetRemovals()) == 0 {
		return
	}
	before := n.Roster.Removals()
	if !n.Roster.Merge(news, time.Now()) {
		return
	}
	n.reconcile()
	if n.Roster.Removals() != before {
		n.Spread()
	}
}

// Leave ends our own membership. It returns when each linked peer has heard so
// or has had its time to, or when ctx ends.
func (n *Net) Leave(ctx context.Context) error {
	links := n.Links()
	if err := n.Remove(n.Host.ID()); err != nil {
		return err
	}
	for _, l := range links {
		select {
		case <-l.closed:
		case <-ctx.Done():
		case <-n.ctx.Done():
		}
	}
	return nil
}

// Remove ends a membership, and tells every peer.
func (n *Net) Remove(id peer.ID) error {
	if err := n.Roster.Remove(n.Identity, id, time.Now()); err != nil {
		return err
	}
	n.reconcile()
	n.Spread()
	return nil
}

// Spread sends the roster's changes and those among our tabs to every linked
// daemon, now. Unlike gossip, this reaches each of them, and in order.
func (n *Net) Spread() {
	for _, l := range n.Links() {
		if !l.Tab {
			l.news.Store(true)
			l.nudge()
		}
	}
}

// reconcile gives each daemon a dialer, and takes away the links of all but members.
func (n *Net) reconcile() {
	n.mu.Lock()
	wanted, tabs := map[peer.ID]bool{}, map[peer.ID]bool{}
	for _, c := range n.Roster.Members() {
		wanted[c.ID], tabs[c.ID] = true, c.Peer.Browser
	}
	for id := range n.Hints {
		if _, err := n.Roster.Member(id); errors.Is(err, roster.ErrUnknown) && id != n.Host.ID() {
			wanted[id] = true
		}
	}
	if n.former = !wanted[n.Host.ID()]; n.former {
		clear(wanted)
	}
	delete(wanted, n.Host.ID())

	for id, l := range n.links {
		if !wanted[id] {
			delete(n.links, id)
			l.end()
		}
	}
	for id, stop := range n.dialers {
		if !wanted[id] {
			delete(n.dialers, id)
			delete(n.versions, id)
			stop()
		}
	}
	for id := range wanted {
		if n.dialers[id] == nil && !tabs[id] && n.ctx.Err() == nil {
			ctx, stop := context.WithCancel(n.ctx)
			n.dialers[id] = stop
			n.tasks.Go(func() { n.keepDialling(ctx, id) })
		}
	}
	n.mu.Unlock()
	n.OnRoster()
}

// install makes l the link to its peer, unless it is not wanted.
func (n *Net) install(l *Link, decides bool) bool {
	n.mu.Lock()
	old, g := n.links[l.Peer], n.conns[l.stream.Conn()]
	card, err := n.Roster.Member(l.Peer)
	if err != nil || n.former || card.Peer.StartedMs != l.StartedMs || card.Peer.Browser != l.Tab || g == nil || g.link != nil ||
		!l.replaces(old, decides) {
		n.mu.Unlock()
		return false
	}
	l.ctx, l.end = context.WithCancel(n.ctx)
	l.Opened = time.Now()
	l.news.Store(true) // whatever was spread during the handshake
	if n.links[l.Peer] = l; old != nil {
		old.end()
	}
	delete(n.watch.excused, l.Peer)
	_, sponsored := n.promised[l.Peer]
	delete(n.promised, l.Peer)
	g.open(l)
	n.mu.Unlock()

	log.Debugw("linked", "peer", l.Peer, "name", card.Peer.Name)
	if old != nil {
		n.spawn(old.Close)
	}
	n.OnMeet(l.Peer, l.Metrics)
	n.OnLink(l)
	if l.Tab {
		n.Spread()
	}
	if sponsored {
		n.OnSponsor(card)
	}
	n.OnLiving()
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

func (n *Net) drop(l *Link) {
	n.mu.Lock()
	current := n.links[l.Peer] == l
	if current {
		delete(n.links, l.Peer)
		if !l.Tab { // one that loses us starts a new run
			n.watch.lost(l.Peer, l.StartedMs, wallClock())
		}
	}
	n.mu.Unlock()
	if l.Tab {
		n.Spread()
	}
	if current && n.ctx.Err() == nil {
		log.Debugw("unlinked", "peer", l.Peer)
		n.OnLiving()
	}
}
