// Package mail carries actors' messages between peers.
//
// Each link has one stream in each direction for each wire.Class. On it, a
// message is two frames: a wire.MailHeader, and the message itself. Between daemons,
// those of wire.ClassLedger may be wrapped in a wire.Compressed.
//
// It promises that sending never blocks; that messages of one class to one peer
// arrive in order or not at all; and that the address of a message's sender is
// the authenticated id of the peer that it came from. Guests that are daemons
// neither send nor receive mail. protoactor's system messages, such as Watch and Stop,
// are neither sent nor accepted.
//
// Mail for a live daemon that has no link waits while one is dialled.
//
// Tabs send and receive only the types in tabmail.go. They are not linked to
// everybody, so daemons carry their mail, and vouch for its sender. Carried mail
// may be overtaken when its carrier changes.
package mail

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	logging "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p/core/protocol"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/link"
)

const (
	mailProtocol protocol.ID = "/wlsp2p/mail/1.0.0"
	classes                  = wire.ClassData + 1
)

var log = logging.Logger("wlsp2p/mail")

// A Service connects one actor system to those of the other daemons.
type Service struct {
	System *actor.ActorSystem

	net       *link.Table
	inbox     atomic.Pointer[string]
	unpacking sync.Mutex // held while a heavy message from a tab is decoded

	mu    sync.RWMutex
	conns map[string]*conn // by peer id, as PIDs spell it
}

// New returns a service whose actor system has the daemon's id as its address.
func New(net *link.Table) *Service {
	s := &Service{net: net, conns: map[string]*conn{}}
	s.System = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(logging.SlogHandler()).With("logger", "wlsp2p/actor")
	}))
	registry := s.System.ProcessRegistry
	useOneBucket(registry.LocalPIDs)
	registry.Address = net.Host.ID().String()
	// Futures are named by this counter, and take a reply from anyone: a random
	// start keeps out guesses, and replies that were meant for an earlier run.
	registry.SequenceID = rand.Uint64() >> 1
	registry.RegisterAddressResolver(func(*actor.PID) (actor.Process, bool) { return remote{s}, true })
	net.Handle(mailProtocol, s.receive)
	return s
}

// useOneBucket moves a new registry's processes into its first bucket, and drops the other 1,023.
// protoactor picks a bucket by a hash that, as a 32-bit int, may be negative, and then panics.
func useOneBucket(pids *actor.SliceMap) {
	first := pids.LocalPIDs[0]
	for _, bucket := range pids.LocalPIDs[1:] {
		bucket.IterCb(first.Set)
	}
	pids.LocalPIDs = slices.Clone(pids.LocalPIDs[:1])
}

// SetInbox names the actor that Announce delivers to.
func (s *Service) SetInbox(name string) { s.inbox.Store(&name) }

// Announce hands a published message to the inbox.
func (s *Service) Announce(author string, m proto.Message) {
	if inbox := s.inbox.Load(); inbox != nil {
		s.deliver(*inbox, actor.NewPID(author, ""), m)
	}
}

// remote is the process behind every remote PID. PIDs cache their process, so it
// holds no connection, and looks one up for each message.
type remote struct{ *Service }

func (s remote) SendUserMessage(to *actor.PID, message any) {
	_, body, sender := actor.UnwrapEnvelope(message)
	m, ok := body.(proto.Message)
	if !ok {
		log.Errorw("only protobuf messages can be sent to another peer", "type", fmt.Sprintf("%T", body), "to", to)
		return
	}
	if isSystem(m) {
		s.SendSystemMessage(to, m)
		return
	}
	s.forward(to.Address, &wire.MailHeader{Target: to.Id, Sender: s.localName(sender)}, m)
}

// SendSystemMessage drops the message: an actor can watch or stop only actors of its own peer.
func (remote) SendSystemMessage(to *actor.PID, message any) {
	log.Debugw("dropped a system message for another peer", "type", fmt.Sprintf("%T", message), "to", to)
}

func (s remote) Stop(pid *actor.PID) { s.SendSystemMessage(pid, &actor.Stop{}) }

// isSystem reports whether m is one of protoactor's own messages, such as PoisonPill.
// protoactor acts on those before any actor could check who sent them.
func isSystem(m proto.Message) bool { return proto.MessageName(m).Parent() == "actor" }

// localName returns the name of a local actor. For any other PID it returns
// nothing, since a peer can speak only for its own actors.
func (s *Service) localName(pid *actor.PID) string {
	if pid.GetAddress() != s.System.Address() {
		return ""
	}
	return pid.Id
}
