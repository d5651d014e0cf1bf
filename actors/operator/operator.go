// Package operator is the actor for one instance of a stage. Its step function is package
// internal/lane/instance, and package runner carries out its tasks.
package operator

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/actors/internal/shell"
	"github.com/wlsp2p/wlsp2p/actors/operator/runner"
	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

var log = logging.Logger("wlsp2p/actors")

// Config is what the operator actors of a daemon share.
type Config struct {
	Runners *runner.Daemon
	Limits  instance.Limits
	Rooms   *Rooms
	Lag     func() time.Duration // of the system's clock
}

// Props describes an operator actor, which ends itself on an instance.Dismissed.
func Props(s *shell.System, c Config, start instance.Start) *actor.Props {
	name := wire.InstanceActor(start.Graph.Deploy.Incarnation, start.Instance.Id)
	return s.Props(name, func() actor.Actor { return &operator{System: s, config: c, start: start} })
}

type operator struct {
	*shell.System
	config   Config
	room     *room
	start    instance.Start
	instance *instance.Instance
	runner   *runner.Runner
	alarm    shell.Alarm
	last     bool // no instance of its stage will follow on this daemon
}

func (o *operator) Receive(ctx actor.Context) {
	from, msg, ok := o.Read(ctx)
	switch m := ctx.Message().(type) {
	case *actor.Started:
		name := ctx.Self().Id
		o.runner = o.config.Runners.NewRunner(o.start, func(outcome any) { o.Tell(name, outcome) })
		o.room = &room{Rooms: o.config.Rooms, wake: func() { o.Tell(name, wire.Tick{}) }}
		o.instance = instance.New(instance.Config{ID: o.start.Instance.Id, Limits: o.config.Limits, Workers: o.runner.Workers, Lag: o.config.Lag, Room: o.room.ask})
	case *actor.Stopping:
		if o.alarm.Stop(); o.runner != nil {
			o.room.leave()
			o.runner.Stop(!o.last && o.Alive.Err() == nil)
		}
	case runner.Panic:
		panic(m)
	case instance.Dismissed:
		o.last = !m.Restarts
		defer ctx.Stop(ctx.Self())
	case *wire.Batch:
		var err error
		if msg, err = lane.Unpack(m); err != nil {
			log.Warnw("dropped a batch", "from", from.Peer, "err", err)
			return
		}
	}
	if !ok {
		return
	}
	effects := o.instance.Step(time.Now(), from, msg)
	o.Post(ctx.Self(), effects.Mail...)
	for _, task := range effects.Tasks {
		o.runner.Start(task)
	}
	o.alarm.Set(ctx, o.instance.Wake())
}
