package keeper

import (
	"cmp"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/wlsp2p/wlsp2p/actors/internal/shell"
	"github.com/wlsp2p/wlsp2p/actors/keeper/replica"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const raftActor = "raft"

// With no sync to wait for, a keeper would take a commit for every batch, each with
// all the keys that it touched. So it rests after a flush, as a disk would make it.
const (
	restFactor = 30 // times as long as the flush took
	maxRest    = 5 * time.Millisecond
)

// Config says where a daemon keeps its ledgers.
type Config struct {
	Self    string
	Disk    replica.Disk
	Memory  int         // bytes for the logs; 0 for the default
	Scratch bool        // the disk does not sync
	OnFatal func(error) // the disk has failed
}

// Ledgers are the Raft groups on a daemon's disk. Only the raft actor steps them.
type Ledgers struct {
	config Config

	mu     sync.Mutex // against Close
	groups *replica.Keeper
	used   bool // by a raft actor, so the next one must read the disk anew
	closed bool
}

// Open reads the ledgers on a disk.
func Open(c Config) (*Ledgers, error) {
	l := &Ledgers{config: c}
	return l, l.open()
}

func (l *Ledgers) open() (err error) {
	limits := replica.DefaultLimits
	if limits.Memory = cmp.Or(l.config.Memory, limits.Memory); l.config.Scratch { // nothing wears, and the log is never read back
		limits.Solid, limits.Flash, limits.Compress = replica.Pace{}, replica.Pace{}, false
	}
	l.groups, err = replica.Open(l.config.Self, l.config.Disk, limits, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())))
	return err
}

// Close waits for the flush that is under way, and lets no other begin.
func (l *Ledgers) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
}

type raft struct {
	*shell.System
	ledgers *Ledgers
}

func (r *raft) Receive(ctx actor.Context) {
	l := r.ledgers
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	var err error
	switch m := ctx.Message().(type) {
	case *actor.Started:
		if l.used {
			l.config.Disk.Rollback()
			err = l.open()
		}
		if l.used = true; err == nil {
			err = r.step(ctx, nil)
		}
	case []letter:
		err = r.step(ctx, m)
	}
	if err != nil {
		l.closed = true
		l.config.OnFatal(err)
	}
}

func (r *raft) step(ctx actor.Context, letters []letter) error {
	groups, began := r.ledgers.groups, time.Now()
	for _, l := range letters {
		groups.Step(began, l.from, l.msg)
	}
	if err := groups.Flush(func(m wire.Mail) { r.Post(ctx.Parent(), m) }); err != nil {
		return err
	}
	if r.ledgers.config.Scratch && len(letters) > 0 {
		time.Sleep(min(restFactor*time.Since(began), maxRest))
	}
	var next ready
	if after, wanted := groups.Wake(); wanted {
		next.wake = time.Now().Add(after)
	}
	ctx.Send(ctx.Parent(), next)
	return nil
}
