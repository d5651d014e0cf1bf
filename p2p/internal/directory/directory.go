// Package directory joins members' cards, liveness and metrics into immutable
// snapshots, and pushes those to subscribers. A slow subscriber holds up nobody.
package directory

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

// A Directory is one daemon's view of its mesh. It is safe for concurrent use.
type Directory struct {
	self    peer.ID
	members func() []*roster.Card
	living  Living
	ctx     context.Context // of all subscriptions
	close   context.CancelFunc
	calls   sync.WaitGroup

	mu       sync.Mutex
	rows     map[peer.ID]row
	met      map[peer.ID]*wire.Metrics // to be shown by the next refresh
	heard    map[peer.ID]*wire.Metrics // to be shown by the next ShowMetrics
	relinked map[peer.ID]uint64        // to be counted by the next refresh
	peers    []*wire.Peer
	changed  chan struct{} // closed and replaced along with peers
}

// A row is a directory entry, and the inputs that it was built from.
type row struct {
	facts
	peer *wire.Peer
}

type facts struct {
	card        *roster.Card
	name        string
	alive       bool
	distant     bool
	gossipLinks uint64
	metrics     *wire.Metrics
}

// Living returns the StartedMs of each live member but the daemon itself, and which daemons are its neighbours.
type Living func() (startedMs map[peer.ID]int64, neighbours map[peer.ID]bool)

// New returns the directory of the given members.
func New(self peer.ID, members func() []*roster.Card, living Living) *Directory {
	d := &Directory{
		self: self, members: members, living: living,
		met:      map[peer.ID]*wire.Metrics{},
		heard:    map[peer.ID]*wire.Metrics{},
		relinked: map[peer.ID]uint64{},
		changed:  make(chan struct{}),
	}
	d.ctx, d.close = context.WithCancel(context.Background())
	d.Refresh()
	return d
}

// Meet takes the metrics of a peer that is about to be shown alive.
func (d *Directory) Meet(id peer.ID, m *wire.Metrics) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.met[id] = sane(m)
	delete(d.heard, id)
}

// Gossiping counts one more link to a neighbour that has come to carry gossip.
func (d *Directory) Gossiping(id peer.ID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.relinked[id]++
	d.refresh()
}

// Own shows this daemon's metrics at once. They must not be changed.
func (d *Directory) Own(m *wire.Metrics) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.met[d.self] = m
	d.refresh()
}

// Hear takes what a member says of its machine, and keeps what it has said of its
// links and reservations.
func (d *Directory) Hear(id peer.ID, m *wire.Metrics) {
	m = sane(m)
	d.mu.Lock()
	defer d.mu.Unlock()
	last := d.latest(id)
	m.Links, m.Reservations = last.GetLinks(), last.GetReservations()
	d.hear(id, m)
}

// HearAll takes a host's metrics, with its links and reservations.
func (d *Directory) HearAll(id peer.ID, m *wire.Metrics) {
	m = saneInFull(m)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hear(id, m)
}

// Metrics returns the latest that a member has said of its machine, or nil.
func (d *Directory) Metrics(id peer.ID) *wire.Metrics {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.latest(id)
}

func (d *Directory) latest(id peer.ID) *wire.Metrics {
	return cmp.Or(d.heard[id], d.met[id], d.rows[id].metrics)
}

// hear stores metrics until ShowMetrics. Those that could make work leave the peer are shown at once.
func (d *Directory) hear(id peer.ID, m *wire.Metrics) {
	switch shown := d.rows[id].metrics; {
	case proto.Equal(m, d.latest(id)):
	case m.GetCharging() == shown.GetCharging() && isLow(m) == isLow(shown):
		d.heard[id] = m
	default:
		d.met[id] = m
		delete(d.heard, id)
		d.refresh()
	}
}

// lowBattery is the percentage below which the scheduler moves work away.
const lowBattery = 20

func isLow(m *wire.Metrics) bool { return m != nil && m.Battery != nil && *m.Battery < lowBattery }

// ShowMetrics brings in the metrics heard since the last call.
func (d *Directory) ShowMetrics() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.heard) > 0 {
		maps.Copy(d.met, d.heard)
		clear(d.heard)
		d.refresh()
	}
}

// Refresh looks at the members and their liveness again.
func (d *Directory) Refresh() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.refresh()
}

