package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/wlsp2p/wlsp2p/actors/supervisor/supervise"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// The peerActor hears the mesh's gossip, and starts and ends the daemon's
// supervisors and operators.
type peerActor struct {
	*System
	host *supervise.Host
}

func (p *peerActor) Receive(ctx actor.Context) {
	from, msg, ok := p.letter(ctx)
	if !ok {
		return
	}
	switch m := msg.(type) {
	case *wire.Event:
		p.config.OnEvent(m)
	case ledger.Listed:
		p.config.OnListed(m)
		p.intakes.listed(m.New, p.self)
	}
	for _, m := range p.host.Step(from, msg) {
		switch body := m.Body.(type) {
		case supervise.Start:
			p.spawn(m.To.Actor, newOperatorActor(p.System, body))
		case supervise.Supervise:
			p.spawn(m.To.Actor, &supervisorActor{System: p.System, supervisor: supervise.NewSupervisor(p.self)})
		case ledger.Deposed:
			// The next term's supervisor needs the name. This takes one step at most.
			if err := ctx.StopFuture(p.pid(m.To.Actor)).Wait(); err != nil {
				log.Errorw("a supervisor did not stop", "name", m.To.Actor, "err", err)
			}
		case instance.Assigned:
			p.intakes.assigned(body.Placement, p.self)
			p.post(ctx.Self(), m)
		default:
			p.post(ctx.Self(), m)
		}
	}
}

// A supervisorActor runs one topology, for as long as this daemon's keeper leads it.
type supervisorActor struct {
	*System
	supervisor *supervise.Supervisor
	alarm      alarm
}

func (s *supervisorActor) Receive(ctx actor.Context) {
	if _, stopped := ctx.Message().(*actor.Stopped); stopped {
		s.alarm.stop()
	}
	if from, msg, ok := s.letter(ctx); ok {
		s.post(ctx.Self(), s.supervisor.Step(time.Now(), from, msg)...)
		s.alarm.set(ctx, s.supervisor.Wake())
	}
}
