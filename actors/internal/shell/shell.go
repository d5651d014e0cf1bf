// Package shell holds what the actors of a daemon have in common: sending a step
// function's mail, waking it on time, and starting a child under its mesh-wide name.
package shell

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"
	logging "github.com/ipfs/go-log/v2"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

var log = logging.Logger("wlsp2p/actors")

// A System is a daemon's actor system, as its actors see it.
type System struct {
	*actor.ActorSystem
	Self   string          // the daemon's peer id
	Alive  context.Context // once it ends, actors take no more mail
	Gossip chan<- proto.Message

	Middleware []actor.ReceiverMiddleware // around every actor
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
