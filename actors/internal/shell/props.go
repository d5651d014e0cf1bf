package shell

// How an actor is started, and what follows a panic in it.

import (
	"runtime/debug"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/wlsp2p/wlsp2p/actors/internal/warm"
)

// restartPause keeps an actor that panics at every start from spinning.
const restartPause = 200 * time.Millisecond

// Props describes an actor that other peers know by name. A panic in it is logged, and
// goes to its parent. If that restarts it, produce makes a new one.
func (s *System) Props(name string, produce actor.Producer, options ...actor.PropsOption) *actor.Props {
	return actor.PropsFromProducer(produce, append(options,
		actor.WithMailbox(newMailbox), actor.WithDispatcher(warm.Dispatcher{}),
		actor.WithReceiverMiddleware(supervised), actor.WithReceiverMiddleware(s.Middleware...),
		// protoactor would put the parent's name in front.
		actor.WithSpawnFunc(func(system *actor.ActorSystem, _ string, props *actor.Props, parent actor.SpawnerContext) (*actor.PID, error) {
			return actor.DefaultSpawner(system, name, props, parent)
		}),
	)...)
}

// supervised logs a panic's stack, which protoactor drops, and pauses before a restart. A
// strategy's timer would not do for that: it might restart an actor that is by then stopping.
func supervised(next actor.ReceiverFunc) actor.ReceiverFunc {
	return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
		defer func() {
			if reason := recover(); reason != nil {
				log.Errorf("%s has met a bug in wlsp2p, and is started anew: %v\n%s", ctx.Self().Id, reason, debug.Stack())
				panic(reason)
			}
		}()
		next(ctx, envelope)
		if _, restarting := envelope.Message.(*actor.Restarting); restarting {
			time.Sleep(restartPause)
		}
	}
}

// A mailbox holds senders back until it is started. protoactor registers an actor's name
// first, and other peers may know that name already.
type mailbox struct {
	actor.Mailbox
	started sync.WaitGroup
}

func newMailbox() actor.Mailbox {
	m := &mailbox{Mailbox: actor.Unbounded()()}
	m.started.Add(1)
	return m
}

func (m *mailbox) Start() {
	m.Mailbox.Start()
	m.started.Done()
}

func (m *mailbox) PostUserMessage(message any) {
	m.started.Wait()
	m.Mailbox.PostUserMessage(message)
}
