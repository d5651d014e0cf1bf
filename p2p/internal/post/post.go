// Package post carries actors' messages between peers.
//
// Each link has one stream in each direction for each wire.Class. On it, a
// message is two frames: a wire.MailHeader, and the message itself.
//
// It promises that sending never blocks; that messages of one class to one peer
// arrive in order or not at all; and that the address of a message's sender is
// the authenticated id of the peer that it came from. Guests that are daemons
// neither send nor receive mail. protoactor's system messages, such as Watch and Stop,
// are neither sent nor accepted.
//
// Tabs send and receive only the types in tabmail.go. They are not linked to
// everybody, so daemons carry their mail, and vouch for its sender. Carried mail
// may be overtaken when its way changes.
package post

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	logging "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/link"
)

const (
	mailProtocol protocol.ID = "/wlsp2p/mail/1.0.0"
	classes                  = wire.ClassData + 1
)

var log = logging.Logger("wlsp2p/post")

// An Office connects one actor system to those of the other daemons.
type Office struct {
	System *actor.ActorSystem

	net       *link.Table
	inbox     atomic.Pointer[string]
	unpacking sync.Mutex // held while a heavy message from a tab is decoded

	mu     sync.RWMutex
	routes map[string]*route // by peer id, as PIDs spell it
}

// A route is the office's state for one link.
type route struct {
	link    *link.Link
	address string
	queues  [classes]queue
	quota   *quota // of a tab
}

// New returns an office whose actor system has the daemon's id as its address.
func New(net *link.Table) *Office {
	o := &Office{net: net, routes: map[string]*route{}}
	o.System = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(logging.SlogHandler()).With("logger", "wlsp2p/actor")
	}))
	registry := o.System.ProcessRegistry
	registry.Address = net.Host.ID().String()
	// Futures are named by this counter, and take a reply from anyone: a random
	// start keeps out guesses, and replies that were meant for an earlier run.
	registry.SequenceID = rand.Uint64() >> 1
	registry.RegisterAddressResolver(func(*actor.PID) (actor.Process, bool) { return remote{o}, true })
	net.Handle(mailProtocol, o.receive)
	return o
}

// SetInbox names the actor that Announce delivers to.
func (o *Office) SetInbox(name string) { o.inbox.Store(&name) }

// Announce hands a published message to the inbox.
func (o *Office) Announce(author string, m proto.Message) {
	if inbox := o.inbox.Load(); inbox != nil {
		o.deliver(*inbox, actor.NewPID(author, ""), m)
	}
}

// routeOver returns the route over l, or nil if l carries no mail.
func (o *Office) routeOver(l *link.Link) *route {
	if !l.Tab && min(l.Role, o.net.Identity.Role) < wire.Role_ROLE_HOST {
		return nil
	}
	address := l.Peer.String()
	o.mu.Lock()
	defer o.mu.Unlock()
	if r := o.routes[address]; r != nil && r.link == l {
		return r
	}
	if o.net.Link(l.Peer) != l {
		return nil
	}
	r := &route{link: l, address: address}
	if l.Tab {
		r.quota = newQuota()
	}
	for i := range r.queues {
		r.queues[i].ready = make(chan struct{}, 1)
	}
	o.routes[address] = r
	go o.retire(r)
	return r
}

func (o *Office) retire(r *route) {
	<-r.link.Context().Done()
	o.mu.Lock()
	if o.routes[r.address] == r {
		delete(o.routes, r.address)
	}
	o.mu.Unlock()
}

// routeTo returns the route to the peer with the given id, or nil if there is none now.
func (o *Office) routeTo(address string) *route {
	o.mu.RLock()
	r := o.routes[address]
	o.mu.RUnlock()
	if r != nil && r.link.Context().Err() == nil {
		return r
	}
	id, _ := peer.Decode(address)
	if l := o.net.Link(id); l != nil && l.Peer.String() == address {
		return o.routeOver(l)
	}
	return nil
}

// remote is the process behind every remote PID. PIDs cache their process, so it
// holds no connection, and looks one up for each message.
type remote struct{ *Office }

func (o remote) SendUserMessage(to *actor.PID, message any) {
	_, body, sender := actor.UnwrapEnvelope(message)
	m, ok := body.(proto.Message)
	if !ok {
		log.Errorw("only protobuf messages can be sent to another peer", "type", fmt.Sprintf("%T", body), "to", to)
		return
	}
	if isSystem(m) {
		o.SendSystemMessage(to, m)
		return
	}
	o.forward(to.Address, &wire.MailHeader{Target: to.Id, Sender: o.localName(sender)}, m)
}

// SendSystemMessage drops the message: an actor can watch or stop only actors of its own peer.
func (remote) SendSystemMessage(to *actor.PID, message any) {
	log.Debugw("dropped a system message for another peer", "type", fmt.Sprintf("%T", message), "to", to)
}

func (o remote) Stop(pid *actor.PID) { o.SendSystemMessage(pid, &actor.Stop{}) }

// isSystem reports whether m is one of protoactor's own messages, such as PoisonPill.
// protoactor acts on those before any actor could check who sent them.
func isSystem(m proto.Message) bool { return proto.MessageName(m).Parent() == "actor" }

// localName returns the name of a local actor. For any other PID it returns
// nothing, since a peer can speak only for its own actors.
func (o *Office) localName(pid *actor.PID) string {
	if pid.GetAddress() != o.System.Address() {
		return ""
	}
	return pid.Id
}
