package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

const tick = 100 * time.Millisecond

// A world is coordinators on a network where mail takes one tick, and links are measured each second.
type world struct {
	now     time.Time
	rand    *rand.Rand
	size    int
	peers   map[string]*wire.Peer
	daemons map[string]*Coordinator
	side    map[string]bool // of a partition
	flying  []letter

	delay       func(a, b string) float64 // in milliseconds
	noise, loss float64
	sent        int
}

type letter struct {
	from string
	wire.Mail
}

// bySite is the delay between peers whose names begin with their site.
func bySite(a, b string) float64 {
	if a[0] == b[0] {
		return 2
	}
	return 10
}

func newWorld(seed uint64, size int) *world {
	return &world{
		now: time.Unix(1000, 0), rand: rand.New(rand.NewPCG(seed, 0)), size: size, delay: bySite,
		peers: map[string]*wire.Peer{}, daemons: map[string]*Coordinator{}, side: map[string]bool{},
	}
}

func (w *world) ids() []string { return slices.Sorted(maps.Keys(w.daemons)) }

func (w *world) start(id string) {
	w.peers[id] = &wire.Peer{Id: id, Role: wire.Role_ROLE_HOST, Alive: true, Cores: 2, Speed: 1, StartedMs: w.now.UnixMilli()}
	w.daemons[id] = New(Config{Self: id, Size: w.size, Rand: w.rand})
	w.announce()
}

func (w *world) kill(id string) {
	delete(w.peers, id)
	delete(w.daemons, id)
	w.announce()
}

func (w *world) announce() {
	views := map[bool]wire.Peers{}
	for _, id := range slices.Sorted(maps.Keys(w.peers)) {
		views[w.side[id]] = append(views[w.side[id]], w.peers[id])
	}
	directories := map[bool]*Directory{false: NewDirectory(views[false]), true: NewDirectory(views[true])}
	for _, id := range w.ids() {
		w.step(id, id, directories[w.side[id]])
	}
}

func (w *world) step(id, from string, msg any) {
	for _, m := range w.daemons[id].Step(w.now, wire.Address{Peer: from, Actor: wire.CoordinatorActor}, msg) {
		if w.sent++; w.rand.Float64() >= w.loss {
			w.flying = append(w.flying, letter{id, m})
		}
	}
}

func (w *world) run(d time.Duration) {
	ids := w.ids()
	for range d / tick {
		w.now = w.now.Add(tick)
		arrived := w.flying
		w.flying = nil
		for _, l := range arrived {
			if w.daemons[l.To.Peer] != nil && w.side[l.from] == w.side[l.To.Peer] {
				w.step(l.To.Peer, l.from, l.Body)
			}
		}
		for _, id := range ids {
			if w.now.Nanosecond() == 0 {
				w.step(id, id, w.measure(id))
			} else if at := w.daemons[id].Wake(); !at.IsZero() && !at.After(w.now) {
				w.step(id, id, wire.Tick{})
			}
		}
	}
}

func (w *world) measure(id string) *wire.Metrics {
	m := new(wire.Metrics)
	for _, peer := range slices.Concat(w.daemons[id].Near(), w.daemons[id].peers.tabs) {
		if w.peers[peer] != nil && w.side[peer] == w.side[id] {
			m.Links = append(m.Links, &wire.Link{Peer: peer, DelayUs: uint32(1000 * w.delay(id, peer) * (1 + w.noise*(2*w.rand.Float64()-1)))})
		}
	}
	return m
}

// clusters lists the members of each cluster at a level.
func (w *world) clusters(level uint32) (all []string) {
	for _, c := range w.daemons {
		if cl := c.cluster(level); cl != nil {
			all = append(all, strings.Join(cl.ids(), " "))
		}
	}
	slices.Sort(all)
	return all
}

func (w *world) shape() (shape string) {
	for _, id := range w.ids() {
		shape += fmt.Sprintln(id, w.daemons[id].Chain())
	}
	return shape
}

// fault says how the daemons fall short of one sound tree, if they do.
func (w *world) fault() error {
	var roots []*Coordinator
	for id, c := range w.daemons {
		if c.parent == nil {
			roots = append(roots, c)
		} else if above := w.daemons[c.parent.coordinator]; above == nil || !slices.Equal(c.Chain()[len(c.led):], above.Chain()[len(c.led):]) {
			return fmt.Errorf("%s and its coordinator have different chains", id)
		}
		for _, cl := range c.led {
			if n := len(cl.members); n > w.size || n < hierarchy.LeastMembers(cl.level) {
				return fmt.Errorf("%s has %d members at level %d", id, n, cl.level)
			}
		}
	}
	switch {
	case len(roots) != 1:
		return fmt.Errorf("there are %d roots", len(roots))
	case int(roots[0].top().summary().Peers) != len(w.peers):
		return fmt.Errorf("the root counts %d peers of %d", roots[0].top().summary().Peers, len(w.peers))
	case len(w.daemons) <= w.size && len(roots[0].led) > 1:
		return fmt.Errorf("%d daemons are not one cluster", len(w.daemons))
	}
	return nil
}

// settle runs until the tree has been sound and still for a while.
func (w *world) settle(still time.Duration) error {
	since, shape := w.now, ""
	for end := w.now.Add(10*time.Minute + still); w.now.Before(end); w.run(time.Second) {
		if now := w.shape(); now != shape || w.fault() != nil {
			since, shape = w.now, now
		} else if w.now.Sub(since) >= still {
			return nil
		}
	}
	return fmt.Errorf("the tree does not settle (%w):\n%s", cmp.Or(w.fault(), errors.New("it keeps changing")), w.shape())
}
