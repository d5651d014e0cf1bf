package shell

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// An Alarm sends an actor the wire.Tick that its step function asks for. A step
// function ignores a tick that comes early, so the timer is only ever moved forward.
type Alarm struct {
	timer *time.Timer
	at    time.Time
}

// Set asks for a tick at a time, unless that is zero. It must follow every wire.Tick.
func (a *Alarm) Set(ctx actor.Context, at time.Time) {
	if _, rang := ctx.Message().(wire.Tick); rang {
		a.at = time.Time{}
	}
	if at.IsZero() || !a.at.IsZero() && !at.Before(a.at) {
		return
	}
	a.at = at
	if a.timer != nil {
		a.timer.Reset(time.Until(at))
		return
	}
	root, self := ctx.ActorSystem().Root, ctx.Self()
	a.timer = time.AfterFunc(time.Until(at), func() { root.Send(self, wire.Tick{}) })
}

// Stop cancels the tick.
func (a *Alarm) Stop() {
	if a.timer != nil {
		a.timer.Stop()
	}
}
