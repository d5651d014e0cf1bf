// Package peer is the root actor of a daemon. It hears the mesh's gossip, and is the parent
// of all the other actors there. Package host decides which supervisors and instances those are.
package peer

import (
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/wlsp2p/wlsp2p/actors/internal/shell"
	"github.com/wlsp2p/wlsp2p/actors/operator"
	"github.com/wlsp2p/wlsp2p/actors/peer/host"
	"github.com/wlsp2p/wlsp2p/actors/supervisor"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p"
)

// Config is what the peer actor works with.
type Config struct {
	Mesh      *p2p.Mesh
	Operators operator.Config
	Permanent []*actor.Props // the children that it always has

	OnEvent  func(*wire.Event)
	OnListed func(ledger.Listed)
}

// ClockSet tells the peer actor that the system's clock has jumped. Its children then work out anew when to wake.
type ClockSet struct{}

// Start starts the peer actor, and returns once its permanent children can be sent mail.
func Start(s *shell.System, c Config) *actor.PID {
	started, begun := make(chan struct{}, 1), map[string]host.Start{}
	pid := s.Root.Spawn(s.Props(wire.PeerActor, func() actor.Actor {
		return &peer{System: s, config: c, host: host.New(s.Self, c.Mesh.Verify), begun: begun, started: started, unsubscribe: func() {}}
	}, actor.WithGuardian(actor.NewRestartingStrategy())))
	<-started
	return pid
}

type peer struct {
	*shell.System
	config      Config
	host        *host.Host
	alarm       shell.Alarm
	started     chan<- struct{}
	unsubscribe func()
	ending      bool

	// begun holds the instances that have started and are not dismissed, by name. It is
	// all that outlasts a restart, since an instance must never start twice.
	begun map[string]host.Start
}

// HandleFailure implements actor.SupervisorStrategy. The host replaces the supervisors and
// the instances that are stopped here.
func (p *peer) HandleFailure(_ *actor.ActorSystem, self actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, _, _ any) {
	if ofTopology := strings.Contains(child.Id, "/"); ofTopology || p.ending {
		self.StopChildren(child)
	} else {
		self.RestartChildren(child)
	}
}

func (p *peer) Receive(ctx actor.Context) {
	from, msg, ok := p.Read(ctx)
	switch m := ctx.Message().(type) {
	case *actor.Started:
		p.start(ctx)
	case *actor.Stopping, *actor.Restarting:
		p.ending = true
		p.alarm.Stop()
		p.unsubscribe()
	case *actor.Terminated:
		p.childEnded(ctx, m.Who.Id)
	case ClockSet:
		for _, child := range ctx.Children() {
			ctx.Send(child, wire.Tick{})
		}
	case *wire.Event:
		p.config.OnEvent(m)
	case ledger.Listed:
		p.config.OnListed(m)
		p.config.Operators.Runners.Listed(m.New)
	}
	if ok {
		p.step(ctx, from, msg)
	}
}

func (p *peer) start(ctx actor.Context) {
	p.unsubscribe = p.config.Mesh.Subscribe(func(peers []*wire.Peer) { p.Tell(wire.PeerActor, wire.Peers(peers)) })
	for _, props := range p.config.Permanent {
		ctx.Spawn(props)
	}
	select {
	case p.started <- struct{}{}:
	default:
	}
	for name := range p.begun { // they were stopped with the last peer actor
		p.childEnded(ctx, name)
	}
}

func (p *peer) childEnded(ctx actor.Context, name string) {
	if p.ending || p.Alive.Err() != nil {
		return
	}
	if start, undismissed := p.begun[name]; undismissed {
		p.step(ctx, p.Address(name), host.Crashed(start))
	} else {
		p.step(ctx, p.Address(name), host.Ended{})
	}
}

func (p *peer) step(ctx actor.Context, from wire.Address, msg any) {
	for _, m := range p.host.Step(time.Now(), from, msg) {
		switch body := m.Body.(type) {
		case host.Start:
			p.begun[m.To.Actor] = body
			ctx.Spawn(operator.Props(p.System, p.config.Operators, body.Start))
			continue
		case host.Supervise:
			ctx.Spawn(supervisor.Props(p.System, m.To.Actor, body.Attempt))
			continue
		case instance.Assigned:
			p.config.Operators.Runners.Assigned(body.Placement)
		case instance.Dismissed:
			delete(p.begun, m.To.Actor)
		}
		p.Post(ctx.Self(), m)
	}
	p.alarm.Set(ctx, p.host.Wake())
}
