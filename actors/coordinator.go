package actors

import (
	"cmp"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// The coordinatorActor is the daemon's part in the hierarchy, and answers surveys.
type coordinatorActor struct {
	*System
	coordinator *hierarchy.Coordinator
	alarm       alarm
	near        []string
	reserved    []*wire.Reservation
}

// coordinate starts the coordinator actor. A guest's hears from nobody, and says nothing.
func (s *System) coordinate() (unsubscribe func()) {
	s.spawn(wire.CoordinatorActor, &coordinatorActor{System: s, coordinator: hierarchy.New(hierarchy.Config{
		Self: s.self, Size: cmp.Or(s.config.ClusterSize, hierarchy.DefaultSize), Rand: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
	})})
	return s.config.Mesh.Subscribe(func(peers []*wire.Peer) {
		s.tell(wire.CoordinatorActor, hierarchy.NewDirectory(peers))
		own := wire.Peers(peers).Find(s.self).GetMetrics()
		s.tell(wire.CoordinatorActor, own)
		s.cpu.gauge(own.GetCpu() * float64(runtime.NumCPU()))
	})
}

func (c *coordinatorActor) Receive(ctx actor.Context) {
	from, msg, ok := c.letter(ctx)
	if !ok {
		return
	}
	c.post(ctx.Self(), c.coordinator.Step(time.Now(), from, msg)...)
	c.alarm.set(ctx, c.coordinator.Wake())
	if near := c.coordinator.Near(); !slices.Equal(near, c.near) {
		c.near = near
		c.config.Mesh.Confine(near)
	}
	if reserved := c.coordinator.Reservations(); !slices.Equal(reserved, c.reserved) {
		c.reserved = reserved
		c.config.Mesh.Reserve(reserved)
		c.cpu.prioritize(reserved)
	}
}
