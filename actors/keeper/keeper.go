// Package keeper is the two actors that keep a daemon's ledgers. Package replica is their
// step function.
//
// The keeper actor takes the mail, and only queues it. Its child, the raft actor, gets all
// that is waiting at once, steps it and syncs once. So the busier the disk, the more commits
// share each sync, and a slow disk holds up no sender.
package keeper

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/actors/internal/shell"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// maxWaiting bounds the messages that wait for a slow disk. Past it, those that
// their senders will repeat are dropped.
const maxWaiting = 8192

// Props describes the keeper actor.
func Props(s *shell.System, ledgers *Ledgers) *actor.Props {
	return s.Props(wire.KeeperActor, func() actor.Actor { return &keeper{System: s, ledgers: ledgers} })
}

type keeper struct {
	*shell.System
	ledgers *Ledgers
	raft    *actor.PID
	idle    bool // the raft actor is
	waiting []letter
	alarm   shell.Alarm
	ending  bool
}

type letter struct {
	from wire.Address
	msg  any
}

// ready tells the keeper that the raft actor can take more letters.
type ready struct {
	wake time.Time // when it wants a wire.Tick, or zero
}

// HandleFailure implements actor.SupervisorStrategy.
func (k *keeper) HandleFailure(_ *actor.ActorSystem, self actor.Supervisor, raft *actor.PID, _ *actor.RestartStatistics, _, _ any) {
	if !k.ending { // else it has been told to stop
		self.RestartChildren(raft)
	}
}

func (k *keeper) Receive(ctx actor.Context) {
	from, msg, ok := k.Read(ctx)
	switch m := ctx.Message().(type) {
	case *actor.Started:
		k.raft = ctx.Spawn(k.Props(raftActor, func() actor.Actor { return &raft{System: k.System, ledgers: k.ledgers} }))
	case *actor.Stopping, *actor.Restarting:
		k.ending = true
		k.alarm.Stop()
	case ready:
		k.idle = true
		k.alarm.Set(ctx, m.wake)
	default:
		k.alarm.Set(ctx, time.Time{})
		if _, repeated := msg.(proto.Message); ok && (!repeated || len(k.waiting) < maxWaiting) {
			k.waiting = append(k.waiting, letter{from, msg})
		}
	}
	if ok && k.idle && len(k.waiting) > 0 {
		ctx.Send(k.raft, k.waiting)
		k.idle, k.waiting = false, nil
	}
}
