// Package supervisor is the actor that runs one topology, for as long as this daemon's
// keeper leads it. Package supervise makes its decisions.
package supervisor

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/wlsp2p/wlsp2p/actors/internal/shell"
	"github.com/wlsp2p/wlsp2p/actors/supervisor/supervise"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
)

// Props describes a supervisor, which ends itself on a ledger.Deposed. attempt is as for supervise.NewSupervisor.
func Props(s *shell.System, name string, attempt uint64) *actor.Props {
	return s.Props(name, func() actor.Actor { return &supervisor{System: s, logic: supervise.NewSupervisor(s.Self, attempt)} })
}

type supervisor struct {
	*shell.System
	logic *supervise.Supervisor
	alarm shell.Alarm
}

func (s *supervisor) Receive(ctx actor.Context) {
	from, msg, ok := s.Read(ctx)
	switch _, deposed := msg.(ledger.Deposed); {
	case shell.Ending(ctx):
		s.alarm.Stop()
	case deposed:
		ctx.Stop(ctx.Self())
	case ok:
		s.Post(ctx.Self(), s.logic.Step(time.Now(), from, msg)...)
		s.alarm.Set(ctx, s.logic.Wake())
	}
}
