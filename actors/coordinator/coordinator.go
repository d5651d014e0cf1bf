// Package coordinator is the actor for a daemon's part in the hierarchy of clusters. It also
// tells supervisors of the daemon's links. A guest's hears from nobody, and says nothing.
package coordinator

import (
	"cmp"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/wlsp2p/wlsp2p/actors/coordinator/cluster"
	"github.com/wlsp2p/wlsp2p/actors/internal/shell"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// Cores divides the daemon's processor among topologies.
type Cores interface {
	// Prioritize takes the priorities of the topologies that have reserved some of it.
	Prioritize([]*wire.Reservation)
	// Gauge takes how many of the machine's cores have lately been at work, or 0 if that is unknown.
	Gauge(busy float64)
}

// Props describes the coordinator actor. clusterSize is 0 for the default.
func Props(s *shell.System, mesh *p2p.Mesh, cores Cores, clusterSize int) *actor.Props {
	return s.Props(wire.CoordinatorActor, func() actor.Actor {
		return &coordinator{System: s, mesh: mesh, cores: cores, unsubscribe: func() {}, logic: cluster.New(cluster.Config{
			Self: s.Self, Size: cmp.Or(clusterSize, hierarchy.DefaultSize), Rand: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
		})}
	})
}

type coordinator struct {
	*shell.System
	mesh        *p2p.Mesh
	cores       Cores
	logic       *cluster.Coordinator
	alarm       shell.Alarm
	unsubscribe func()

	// As last passed on.
	near     []string
	reserved []*wire.Reservation
}

func (c *coordinator) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started:
		c.unsubscribe = c.mesh.Subscribe(c.hearDirectory)
		c.reserve(nil) // the last coordinator's leases are gone, and will be renewed
	case *actor.Stopping, *actor.Restarting:
		c.alarm.Stop()
		c.unsubscribe()
	}
	from, msg, ok := c.Read(ctx)
	if !ok {
		return
	}
	c.Post(ctx.Self(), c.logic.Step(time.Now(), from, msg)...)
	c.alarm.Set(ctx, c.logic.Wake())
	if near := c.logic.Near(); !slices.Equal(near, c.near) {
		c.near = near
		c.mesh.Confine(near)
	}
	if reserved := c.logic.Reservations(); !slices.Equal(reserved, c.reserved) {
		c.reserve(reserved)
	}
}

func (c *coordinator) reserve(reserved []*wire.Reservation) {
	c.reserved = reserved
	c.mesh.Reserve(reserved)
	c.cores.Prioritize(reserved)
}

// hearDirectory runs in the directory's goroutine.
func (c *coordinator) hearDirectory(peers []*wire.Peer) {
	own := wire.Peers(peers).Find(c.Self).GetMetrics()
	c.Tell(wire.CoordinatorActor, cluster.NewDirectory(peers))
	c.Tell(wire.CoordinatorActor, own)
	c.cores.Gauge(own.GetCpu() * float64(runtime.NumCPU()))
}
