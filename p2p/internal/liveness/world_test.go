package liveness

// A simulated mesh, which drives detectors as package link does.

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/agenda"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	delay       = 10 * time.Millisecond // of a packet
	firstResend = 200 * time.Millisecond
	dialTimeout = 1500 * time.Millisecond
	linger      = 10 * time.Second
)

var epoch = time.Unix(1_800_000_000, 0)

type world struct {
	*testing.T
	rand   *rand.Rand
	now    time.Duration
	events agenda.Agenda
	nodes  []*node
	byID   map[peer.ID]*node

	loss   float64
	cut    func(a, b *node) bool
	beats  int
	deaths int // how often a daemon has ceased to count another as alive
}

type node struct {
	*Detector
	id      peer.ID
	number  int
	gone    bool
	stalled time.Duration // until when it gets no CPU
	links   map[peer.ID]*end
	dialing map[peer.ID]bool
	busy    map[peer.ID]bool
	view    *View
}

// An end is one daemon's side of a link.
type end struct {
	at, to            *node
	other             *end
	opened, arrives   time.Duration // the latter of the last packet sent
	told              Version
	wish, theirs      time.Duration
	pace, sinceBeat   time.Duration
	nudged, unplugged bool
}

// newWorld returns a mesh that has settled, whose daemons have joined 20 ms apart. All are hosts but the guests with some numbers.
func newWorld(t *testing.T, seed uint64, size int, guests ...int) *world {
	w := &world{T: t, rand: rand.New(rand.NewPCG(seed, 0)), byID: map[peer.ID]*node{}, cut: func(_, _ *node) bool { return false }}
	id := func(number int) peer.ID { return peer.ID(fmt.Sprint(seed, "/", number)) }
	isHost := func(p peer.ID) bool { return !slices.ContainsFunc(guests, func(g int) bool { return id(g) == p }) }
	for i := range size {
		n := &node{id: id(i), number: i, links: map[peer.ID]*end{}, dialing: map[peer.ID]bool{}, busy: map[peer.ID]bool{}}
		n.Detector = New(w.time(), &wire.Presence{Peer: []byte(n.id), StartedMs: 1}, SmallMesh, isHost)
		w.nodes, w.byID[n.id], n.view = append(w.nodes, n), n, n.View()
		w.on(n, SlowTick, func() { w.tick(n, SlowTick) })
		w.dial(n, w.nodes[w.rand.IntN(min(i+1, 4))])
		w.run(20 * time.Millisecond)
	}
	w.until("all see each other", 10*time.Second, w.agreed)
	w.run(linger + 2*time.Second)
	w.beats, w.deaths = 0, 0
	return w
}

func (w *world) time() time.Time { return epoch.Add(w.now) }

func (w *world) after(wait time.Duration, do func()) { w.events.Add(w.time().Add(wait), do) }

// on has n do something after a time, or as soon after that as it gets the CPU, and then act on its detector.
func (w *world) on(n *node, wait time.Duration, do func()) {
	w.after(wait, func() {
		switch {
		case n.gone:
		case w.now < n.stalled:
			w.on(n, n.stalled-w.now, do)
		default:
			version := n.Version()
			if do(); version != n.Version() {
				w.spread(n)
			}
			w.look(n)
		}
	})
}

func (w *world) run(span time.Duration) {
	end := w.now + span
	for w.events.Due(epoch.Add(end)) {
		at, do := w.events.Next()
		w.now = at.Sub(epoch)
		do()
	}
	w.now = end
}

// until runs until something holds, and returns how long that took.
func (w *world) until(what string, most time.Duration, holds func() bool) time.Duration {
	w.Helper()
	began := w.now
	for ; !holds(); w.run(25 * time.Millisecond) {
		if w.now-began >= most {
			w.Fatalf("it takes more than %s until %s", most, what)
		}
	}
	return w.now - began
}

// agreed reports whether each daemon sees just those alive that run, and that it is not cut off from.
func (w *world) agreed() bool {
	for _, a := range w.nodes {
		for _, b := range w.nodes {
			if a != b && !a.gone && w.now >= a.stalled && (a.view.Daemons[b.id] != 0) != (!b.gone && !w.cut(a, b)) {
				return false
			}
		}
	}
	return true
}

func sorted[V any](m map[peer.ID]V) []peer.ID { return slices.Sorted(maps.Keys(m)) }

func (w *world) look(n *node) {
	v := n.View()
	if v == n.view {
		return
	}
	for id := range n.view.Daemons {
		if v.Daemons[id] == 0 {
			w.deaths++
		}
	}
	n.view = v
	w.dialWanted(n)
}