func (d *Directory) refresh() {
	cards := d.members()
	living, neighbours := d.living()
	all := make([]facts, 0, len(cards)+1)
	for _, c := range cards {
		alive := c.ID == d.self || living[c.ID] == c.Peer.StartedMs
		distant := alive && c.ID != d.self && !c.Peer.Browser && !neighbours[c.ID]
		all = append(all, facts{
			card: c, alive: alive, distant: distant,
			gossipLinks: d.rows[c.ID].gossipLinks + d.relinked[c.ID], metrics: cmp.Or(d.met[c.ID], d.rows[c.ID].metrics),
		})
	}
	clear(d.relinked)
	clear(d.met)
	// A daemon that is no longer a member still lists itself.
	if own, ok := d.rows[d.self]; ok && !slices.ContainsFunc(cards, func(c *roster.Card) bool { return c.ID == d.self }) {
		all = append(all, own.facts)
	}
	assignNames(all)

	rows, peers := make(map[peer.ID]row, len(all)), make([]*wire.Peer, 0, len(all))
	for _, f := range all {
		r := d.rows[f.card.ID]
		if r.facts != f {
			r = row{f, proto.CloneOf(f.card.Peer)}
			r.peer.Name, r.peer.Alive, r.peer.Distant, r.peer.Metrics = f.name, f.alive, f.distant, f.metrics
			r.peer.GossipLinks, r.peer.Speed = f.gossipLinks, clamp(r.peer.Speed, math.MaxFloat32)
		}
		rows[f.card.ID], peers = r, append(peers, r.peer)
	}
	slices.SortFunc(peers, func(a, b *wire.Peer) int { return strings.Compare(a.Name, b.Name) })
	if d.rows = rows; !slices.Equal(peers, d.peers) {
		d.peers = peers
		close(d.changed)
		d.changed = make(chan struct{})
	}
}

// assignNames makes names unique. Admission cannot, when two peers join through
// different daemons at once or a dead peer returns to find its name taken. Guests
// come last, and the living before the dead, then the older before the newer; the rest
// get a suffix. So does a guest's name that an allow list would take for something else.
func assignNames(all []facts) {
	slices.SortFunc(all, func(a, b facts) int {
		if order := cmp.Compare(min(b.card.Role, wire.Role_ROLE_HOST), min(a.card.Role, wire.Role_ROLE_HOST)); order != 0 {
			return order
		}
		if a.alive != b.alive {
			if a.alive {
				return -1
			}
			return 1
		}
		return cmp.Or(a.card.Admitted.Compare(b.card.Admitted), cmp.Compare(a.card.ID, b.card.ID))
	})
	taken := make(map[string]bool, len(all))
	for i, f := range all {
		name := f.card.Peer.Name
		if taken[name] || f.card.Role == wire.Role_ROLE_GUEST && misleads(name) {
			name = roster.Suffixed(name, f.card.ID)
		}
		if taken[name] {
			name = f.card.Peer.Name + "-" + f.card.Peer.Id
		}
		all[i].name, taken[name] = name, true
	}
}

// misleads reports whether a name reads as an IP address or a peer's id.
func misleads(name string) bool {
	_, notAddress := netip.ParseAddr(name)
	_, notID := peer.Decode(name)
	return notAddress == nil || notID == nil
}

// Self returns this daemon's entry.
func (d *Directory) Self() *wire.Peer {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rows[d.self].peer
}

// Name returns the name that a member is listed by, or nothing.
func (d *Directory) Name(id peer.ID) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rows[id].peer.GetName()
}

// Peers returns every entry, sorted by name.
func (d *Directory) Peers() []*wire.Peer {
	peers, _ := d.snapshot()
	return peers
}

func (d *Directory) snapshot() (peers []*wire.Peer, changed <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.peers), d.changed // a reader may well sort its slice
}

// Subscribe calls f, from one goroutine, with the entries now and after each
// change. It returns after the first call.
func (d *Directory) Subscribe(f func([]*wire.Peer)) (cancel func()) {
	ctx, cancel := context.WithCancel(d.ctx)
	called := make(chan struct{})
	d.mu.Lock()
	if ctx.Err() != nil {
		d.mu.Unlock()
		f(d.Peers())
		return cancel
	}
	d.calls.Go(func() {
		peers, changed := d.snapshot()
		f(peers)
		close(called)
		for {
			select {
			case <-changed:
			case <-ctx.Done():
			}
			if peers, changed = d.snapshot(); ctx.Err() != nil {
				return
			}
			f(peers)
		}
	})
	d.mu.Unlock()
	<-called
	return cancel
}

// Close ends all subscriptions, and waits for their calls to return.
func (d *Directory) Close() {
	d.mu.Lock()
	d.close()
	d.mu.Unlock()
	d.calls.Wait()
}
