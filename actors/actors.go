// Package actors runs a daemon's actors, in this supervision tree:
//
//	peer                  restarted, with all below it
//	├── keeper            restarted
//	│   └── raft          restarted, from what the store has committed
//	├── coordinator       restarted
//	├── supervisor/…      stopped; the peer starts another in the same term
//	└── instance/…        stopped; its supervisor plans another, which loads the ledger
//
// The right column says what follows a panic. No actor goes on with the state that
// it panicked in. A supervisor starts, clones and moves instances on any peer, so it
// does that through the peer actor there, which is their parent.
//
// Each actor has a folder, and is a thin shell around a step function in the folder
// below. It passes its messages in, sends the mail that comes back, and hands slow work
// to goroutines, so that only raft ever waits for a disk. Mailboxes are unbounded. What
// bounds them is that origins send only on credit, and every other request waits for its answer.
package actors

import (
	"cmp"
	"context"
	"math"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	logging "github.com/ipfs/go-log/v2"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/actors/coordinator"
	"github.com/wlsp2p/wlsp2p/actors/internal/shell"
	"github.com/wlsp2p/wlsp2p/actors/keeper"
	"github.com/wlsp2p/wlsp2p/actors/keeper/replica"
	"github.com/wlsp2p/wlsp2p/actors/operator"
	"github.com/wlsp2p/wlsp2p/actors/operator/runner"
	"github.com/wlsp2p/wlsp2p/actors/peer"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p"
)

var log = logging.Logger("wlsp2p/actors")

// maxGossip bounds the messages that wait to be published.
const maxGossip = 1024

// Config is what a daemon's actors work with.
type Config struct {
	Mesh        *p2p.Mesh
	Runners     runner.Config
	Disk        replica.Disk
	ClusterSize int // the most members of a cluster; 0 for the default

	// Bytes of memory for all keyed state, for all Raft logs, and for the inbox of each instance; 0 for no limit or the default.
	KeysMemory, LogsMemory, InboxMemory int

	// These are called from actors, and must not block.
	OnEvent  func(*wire.Event)
	OnListed func(ledger.Listed)
	OnFatal  func(error) // the disk has failed

	// Middleware sees each message before the actor does. Tests inject faults with it.
	Middleware []actor.ReceiverMiddleware
}

// A System is the actors of one daemon.
type System struct {
	shell   *shell.System
	root    *actor.PID
	ledgers *keeper.Ledgers
	runners *runner.Daemon
	cancel  context.CancelFunc
	tasks   sync.WaitGroup
}

// Start resumes the ledgers on the disk, and starts taking part in the mesh.
func Start(c Config) (*System, error) {
	self := c.Mesh.Self().Id
	ledgers, err := keeper.Open(keeper.Config{Self: self, Disk: c.Disk, Memory: c.LogsMemory, Scratch: c.Runners.Scratch, OnFatal: c.OnFatal})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	gossip := make(chan proto.Message, maxGossip)
	s := &System{
		shell:   &shell.System{ActorSystem: c.Mesh.Attach(wire.PeerActor), Self: self, Alive: ctx, Gossip: gossip, Middleware: c.Middleware},
		ledgers: ledgers, runners: runner.NewDaemon(ctx, c.Mesh, c.Runners), cancel: cancel,
	}
	s.tasks.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case m := <-gossip:
				if err := c.Mesh.Publish(ctx, m); err != nil {
					log.Debugw("cannot publish", "err", err)
				}
			}
		}
	})
	operators := operator.Config{Runners: s.runners, Limits: instance.DefaultLimits, Lag: c.Mesh.ClockLag, Rooms: operator.NewRooms(cmp.Or(c.KeysMemory, math.MaxInt/2))}
	operators.Limits.Inbox = cmp.Or(c.InboxMemory, operators.Limits.Inbox)
	operators.Limits.Outbox = min(operators.Limits.Outbox, operators.Limits.Inbox/2)
	s.root = peer.Start(s.shell, peer.Config{
		Mesh: c.Mesh, Operators: operators, OnEvent: c.OnEvent, OnListed: c.OnListed,
		Permanent: []*actor.Props{keeper.Props(s.shell, ledgers), coordinator.Props(s.shell, c.Mesh, s.runners, c.ClusterSize)},
	})
	s.tasks.Go(func() { watchClock(ctx, c.Mesh.ClockLag, func() { s.shell.Root.Send(s.root, peer.ClockSet{}) }) })
	return s, nil
}

// Close stops all work, and waits until workers have exited and files are closed.
func (s *System) Close() {
	s.cancel()
	s.shell.Root.Stop(s.root)
	s.ledgers.Close()
	s.runners.Wait()
	s.tasks.Wait()
}

// EndSession has the server of a network source forget it, as runner.Daemon.EndSession says.
func (s *System) EndSession(ctx context.Context, g *plan.Graph, operator string) error {
	return s.runners.EndSession(ctx, g, operator)
}
