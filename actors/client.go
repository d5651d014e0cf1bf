package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/wlsp2p/wlsp2p/actors/internal/shell"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Self returns the address of one of this daemon's actors.
func (s *System) Self(name string) wire.Address { return s.shell.Address(name) }

// A Client is an actor outside the tree, by which a goroutine talks to the others.
type Client struct {
	shell *shell.System
	pid   *actor.PID
}

// NewClient starts an actor that passes its mail to receive, which must not
// block, and sends back what that returns unless it is nil. An empty name is
// made up. The caller must Close it.
func (s *System) NewClient(name string, receive func(from wire.Address, msg any) any) *Client {
	if name == "" {
		name = "client/" + s.shell.ProcessRegistry.NextId()
	}
	pid, err := s.shell.Root.SpawnNamed(s.shell.Props(name, func() actor.Actor {
		return actor.ReceiveFunc(func(ctx actor.Context) {
			if from, msg, ok := s.shell.Read(ctx); ok {
				if reply := receive(from, msg); reply != nil {
					s.shell.Post(ctx.Self(), wire.Mail{To: from, Body: reply})
				}
			}
		})
	}), name)
	if err != nil {
		log.Errorw("cannot start an actor", "name", name, "err", err)
	}
	return &Client{s.shell, pid}
}

// Send sends a message, whose answers go to the client.
func (c *Client) Send(to wire.Address, body any) { c.shell.Post(c.pid, wire.Mail{To: to, Body: body}) }

// Close ends the client's actor.
func (c *Client) Close() { c.shell.Root.Stop(c.pid) }
