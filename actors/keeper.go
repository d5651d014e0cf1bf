package actors

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/actors/keeper/replica"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// maxWaiting bounds the messages that wait for a slow disk. Past it, those that
// their senders will repeat are dropped.
const maxWaiting = 8192

// The keeperActor only queues its messages. A goroutine takes all that are
// waiting, steps them and flushes once, so the busier the disk, the more
// commits share each sync.
type keeperActor struct {
	*System
	keeper *replica.Keeper

	mu      sync.Mutex
	waiting []waiting
	wake    chan struct{}
}

// With no sync to wait for, a keeper would take a commit for every batch, each with
// all the keys that it touched. So it rests after a flush, as a disk would make it.
const (
	restFactor = 30 // times as long as the flush took
	maxRest    = 5 * time.Millisecond
)

type waiting struct {
	from wire.Address
	msg  any
}

func newKeeperActor(s *System) (*keeperActor, error) {
	k, err := replica.Open(s.self, s.config.Disk, replica.DefaultLimits, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())))
	return &keeperActor{System: s, keeper: k, wake: make(chan struct{}, 1)}, err
}

func (k *keeperActor) Receive(ctx actor.Context) {
	from, msg, ok := k.letter(ctx)
	if !ok {
		return
	}
	k.mu.Lock()
	if _, repeated := msg.(proto.Message); !repeated || len(k.waiting) < maxWaiting {
		k.waiting = append(k.waiting, waiting{from, msg})
	}
	k.mu.Unlock()
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

func (k *keeperActor) run() {
	defer k.keeper.Close()
	self := k.pid(wire.KeeperActor)
	var tick <-chan time.Time
	for {
		select {
		case <-k.ctx.Done():
			return
		case <-tick:
			tick = nil
			k.keeper.Step(time.Now(), wire.Address{Peer: k.self}, wire.Tick{})
		case <-k.wake:
		}
		k.mu.Lock()
		batch := k.waiting
		k.waiting = nil
		k.mu.Unlock()

		now := time.Now()
		for _, w := range batch {
			k.keeper.Step(now, w.from, w.msg)
		}
		if err := k.keeper.Flush(func(m wire.Mail) { k.post(self, m) }); err != nil {
			k.config.OnFatal(err)
			return
		}
		if k.config.Scratch {
			time.Sleep(min(restFactor*time.Since(now), maxRest))
		}
		if tick == nil {
			if after, wanted := k.keeper.Wake(); wanted {
				tick = time.After(after)
			}
		}
	}
}
