package hierarchy

// How a daemon finds its cluster: it measures the members of one, and goes down
// through the nearest. A root does so to join another tree, and a member now and
// then, to see whether it would be better off elsewhere.

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	seekEvery  = 2 * time.Second
	firstPause = 2 * time.Second // between looks; it doubles while nothing changes
	lastPause  = 2 * time.Minute
	// Only so many looks from one seat start at the root, which would otherwise have work from every daemon.
	wideLooks = 2
	// A member moves if that divides the product of two distances by this much: those to
	// its coordinator, and to its nearest mate.
	worthMoving = 3
	asNear      = 1.25 // a search takes any way that is within this of the nearest
)

// A search is at one cluster on its way down.
type search struct {
	coordinator string
	level       uint32
	roll        *wire.Roll // nil until the coordinator has answered
	until       time.Time
}

// looks paces a member's searches.
type looks struct {
	made  int
	pause time.Duration
	next  time.Time
}

func (c *Coordinator) lookSoon() {
	if c.looks.pause != firstPause {
		c.looks.pause, c.looks.next = firstPause, c.now.Add(c.jitter(firstPause))
	}
}

// height counts the daemon's levels, but for those at the top in which it is alone.
func (c *Coordinator) height() uint32 {
	if c.seat != nil {
		return c.seat.level - 1
	}
	n := len(c.led)
	for n > 0 && len(c.led[n-1].members) == 1 {
		n--
	}
	return uint32(n)
}

func (c *Coordinator) explore() {
	if c.search != nil {
		c.descend()
	}
	switch {
	case c.search != nil || !c.peers.takesPart(c.self):
	case c.seat != nil:
		if c.seat.roll != nil && c.due(c.looks.next) {
			c.look()
		}
	case c.peers.anchor != c.self && c.due(c.seekAt):
		c.seek(c.peers.anchor)
	}
}

func (c *Coordinator) seek(through string) {
	c.send(through, &wire.Seek{Seeker: c.self, Height: c.height()})
	c.seekAt = c.after(c.jitter(seekEvery))
}

func (c *Coordinator) sought(s *wire.Seek) {
	switch {
	case s.Seeker == c.self || !c.peers.takesPart(s.Seeker) || s.Hops > maxLevels || s.Height >= maxLevels:
	case c.seat != nil:
		chain := c.Chain()
		c.send(chain[len(chain)-1], &wire.Seek{Seeker: s.Seeker, Height: s.Height, Hops: s.Hops + 1})
	case c.search != nil: // it is about to be no root
	case c.height() < s.Height:
		c.seek(s.Seeker)
	default:
		if len(c.led) == int(s.Height) {
			c.found([]string{s.Seeker})
		}
		c.send(s.Seeker, c.account(c.top()))
	}
}

func (c *Coordinator) look() {
	c.looks.made++
	c.looks.pause = min(2*c.looks.pause, lastPause)
	c.looks.next = c.after(c.jitter(c.looks.pause))
	chain, up := c.seat.roll.Chain, 1
	if c.looks.made%2 == 0 && c.looks.made <= 2*wideLooks {
		up = len(chain) - 1
	}
	if len(chain) > 1 && len(c.seat.mates()) > min(int(c.seat.level), 2) { // it leaves no cluster too small
		c.inquire(chain[up], c.seat.level+uint32(up))
	}
}

func (c *Coordinator) inquire(coordinator string, level uint32) {
	c.search = &search{coordinator: coordinator, level: level, until: c.after(patience)}
	c.send(coordinator, &wire.Inquiry{Level: level})
}

// shown takes the answer to an Inquiry or a Seek.
func (c *Coordinator) shown(from string, r *wire.Roll) {
	s := c.search
	if s == nil && c.seat == nil || s != nil && s.roll == nil && s.coordinator == from && s.level == r.Level {
		c.search = &search{coordinator: from, level: r.Level, roll: r, until: c.after(patience)}
	}
}

func (c *Coordinator) descend() {
	s, goal := c.search, c.height()+1
	if s.roll == nil {
		if c.due(s.until) {
			c.search = nil
		}
		return
	}
	ways := slices.DeleteFunc(slices.Clone(s.roll.Members), func(id string) bool {
		return id == c.self || !c.peers.takesPart(id) || s.level == goal+1 && c.seat.is(id, goal)
	})
	switch {
	case s.level < goal || len(ways) == 0:
		c.search = nil
	case s.level == goal && c.seat == nil:
		c.sit(s.coordinator, goal)
	case slices.ContainsFunc(ways, func(id string) bool { return c.links[id] == nil }) && !c.due(s.until):
	case s.level == goal:
		if c.search = nil; worthMoving*c.remoteness(s.coordinator, ways) < c.remoteness(c.seat.coordinator, c.seat.mates()) {
			c.sit(s.coordinator, goal)
		}
	default:
		_, least := c.closest(ways)
		ways = slices.DeleteFunc(ways, func(id string) bool { return distance(c.links[id]) > asNear*least })
		c.inquire(ways[c.rand.IntN(len(ways))], s.level-1)
	}
}

func (c *Coordinator) remoteness(coordinator string, members []string) float64 {
	_, d := c.closest(members)
	return d * distance(c.links[coordinator])
}

// closest returns the peer that is nearest to the daemon, and how far it is.
func (c *Coordinator) closest(ids []string) (closest string, least float64) {
	least = farthest
	for _, id := range ids {
		if d := distance(c.links[id]); id != c.self && d < least {
			closest, least = id, d
		}
	}
	return closest, least
}
