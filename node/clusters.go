package node

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

const (
	censusLife = time.Second            // for which a census is shown without a new one
	censusWait = 250 * time.Millisecond // for a new census, before the last is shown
	rollWait   = time.Second            // for one coordinator
)

// A census is the hierarchy, as its coordinators tell it.
type census struct {
	mu           sync.Mutex          // while it is taken
	chains       map[string][]string // by peer
	reservations []*wire.Reservation
}

// censuses keeps one who asks often, or a coordinator that hangs, from costing much.
type censuses struct {
	mu    sync.Mutex
	last  *census
	began time.Time
	done  chan struct{} // of the one that is being taken, or nil
}

func (n *Node) census() *census {
	c := &n.censuses
	c.mu.Lock()
	if c.done == nil && time.Since(c.began) > censusLife {
		c.began, c.done = time.Now(), make(chan struct{})
		go func() {
			taken := n.takeCensus()
			c.mu.Lock()
			defer c.mu.Unlock()
			close(c.done)
			c.last, c.done = taken, nil
		}()
	}
	if done, wait := c.done, censusWait-time.Since(c.began); done != nil {
		c.mu.Unlock()
		select {
		case <-done:
		case <-time.After(wait):
		}
		c.mu.Lock()
	}
	defer c.mu.Unlock()
	return c.last
}

func (n *Node) takeCensus() *census {
	c := &census{chains: map[string][]string{}}
	self := n.mesh.Self().Id
	own := n.roll(self, 0)
	if chain := own.GetChain(); len(chain) > 0 {
		c.chains[self] = chain
		n.canvass(c, chain[len(chain)-1:], len(chain))
	}
	for tab, daemon := range own.GetHomes() {
		c.chains[tab] = c.chains[daemon]
	}
	return c
}

// canvass adds the peers that are beneath the first of a chain of coordinators, at a level.
func (n *Node) canvass(c *census, chain []string, level int) {
	roll := n.roll(chain[0], level)
	var below sync.WaitGroup
	defer below.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range roll.GetMembers() {
		if level > 1 {
			below.Go(func() { n.canvass(c, slices.Concat([]string{id}, chain), level-1) })
		} else {
			c.chains[id] = chain
		}
	}
	if level == 1 {
		c.reservations = append(c.reservations, roll.GetReservations()...)
	}
}

// roll returns nil if a coordinator does not answer.
func (n *Node) roll(coordinator string, level int) *wire.Roll {
	if !n.peers().Find(coordinator).Daemon() {
		return nil
	}
	roll, _ := askOnce[*wire.Roll](context.Background(), n.actors, rollWait,
		&wire.Inquiry{Level: uint32(level), Reservations: level == 1}, wire.Address{Peer: coordinator, Actor: wire.CoordinatorActor})
	return roll
}

// describe adds to a peer its place in the hierarchy, and what is reserved of it.
func (c *census) describe(p *api.Peer, peers wire.Peers) {
	if c == nil || !p.Alive {
		return
	}
	for _, id := range c.chains[p.ID] {
		p.Chain = append(p.Chain, peers.Name(id))
		p.Cluster = p.Chain[0]
	}
	for _, r := range c.reservations {
		if r.Peer == p.ID {
			reservation := api.Reservation{Topology: r.Topology, Priority: r.Priority, Cores: rounded(r.Cores)}
			for _, bandwidth := range r.Bandwidth {
				reservation.Bandwidth += uint64(bandwidth)
			}
			p.Reservations = append(p.Reservations, reservation)
		}
	}
}
