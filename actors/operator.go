package actors

import (
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/wlsp2p/wlsp2p/actors/supervisor/supervise"
	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// An operatorActor is one instance of a stage.
type operatorActor struct {
	*System
	instance *instance.Instance
	runner   *runner
	alarm    alarm
	head     *wire.Head // the latest that it was assigned, for its relays
}

func newOperatorActor(s *System, start supervise.Start) *operatorActor {
	r := newRunner(s, start)
	return &operatorActor{
		System: s, runner: r,
		instance: instance.New(instance.Config{ID: start.Instance.Id, Limits: instance.DefaultLimits, Workers: r.workers}),
	}
}

func (o *operatorActor) Receive(ctx actor.Context) {
	from, msg, ok := o.letter(ctx)
	self := o.Self(ctx.Self().Id)
	switch m := ctx.Message().(type) {
	case *actor.Stopped:
		o.alarm.stop()
		o.runner.stop()
	case *actor.Restarting: // after a panic, which protoactor has logged
		o.tell(ctx.Self().Id, instance.Failed{Reason: fmt.Sprintf("wlsp2p has a bug in operator %s; the log of %s has the details",
			o.runner.stage.Name, o.config.Mesh.Self().Name)})
	case instance.Assigned:
		o.head = m.Head
	case *wire.Relayed:
		from, msg = supervise.Arrive(o.head, self, from.Peer, m)
	case instance.Dismissed:
		o.runner.restarts.Store(m.Restarts)
		defer ctx.Stop(ctx.Self())
	}
	if !ok || msg == nil {
		return
	}
	if batch, packed := msg.(*wire.Batch); packed {
		var err error
		if msg, err = lane.Unpack(batch); err != nil {
			log.Warnw("dropped a batch", "from", from.Peer, "err", err)
			return
		}
	}
	effects := o.instance.Step(time.Now(), from, msg)
	for _, m := range effects.Mail {
		o.post(ctx.Self(), supervise.Detour(o.head, self, m))
	}
	for _, task := range effects.Tasks {
		o.runner.start(task)
	}
	o.alarm.set(ctx, o.instance.Wake())
}
