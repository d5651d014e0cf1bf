// Package actors runs a daemon's peer, keeper, supervisor and operator actors.
//
// They are thin shells. Each passes its messages to a step function, sends the
// mail that comes back, and hands slow work to goroutines, so that no actor
// blocks on disk, network or user code. Mailboxes are unbounded; what bounds
// them is that origins send only on credit, and every other request waits for
// its answer.
package actors

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	logging "github.com/ipfs/go-log/v2"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/actors/keeper/replica"
	"github.com/wlsp2p/wlsp2p/actors/supervisor/supervise"
	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/jsruntime"
	"github.com/wlsp2p/wlsp2p/p2p"
)

var log = logging.Logger("wlsp2p/actors")

// Config is what a daemon's actors work with.
type Config struct {
	Mesh   *p2p.Mesh
	Disk   replica.Disk
	Worker []string        // the command that starts a script's worker process
	Node   *jsruntime.Node // runs them in its place; may be nil

	ClusterSize int // the most members of a cluster; 0 for the default

	// Scratch says that the daemon keeps nothing, as under `wlsp2p run`. Writes to Disk do
	// not wait for a sync, and connectors leave nothing behind on their servers.
	Scratch bool
	// Consume lets a scratch daemon's sources take messages that another reader might have got.
	Consume bool

	// The streams of stdin and stdout connectors; nil refuses them.
	Stdin  io.Reader
	Stdout io.Writer
	// Caller returns the stdout of a topology that has one of its own, or nil. It may be nil.
	Caller func(topology string) io.Writer

	// These are called from actors, and must not block.
	OnEvent  func(*wire.Event)
	OnListed func(ledger.Listed)
	OnFatal  func(error) // the disk has failed
}

// A System is the actors of one daemon.
type System struct {
	config Config
	self   string
	actors *actor.ActorSystem
	gossip chan proto.Message
	cpu    *cpu

	intakes intakes

	ctx     context.Context
	cancel  context.CancelFunc
	closing sync.RWMutex   // held to read while work is added
	work    sync.WaitGroup // all that must end before the disk and the mesh close
}

// Start resumes the ledgers on the disk, and starts taking part in the mesh.
func Start(c Config) (*System, error) {
	s := &System{config: c, self: c.Mesh.Self().Id, gossip: make(chan proto.Message, 1024)}
	s.cpu = newCPU(int(c.Mesh.Self().Cores))
	ledgers, err := newKeeperActor(s)
	if err != nil {
		return nil, err
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.actors = c.Mesh.Attach(wire.PeerActor)
	context.AfterFunc(s.ctx, s.coordinate())
	s.spawn(wire.KeeperActor, ledgers)
	s.spawn(wire.PeerActor, &peerActor{System: s, host: supervise.NewHost(s.self, c.Mesh.Verify)})
	s.background(ledgers.run)
	s.background(s.publish)
	unsubscribe := c.Mesh.Subscribe(func(peers []*wire.Peer) { s.tell(wire.PeerActor, wire.Peers(peers)) })
	context.AfterFunc(s.ctx, unsubscribe)
	return s, nil
}

// Close stops all work, and waits until workers have exited and files are closed.
func (s *System) Close() {
	s.closing.Lock()
	s.cancel()
	s.closing.Unlock()
	s.work.Wait()
}

// background runs f in a goroutine that Close waits for, unless it has begun.
func (s *System) background(f func()) {
	s.closing.RLock()
	defer s.closing.RUnlock()
	if s.ctx.Err() == nil {
		s.work.Go(f)
	}
}

func (s *System) spawn(name string, a actor.Actor) *actor.PID {
	pid, err := s.actors.Root.SpawnNamed(actor.PropsFromProducer(func() actor.Actor { return a }), name)
	if err != nil {
		log.Errorw("cannot start an actor", "name", name, "err", err)
	}
	return pid
}

func (s *System) pid(name string) *actor.PID { return actor.NewPID(s.self, name) }

// tell sends to an actor of this daemon.
func (s *System) tell(name string, body any) { s.actors.Root.Send(s.pid(name), body) }

// post sends a step function's mail. A batch is packed only if it leaves the daemon.
func (s *System) post(sender *actor.PID, mail ...wire.Mail) {
	for _, m := range mail {
		if m.To == wire.Everyone {
			select {
			case s.gossip <- m.Body.(proto.Message):
			default:
				log.Warn("dropped a message to the mesh: too many are waiting")
			}
			continue
		}
		if b, ok := m.Body.(lane.Batch); ok && m.To.Peer != s.self {
			m.Body = b.Pack()
		}
		s.actors.Root.RequestWithCustomSender(actor.NewPID(m.To.Peer, m.To.Actor), m.Body, sender)
	}
}

func (s *System) publish() {
	for {
		select {
		case <-s.ctx.Done():
			return
		case m := <-s.gossip:
			if err := s.config.Mesh.Publish(s.ctx, m); err != nil {
				log.Debugw("cannot publish", "err", err)
			}
		}
	}
}

// letter returns the message that an actor has been sent and who sent it, or
// false for protoactor's own messages.
func (s *System) letter(ctx actor.Context) (from wire.Address, msg any, ok bool) {
	switch ctx.Message().(type) {
	case actor.SystemMessage, actor.AutoReceiveMessage:
		return from, nil, false
	}
	from.Peer = s.self
	if sender := ctx.Sender(); sender != nil {
		from = wire.Address{Peer: sender.Address, Actor: sender.Id}
	}
	return from, ctx.Message(), s.ctx.Err() == nil
}

// An alarm sends an actor the wire.Tick that its step function asks for. A tick
// that comes early does no harm, so the timer is touched only to hasten it.
type alarm struct {
	timer *time.Timer
	at    time.Time
}

// set follows each step, with the message that it took.
func (a *alarm) set(ctx actor.Context, at time.Time) {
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

func (a *alarm) stop() {
	if a.timer != nil {
		a.timer.Stop()
	}
}
