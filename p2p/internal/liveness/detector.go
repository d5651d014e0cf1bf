package liveness

import (
	"cmp"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// How long a doubt may go unanswered, before patience is added.
const (
	busyGrace    = 250 * time.Millisecond // our own, of a daemon that we share work with
	ownGrace     = time.Second
	hearsayGrace = 1500 * time.Millisecond
)

// maxFailures is after how many failed dials in a row a daemon counts as dead here, whatever others say.
const maxFailures = 4

// A Version marks a point in one Detector's history. The zero Version is its start.
type Version uint64

// A Detector is one daemon's view of the others. It is not safe for concurrent use.
type Detector struct {
	self      *member
	members   map[peer.ID]*member // without self
	isHost    func(peer.ID) bool
	smallMesh int
	version   Version
	clock     clock

	links      int
	unlinkedAt time.Duration // when the last link ended
	alone      bool          // it has had no link for a while, so all hearsay is stale

	view  *View // nil when out of date
	quick bool  // the next tick is wanted soon
}

type member struct {
	*wire.Presence
	changed Version
	host    bool
	places  [rings]uint64

	up        bool // as far as gossip says
	unreached bool // we need a link to believe that
	failures  int

	doubtedAt, grace time.Duration // while it is up and doubted
	link             *watch
}

// New returns the detector of the daemon that own describes. Up to smallMesh live daemons are all
// neighbours. isHost says whether a member may be relied on to pass news on.
func New(now time.Time, own *wire.Presence, smallMesh int, isHost func(peer.ID) bool) *Detector {
	d := &Detector{members: map[peer.ID]*member{}, isHost: isHost, smallMesh: smallMesh, clock: newClock(now), alone: true}
	d.self = d.newMember(peer.ID(own.Peer))
	d.set(d.self, own)
	return d
}

func (d *Detector) newMember(id peer.ID) *member {
	return &member{host: d.isHost(id), places: placesOf(id)}
}

func (d *Detector) set(m *member, p *wire.Presence) {
	d.version++
	m.Presence, m.changed = p, d.version
}

// Own returns the daemon's own Presence.
func (d *Detector) Own() *wire.Presence { return d.self.Presence }

// Presence returns the latest that is known of another daemon, or nil.
func (d *Detector) Presence(id peer.ID) *wire.Presence {
	if m := d.members[id]; m != nil {
		return m.Presence
	}
	return nil
}

// Revise edits the daemon's own Presence.
func (d *Detector) Revise(edit func(*wire.Presence)) {
	p := proto.CloneOf(d.self.Presence)
	if edit(p); !proto.Equal(p, d.self.Presence) {
		p.Serial++
		d.set(d.self, p)
	}
}

// Version returns a number that rises whenever there is news to pass on.
func (d *Detector) Version() Version { return d.version }

// Since returns the presences that have changed after v, in no order, and the version that brings a reader to.
func (d *Detector) Since(v Version) (news []*wire.Presence, _ Version) {
	if v == d.version {
		return nil, v
	}
	if d.self.changed > v {
		news = append(news, d.self.Presence)
	}
	for _, m := range d.members {
		if m.changed > v {
			news = append(news, m.Presence)
		}
	}
	return news, d.version
}

// Merge takes what another daemon has passed on. The presences must not be changed afterwards.
func (d *Detector) Merge(now time.Time, news ...*wire.Presence) {
	d.clock.advance(now)
	var risen []*member
	for _, p := range news {
		if m := d.merge(p); m != nil {
			risen = append(risen, m)
		}
	}
	// In a small mesh every daemon is about to be linked, and counts as alive only then.
	if len(risen) > 0 {
		small := d.small()
		for _, m := range risen {
			m.unreached, m.failures = small && m.link == nil, 0
		}
	}
}

// merge returns the member that p shows to be up, if it was not.
func (d *Detector) merge(p *wire.Presence) (risen *member) {
	id := peer.ID(p.Peer)
	if own := d.self.Presence; id == peer.ID(own.Peer) {
		if p.StartedMs == own.StartedMs && compare(p, own) > 0 {
			d.Revise(func(own *wire.Presence) { own.Serial = p.Serial + 1 })
		}
		return nil
	}
	m := d.members[id]
	if m == nil {
		m = d.newMember(id)
		d.members[id] = m
	} else if compare(p, m.Presence) <= 0 {
		return nil
	}
	if p.StartedMs != m.GetStartedMs() {
		d.unlink(m)
		m.up, d.view = false, nil
	}
	if !sameTabs(p, m.Presence) {
		d.view = nil
	}
	d.set(m, p)
	if p.Doubted {
		m.doubtedAt, m.grace = d.clock.now, hearsayGrace
	} else if !m.up {
		m.up, d.view = true, nil
		return m
	}
	return nil
}

func compare(a, b *wire.Presence) int {
	order := cmp.Or(cmp.Compare(a.StartedMs, b.StartedMs), cmp.Compare(a.Serial, b.Serial))
	switch {
	case order != 0 || a.Doubted == b.Doubted:
		return order
	case a.Doubted:
		return 1
	}
	return -1
}

// doubt asks the mesh whether m is alive, and gives it some time to answer.
func (d *Detector) doubt(m *member, grace time.Duration) {
	if !m.Doubted {
		p := proto.CloneOf(m.Presence)
		p.Doubted = true
		d.set(m, p)
	} else if m.doubtedAt+m.grace <= d.clock.now+grace {
		return
	}
	m.doubtedAt, m.grace = d.clock.now, grace
}

// Unreachable takes the news that a daemon could be dialled neither directly nor through a relay.
func (d *Detector) Unreachable(now time.Time, id peer.ID) {
	d.clock.advance(now)
	m := d.members[id]
	if m == nil || !m.up || m.unreached || m.link != nil || d.links == 0 {
		return
	}
	d.doubt(m, hearsayGrace)
	if d.Patience() > ownGrace { // the failure may be our own
		return
	}
	if m.failures++; m.failures >= maxFailures {
		m.unreached, d.view = true, nil
	}
}

// Keep forgets the daemons that are no longer members.
func (d *Detector) Keep(member func(peer.ID) bool) {
	for id, m := range d.members {
		if !member(id) {
			d.unlink(m)
			delete(d.members, id)
			d.view = nil
		}
	}
}

// Tick does what is due. It returns the daemons whose links have been silent for so long that
// they are to be closed, and how soon the next Tick is wanted.
func (d *Detector) Tick(now time.Time) (hangUp []peer.ID, next time.Duration) {
	d.clock.advance(now)
	d.quick = false
	for id, m := range d.members {
		if m.link != nil && d.listen(m) {
			hangUp = append(hangUp, id)
		}
		if !m.up || !m.Doubted {
			continue
		}
		if d.quick = true; d.clock.now >= m.doubtedAt+m.grace+d.patienceWith(m) {
			m.up, d.view = false, nil
		}
	}
	if d.links == 0 && !d.alone && d.clock.now >= d.unlinkedAt+ownGrace+d.Patience() {
		d.alone, d.view = true, nil
	}
	if next = SlowTick; d.quick {
		next = quickTick
	}
	d.clock.wake = now.Add(next)
	return hangUp, next
}

// Patience returns how much longer than usual the daemon should wait for anything, since it is slow itself.
func (d *Detector) Patience() time.Duration { return ownPatience * d.clock.strain.at(d.clock.now) }

func (d *Detector) patienceWith(m *member) time.Duration {
	if m.link == nil {
		return d.Patience()
	}
	return max(d.Patience(), linkPatience*m.link.jitter.at(d.clock.now)) + m.link.roundTrip
}
