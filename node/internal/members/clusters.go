package members

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/present"
)

const (
	mapLife  = time.Second            // for which a clusterMap is shown without a new one
	mapWait  = 250 * time.Millisecond // for a new clusterMap, before the last is shown
	rollWait = time.Second            // for one coordinator
)

// A clusterMap is the hierarchy of clusters, as its coordinators report it.
type clusterMap struct {
	mu           sync.Mutex          // while it is collected
	chains       map[string][]string // by peer
	reservations []*wire.Reservation
}

// A clusterCache holds the latest clusterMap, so that frequent requests, or a coordinator that hangs, cost little.
type clusterCache struct {
	mu    sync.Mutex
	last  *clusterMap
	began time.Time
	done  chan struct{} // of the one that is being collected, or nil
}

func (d *Directory) clusterMap() *clusterMap {
	c := &d.clusters
	c.mu.Lock()
	if c.done == nil && time.Since(c.began) > mapLife {
		c.began, c.done = time.Now(), make(chan struct{})
		go func() {
			taken := d.collectClusters()
			c.mu.Lock()
			defer c.mu.Unlock()
			close(c.done)
			c.last, c.done = taken, nil
		}()
	}
	if done, wait := c.done, mapWait-time.Since(c.began); done != nil {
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

func (d *Directory) collectClusters() *clusterMap {
	c := &clusterMap{chains: map[string][]string{}}
	self := d.Mesh.Self().Id
	own := d.list(self, 0)
	if chain := own.GetChain(); len(chain) > 0 {
		c.chains[self] = chain
		d.descend(c, chain[len(chain)-1:], len(chain))
	}
	for tab, daemon := range own.GetHomes() {
		c.chains[tab] = c.chains[daemon]
	}
	return c
}

// descend adds the peers that are beneath the first of a chain of coordinators, at a level.
func (d *Directory) descend(c *clusterMap, chain []string, level int) {
	list := d.list(chain[0], level)
	var below sync.WaitGroup
	defer below.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range list.GetMembers() {
		if level > 1 {
			below.Go(func() { d.descend(c, slices.Concat([]string{id}, chain), level-1) })
		} else {
			c.chains[id] = chain
		}
	}
	if level == 1 {
		c.reservations = append(c.reservations, list.GetReservations()...)
	}
}

// list asks a coordinator for its members at a level. It returns nil if there is no answer.
func (d *Directory) list(coordinator string, level int) *wire.MemberList {
	if !d.Control.Peers().Find(coordinator).Daemon() {
		return nil
	}
	list, _ := control.AskOnce[*wire.MemberList](context.Background(), d.Control.Actors, rollWait,
		&wire.Inquiry{Level: uint32(level), Reservations: level == 1}, wire.Address{Peer: coordinator, Actor: wire.CoordinatorActor})
	return list
}

// describe adds to a peer its place in the hierarchy, and what is reserved of it.
func (c *clusterMap) describe(p *api.Peer, peers wire.Peers) {
	if c == nil || !p.Alive {
		return
	}
	for _, id := range c.chains[p.ID] {
		p.Chain = append(p.Chain, peers.Name(id))
		p.Cluster = p.Chain[0]
	}
	for _, r := range c.reservations {
		if r.Peer == p.ID {
			reservation := api.Reservation{Topology: r.Topology, Priority: r.Priority, Cores: present.Rounded(r.Cores)}
			for _, bandwidth := range r.Bandwidth {
				reservation.Bandwidth += uint64(bandwidth)
			}
			p.Reservations = append(p.Reservations, reservation)
		}
	}
}