func (w *world) dialWanted(n *node) {
	for _, id := range slices.Concat(sorted(n.view.Neighbours), sorted(n.view.Rumoured), sorted(n.busy)) {
		w.dial(n, w.byID[id])
	}
}

func (w *world) tick(n *node, passed time.Duration) {
	ids := sorted(n.links)
	for _, id := range ids {
		e, use := n.links[id], Unused
		if n.busy[id] {
			use = Busy
		} else if w.now-e.opened < linger {
			use = Kept
		}
		wish, pace := n.Pace(id, use, e.theirs)
		if e.sinceBeat += passed; wish != e.wish || pace != e.pace {
			e.wish, e.pace, e.sinceBeat = wish, pace, IdlePace
		}
	}
	silent, next := n.Tick(w.time())
	for _, id := range ids {
		switch e := n.links[id]; {
		case slices.Contains(silent, id):
			w.hangUp(e, Broken, Closed)
		case e.wish == 0 && e.theirs == 0:
			w.hangUp(e, Parted, Parted)
		case e.sinceBeat+next > e.pace:
			e.sinceBeat = 0
			w.nudge(e)
		}
	}
	w.dialWanted(n)
	if len(n.view.Daemons) < len(w.nodes)-1 { // it looks for the dead
		if other := w.nodes[w.rand.IntN(len(w.nodes))]; n.view.Daemons[other.id] == 0 {
			w.dial(n, other)
		}
	}
	w.on(n, next, func() { w.tick(n, next) })
}

func (w *world) spread(n *node) {
	for _, id := range sorted(n.links) {
		w.nudge(n.links[id])
	}
}

func (w *world) nudge(e *end) {
	if e.nudged {
		return
	}
	e.nudged = true
	w.on(e.at, time.Millisecond, func() {
		var news []*wire.Presence
		news, e.told = e.at.Since(e.told)
		e.nudged = false
		w.beats++
		beat, wish := Beat{Next: e.pace, RoundTrip: 2 * delay}, e.wish
		w.send(e, func() {
			e.other.theirs = wish
			e.to.Heard(w.time(), e.at.id, beat)
			e.to.Merge(w.time(), news...)
		})
	})
}

// send delivers as TCP does: in order, and a lost packet after a pause that doubles. One across a cut never arrives.
func (w *world) send(e *end, arrive func()) {
	took := delay
	for pause := firstResend; w.rand.Float64() < w.loss; pause *= 2 {
		took += pause
	}
	e.arrives, e.unplugged = max(e.arrives, w.now+took), e.unplugged || w.cut(e.at, e.to)
	if !e.unplugged {
		w.on(e.to, e.arrives-w.now, func() {
			if e.to.links[e.at.id] == e.other {
				arrive()
			}
		})
	}
}

func (w *world) hangUp(e *end, here, there Ending) {
	delete(e.at.links, e.to.id)
	e.at.Unlinked(w.time(), e.to.id, here)
	w.send(e, func() {
		delete(e.to.links, e.at.id)
		e.to.Unlinked(w.time(), e.at.id, there)
	})
}

func (w *world) dial(a, b *node) {
	if a == b || a.links[b.id] != nil || a.dialing[b.id] {
		return
	}
	a.dialing[b.id] = true
	w.on(a, 8*delay, func() {
		if b.gone || w.cut(a, b) || b.stalled > w.now+dialTimeout {
			w.on(a, dialTimeout, func() {
				delete(a.dialing, b.id)
				a.Unreachable(w.time(), b.id)
			})
			return
		}
		w.on(b, 0, func() {
			if delete(a.dialing, b.id); a.links[b.id] == nil {
				w.link(a, b)
			}
		})
	})
}

func (w *world) link(a, b *node) {
	ends := [2]*end{{at: a, to: b}, {at: b, to: a}}
	for i, e := range ends {
		e.other, e.opened, e.wish, e.theirs, e.pace = ends[1-i], w.now, SmallPace, SmallPace, SmallPace
		e.at.links[e.to.id] = e
		own := e.to.Own()
		w.on(e.at, 0, func() {
			e.at.Linked(w.time(), own)
			w.nudge(e)
		})
	}
}

// kill ends a daemon's process, whose machine closes its connections.
func (w *world) kill(n *node) {
	for _, id := range sorted(n.links) {
		w.hangUp(n.links[id], Broken, Closed)
	}
	n.gone = true
}

// work gives some pairs of daemons work to share.
func (w *world) work(pairs int) {
	for i := range pairs {
		w.nodes[i].busy[w.nodes[i+1].id] = true
	}
	w.run(2 * time.Second)
}
