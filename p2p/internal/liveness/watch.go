package liveness

// What a daemon learns at first hand, from its links.

import (
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// The paces of a link: the time from one heartbeat to the next. It keeps the quicker of those that its ends wish for.
const (
	BusyPace      = 250 * time.Millisecond // while it carries records or commits
	SmallPace     = SlowTick               // in a small mesh, and when it is new
	NeighbourPace = 1500 * time.Millisecond
	IdlePace      = 10 * time.Second
)

const (
	// A link is silent when a heartbeat is overdue by twice its pace, or by this.
	maxOverdue = time.Second

	// A silent link is kept for so much longer. It may only be slow, and a new one would cost more.
	hangUpAfter = 2 * time.Second
)

// A watch is what is known of the link to a member.
type watch struct {
	heardAt   time.Duration
	promised  time.Duration // the next heartbeat comes within this
	pace      time.Duration // of our own
	roundTrip time.Duration
	jitter    peak
	silent    bool
}

// A Beat is what a heartbeat tells a Detector.
type Beat struct {
	Next      time.Duration // within which the next will come
	Late      time.Duration // how late its sender's timers ring
	RoundTrip time.Duration // the longest of late, which on a full link is far more than its delay
}

// Linked takes a new link to the daemon that p describes, in place of any other.
func (d *Detector) Linked(now time.Time, p *wire.Presence) {
	d.Merge(now, p)
	m := d.members[peer.ID(p.Peer)]
	if m == nil || m.StartedMs != p.StartedMs {
		return
	}
	d.unlink(m)
	d.links++
	m.link, m.failures = &watch{heardAt: d.clock.now, promised: NeighbourPace, pace: SmallPace}, 0
	if m.unreached || d.alone {
		m.unreached, d.alone, d.view = false, false, nil
	}
	d.hear(m)
}

// Heard takes a heartbeat, or with a zero Beat any other bytes. On a slow network heartbeats wait behind those.
func (d *Detector) Heard(now time.Time, id peer.ID, b Beat) {
	d.clock.advance(now)
	m := d.members[id]
	if m == nil || m.link == nil {
		return
	}
	if w := m.link; b.Next > 0 {
		w.jitter.note(d.clock.now, max(d.clock.now-w.heardAt-w.promised, b.Late))
		w.promised, w.roundTrip = min(b.Next, IdlePace), min(b.RoundTrip, maxLateness)
	}
	d.hear(m)
}

func (d *Detector) hear(m *member) {
	m.link.heardAt, m.link.silent = d.clock.now, false
	m.doubtedAt, m.grace = d.clock.now, hearsayGrace
	if !m.up {
		m.up, d.view = true, nil
	}
}

// Silent reports whether the link to a daemon has fallen silent.
func (d *Detector) Silent(id peer.ID) bool {
	m := d.members[id]
	return m != nil && m.link != nil && m.link.silent
}

// listen doubts a member whose link has fallen silent, and reports whether to close that.
func (d *Detector) listen(m *member) (hangUp bool) {
	w := m.link
	d.quick = d.quick || min(w.pace, w.promised) < SlowTick
	overdue := d.clock.now - w.heardAt - w.promised - min(2*w.promised, maxOverdue) - d.patienceWith(m)
	if overdue >= 0 && !w.silent {
		w.silent = true
		d.doubt(m, d.graceAfter(w, d.links-1))
	}
	return overdue >= hangUpAfter+d.Patience()
}

// graceAfter returns how long to wait for an answer by way of some other links, when w has failed.
func (d *Detector) graceAfter(w *watch, others int) time.Duration {
	switch {
	case others == 0: // only the link itself can bring one
		return hearsayGrace
	case w.promised <= BusyPace:
		return busyGrace
	}
	return ownGrace
}

// An Ending is how a link has ended.
type Ending int

// The endings.
const (
	Closed Ending = iota // by its peer's machine, as when a process ends
	Broken               // by us or by a relay, which says little of the peer
	Parted               // by agreement
)

// Unlinked takes the end of the link to a daemon.
func (d *Detector) Unlinked(now time.Time, id peer.ID, how Ending) {
	d.clock.advance(now)
	m := d.members[id]
	if m == nil || m.link == nil {
		return
	}
	w := m.link
	d.unlink(m)
	switch {
	case how == Parted || w.silent: // which has been doubted already
	case d.clock.now < d.clock.awakeAt:
		d.doubt(m, waking)
	case how == Closed:
		d.doubt(m, 0)
		m.up, d.view = false, nil
	default:
		d.doubt(m, d.graceAfter(w, d.links))
	}
}

func (d *Detector) unlink(m *member) {
	if m.link != nil {
		m.link, d.unlinkedAt = nil, d.clock.now
		d.links--
	}
}

// A Use is what a link is wanted for, apart from watching its peer.
type Use int

// The uses.
const (
	Unused Use = iota
	Kept       // it is measured, or has lately carried mail
	Busy       // it has lately carried records or commits
)

// Pace returns the pace that we wish for on the link to a daemon, or 0 if we have no use for it, and
// the pace to keep, given the daemon's own wish. The next Tick allows for that.
func (d *Detector) Pace(id peer.ID, use Use, theirs time.Duration) (wish, pace time.Duration) {
	switch v := d.View(); {
	case use == Busy:
		wish = BusyPace
	case v.Small:
		wish = SmallPace
	case v.Neighbours[id]:
		wish = NeighbourPace
	case use == Kept:
		wish = IdlePace
	}
	pace = IdlePace
	for _, wished := range []time.Duration{wish, theirs} {
		if wished > 0 {
			pace = min(pace, max(wished, BusyPace))
		}
	}
	if m := d.members[id]; m != nil && m.link != nil {
		m.link.pace = pace
	}
	return wish, pace
}
