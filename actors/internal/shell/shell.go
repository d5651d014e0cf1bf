// Package shell holds what the actors of a daemon have in common: sending a step
// function's mail, waking it on time, and starting a child under its mesh-wide name.
package shell

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	logging "github.com/ipfs/go-log/v2"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

var log = logging.Logger("wlsp2p/actors")

// Restart is the strategy for actors that must always be there. It makes a new one after a
// pause, which grows by 100 ms with each panic that follows the last within 10 s.
var Restart = actor.NewExponentialBackoffStrategy(10*time.Second, 100*time.Millisecond)

// A System is a daemon's actor system, as its actors see it.
type System struct {
	*actor.ActorSystem
	Self   string          // the daemon's peer id
	Alive  context.Context // once it ends, actors take no more mail
	Gossip chan<- proto.Message

	Middleware []actor.ReceiverMiddleware // around every actor
}

// Props describes an actor that other peers know by name. A panic in it is logged, and
// goes to its parent. If that restarts it, produce makes a new one.
func (s *System) Props(name string, produce actor.Producer, options ...actor.PropsOption) *actor.Props {
	return actor.PropsFromProducer(produce, append(options,
		actor.WithReceiverMiddleware(logPanics), actor.WithReceiverMiddleware(s.Middleware...),
		// protoactor would put the parent's name in front.
		actor.WithSpawnFunc(func(system *actor.ActorSystem, _ string, props *actor.Props, parent actor.SpawnerContext) (*actor.PID, error) {
			return actor.DefaultSpawner(system, name, props, parent)
		}),
	)...)
}

// logPanics logs the stack, which protoactor drops.
func logPanics(next actor.ReceiverFunc) actor.ReceiverFunc {
	return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
		defer func() {
			if reason := recover(); reason != nil {
				log.Errorf("%s has met a bug in wlsp2p, and is started anew: %v\n%s", ctx.Self().Id, reason, debug.Stack())
				panic(reason)
			}
		}()
		next(ctx, envelope)
	}
}

// Address returns the address of one of this daemon's actors.
func (s *System) Address(name string) wire.Address { return wire.Address{Peer: s.Self, Actor: name} }

// Tell sends to an actor of this daemon.
func (s *System) Tell(name string, body any) { s.Root.Send(actor.NewPID(s.Self, name), body) }

// Post sends a step function's mail. A batch is packed only if it leaves the daemon.
func (s *System) Post(sender *actor.PID, mail ...wire.Mail) {
	for _, m := range mail {
		if m.To == wire.Everyone {
			select {
			case s.Gossip <- m.Body.(proto.Message):
			default:
				log.Warn("dropped a message to the mesh: too many are waiting")
			}
			continue
		}
		if b, ok := m.Body.(lane.Batch); ok && m.To.Peer != s.Self {
			m.Body = b.Pack()
		}
		s.Root.RequestWithCustomSender(actor.NewPID(m.To.Peer, m.To.Actor), m.Body, sender)
	}
}

// Read returns the message that an actor has been sent and who sent it. It returns
// false for protoactor's own messages, and when the daemon is closing.
func (s *System) Read(ctx actor.Context) (from wire.Address, msg any, ok bool) {
	switch ctx.Message().(type) {
	case actor.SystemMessage, actor.AutoReceiveMessage:
		return from, nil, false
	}
	from.Peer = s.Self
	if sender := ctx.Sender(); sender != nil {
		from = wire.Address{Peer: sender.Address, Actor: sender.Id}
	}
	return from, ctx.Message(), s.Alive.Err() == nil
}

// Ending reports whether an actor is being stopped or replaced, and should let go of what it holds.
func Ending(ctx actor.Context) bool {
	switch ctx.Message().(type) {
	case *actor.Stopping, *actor.Restarting:
		return true
	}
	return false
}
