package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Self returns the address of one of this daemon's actors.
func (s *System) Self(name string) wire.Address { return wire.Address{Peer: s.self, Actor: name} }

// A Client is a short-lived actor, by which a goroutine talks to the others.
type Client struct {
	system *System
	pid    *actor.PID
}

// NewClient starts an actor that passes its mail to receive, which must not
// block, and sends back what that returns unless it is nil. An empty name is
// made up. The caller must Close it.
func (s *System) NewClient(name string, receive func(from wire.Address, msg any) any) *Client {
	if name == "" {
		name = "client/" + s.actors.ProcessRegistry.NextId()
	}
	return &Client{s, s.spawn(name, receiver(func(ctx actor.Context) {
		if from, msg, ok := s.letter(ctx); ok {
			if reply := receive(from, msg); reply != nil {
				s.post(ctx.Self(), wire.Mail{To: from, Body: reply})
			}
		}
	}))}
}

type receiver func(actor.Context)

func (r receiver) Receive(ctx actor.Context) { r(ctx) }

// Send sends a message, whose answers go to the client.
func (c *Client) Send(to wire.Address, body any) { c.system.post(c.pid, wire.Mail{To: to, Body: body}) }

// Close ends the client's actor.
func (c *Client) Close() { c.system.actors.Root.Stop(c.pid) }
