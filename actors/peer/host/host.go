// Package host is the step function of the peer actor. It starts and stops the instances
// that plans give its daemon, and the supervisors of the topologies that its keeper leads.
// It also passes on the mail of relays and of channels.
package host

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	logging "github.com/ipfs/go-log/v2"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

var log = logging.Logger("wlsp2p/host")

// A Host is a daemon's side of supervision. It decides which instances and
// supervisors exist there, by the mail that it returns: an instance begins with
// a Start and ends with an instance.Dismissed, and a supervisor begins with a
// Supervise and ends with a ledger.Deposed.
type Host struct {
	self   string
	verify Verify
	peers  wire.Peers
	now    time.Time
	mail   []wire.Mail

	listings     map[string]*wire.Listing // by name
	hosted       map[string]*hosted       // by incarnation
	supervisions map[string]*supervision  // by incarnation
	crashed      map[string]Crashed       // by actor
	retryAt      time.Time
}

// Verify returns the author of a signed payload, and its role.
type Verify func(*wire.Signed) (id string, role wire.Role, err error)

// Start is the mail that creates an instance.
type Start struct {
	instance.Start
	Listing *wire.Listing // of the plan that first named it
}

// Supervise is the mail that creates a supervisor.
type Supervise struct {
	Attempt uint64 // how many went before it, at least in this term
}

type hosted struct {
	instance.Assigned
	instances []uint64
}

// New returns the host on peer self.
func New(self string, verify Verify) *Host {
	return &Host{
		self: self, verify: verify, listings: map[string]*wire.Listing{},
		hosted: map[string]*hosted{}, supervisions: map[string]*supervision{}, crashed: map[string]Crashed{},
	}
}

// Step takes one message, and returns the mail to send.
func (h *Host) Step(now time.Time, from wire.Address, msg any) []wire.Mail {
	h.now, h.mail = now, nil
	switch m := msg.(type) {
	case wire.Peers:
		h.send(wire.KeeperActor, m)
		if len(h.supervisions) > 0 && !slices.EqualFunc(h.peers, m, alike) {
			for _, incarnation := range slices.Sorted(maps.Keys(h.supervisions)) {
				h.send(wire.SupervisorActor(incarnation), m)
			}
		}
		h.peers = m

	case *wire.Signed:
		if g, err := h.read(m); err != nil {
			log.Warnw("refused a deploy", "from", from.Peer, "err", err)
		} else {
			h.send(wire.KeeperActor, ledger.Offer{Signed: m, Graph: g})
		}
	case *wire.Listing:
		h.send(wire.KeeperActor, m)
	case ledger.Listed:
		h.listed(m.New)
	case *wire.Assign:
		h.assign(from.Peer, m)
	case *wire.Relayed:
		h.relay(from.Peer, m)
	case *wire.Subscribe:
		h.subscribe(from.Peer, m)
	case *wire.Delivery:
		for _, r := range m.Recipients {
			h.handOver(from.Peer, r.Actor, m)
		}
	case *wire.Denial:
		h.handOver(from.Peer, m.Actor, m)
	case instance.Inquire:
		if listing := h.listings[m.Topology]; listing != nil {
			h.send(from.Actor, listing)
		}
	case *wire.Hosting:
		if held := m.Listing; held != nil && relieves(h.listings[held.Name], held, from.Peer) {
			h.mail = append(h.mail, wire.Mail{To: from, Body: &wire.Dismiss{Listing: held}})
		}

	case ledger.View:
		h.takeView(m)
	case ledger.Query:
		h.send(wire.SupervisorActor(m.Command.Incarnation), m)
	case ledger.Unsound:
		h.send(wire.SupervisorActor(m.Incarnation), m)
	case ledger.Deposed:
		h.depose(m.Incarnation)
	case ledger.Opened:
		h.send(wire.KeeperActor, h.peers)
		for _, incarnation := range slices.Sorted(maps.Keys(h.supervisions)) {
			h.depose(incarnation)
		}

	case Ended:
		h.ended(from.Actor)
	case Crashed:
		h.crash(from.Actor, m)
	case wire.Tick:
		h.retry()
	}
	return h.mail
}

func (h *Host) send(actor string, body any) {
	h.mail = append(h.mail, wire.Mail{To: wire.Address{Peer: h.self, Actor: actor}, Body: body})
}

// alike reports whether two entries of the directory are the same to a supervisor, which
// learns of links and reservations by subscribing to them. Else one busy topology would wake all the idle ones.
func alike(a, b *wire.Peer) bool {
	bare := func(p *wire.Peer) *wire.Peer {
		if p = proto.CloneOf(p); p.Metrics != nil {
			p.Metrics.Links, p.Metrics.Reservations = nil, nil
		}
		return p
	}
	return a == b || proto.Equal(bare(a), bare(b))
}

// read compiles a deploy that an admin has signed. Keepers may be mere hosts, so
// a peer takes nobody's word for what it should run, or whose files it may open.
func (h *Host) read(signed *wire.Signed, published ...string) (*plan.Graph, error) {
	author, role, err := h.verify(signed)
	if err != nil {
		return nil, err
	}
	g, err := plan.Read(signed, published...)
	if err != nil {
		return nil, err
	}
	if !g.SignedFor(h.self, author, role) {
		return nil, errors.New("it is not signed by the admin that it names")
	}
	return g, nil
}

func (h *Host) assign(peer string, a *wire.Assign) {
	head := a.Head
	if head.GetPlan() == nil || h.peers.Find(peer).GetRole() < wire.Role_ROLE_HOST || outdates(h.listings[head.Name], head.Listing(peer, a.Term)) {
		return
	}
	t := h.hosted[head.Incarnation]
	if t == nil {
		t = &hosted{}
	} else if cmp.Or(cmp.Compare(head.Era, t.Head.Era), cmp.Compare(a.Term, t.Term), cmp.Compare(a.Round, t.Round)) < 0 {
		return
	}
	last := t.Placement
	place, err := h.place(last, head)
	if err != nil {
		log.Warnw("refused a plan", "topology", head.Name, "from", peer, "err", err)
		return
	}
	t.Assigned = instance.Assigned{Placement: place, Supervisor: peer, Term: a.Term, Round: a.Round, Complete: a.Complete}
	h.hosted[head.Incarnation] = t

	var instances []uint64
	for _, in := range place.Head.Plan.Instances {
		if slices.Contains(t.instances, in.Id) || h.mayStart(place, in) {
			instances = append(instances, in.Id)
		}
	}
	for _, id := range t.instances {
		if !slices.Contains(instances, id) {
			h.send(wire.InstanceActor(head.Incarnation, id), dismissal(last.Instance(id), head))
		}
	}
	for _, id := range instances {
		name := wire.InstanceActor(head.Incarnation, id)
		if !slices.Contains(t.instances, id) {
			h.send(name, Start{instance.Start{Graph: place.Graph, Instance: place.Instance(id)}, head.Listing(peer, a.Term)})
		}
		h.send(name, t.Assigned)
	}
	t.instances = instances
	h.forgetCrashed(func(c Crashed) bool {
		return c.Listing.Incarnation == head.Incarnation && place.Instance(c.Instance.Id) == nil && outdates(head.Listing(peer, a.Term), c.Listing)
	})
}

// dismissal returns the last message to an instance that head no longer has.
func dismissal(in *wire.Instance, head *wire.Head) instance.Dismissed {
	succeeded := slices.ContainsFunc(head.Plan.Instances, func(next *wire.Instance) bool {
		return next.Stage == in.Stage && next.Peer != in.Peer && slices.Equal(next.Partitions, in.Partitions)
	})
	return instance.Dismissed{Restarts: head.State == wire.State_STATE_RUNNING && !succeeded}
}

// mayStart reports whether an instance is ours, and the signed description
// allows it here. One that was given to our last run must not start twice.
func (h *Host) mayStart(place *plan.Placement, in *wire.Instance) bool {
	self, listing := h.peers.Find(h.self), h.listings[place.Head.Name]
	over := listing.GetIncarnation() == place.Head.Incarnation && listing.State.Over()
	_, crashed := h.crashed[wire.InstanceActor(place.Head.Incarnation, in.Id)]
	return in.Peer == h.self && in.PeerStartedMs == self.GetStartedMs() && !over && !crashed &&
		(place.StandsIn(in) || scheduler.Unfit(place.Graph, place.Stage(in.Stage), place.Head.Plan.Pins[in.Stage], self) == "")
}

// place indexes head, reusing what it shares with the last placement.
func (h *Host) place(last *plan.Placement, head *wire.Head) (*plan.Placement, error) {
	var g *plan.Graph
	switch {
	case last == nil || !bytes.Equal(last.Head.Deploy.Payload, head.Deploy.GetPayload()) || !slices.Equal(last.Head.Published, head.Published):
		var err error
		if g, err = h.read(head.Deploy, head.Published...); err != nil {
			return nil, err
		}
	case last.Head.Era == head.Era && last.Head.Revision == head.Revision:
		return last, nil
	default:
		g = last.Graph
	}
	if !head.Is(g.Deploy) {
		return nil, errors.New("its deploy is another topology's")
	}
	place := plan.Place(g, head)
	return place, place.Check()
}

// listed stops what a listing shows to be no longer ours. That is how a peer
// that was away, and that no supervisor remembers, cleans up.
func (h *Host) listed(l *wire.Listing) {
	h.listings[l.Name] = l
	h.forgetCrashed(func(c Crashed) bool { return c.Listing.Name == l.Name && relieves(l, c.Listing, h.self) })
	for _, incarnation := range slices.Sorted(maps.Keys(h.hosted)) {
		t := h.hosted[incarnation]
		if t.Head.Name == l.Name && relieves(l, t.Head.Listing(t.Supervisor, t.Term), h.self) {
			// An update leaves a topology without hosts for a moment, and its listing may come first.
			restarts := l.Incarnation == incarnation && l.State == wire.State_STATE_RUNNING && len(l.Hosts) == 0
			for _, id := range t.instances {
				h.send(wire.InstanceActor(incarnation, id), instance.Dismissed{Restarts: restarts})
			}
			delete(h.hosted, incarnation)
		}
	}
}

// relieves reports whether a listing, which may be nil, shows that a peer has
// lost the instances that an earlier one gave it.
func relieves(l, held *wire.Listing, peer string) bool {
	return outdates(l, held) && (l.Incarnation != held.Incarnation || !slices.Contains(l.Hosts, peer))
}

// outdates reports whether a listing, which may be nil, is of a later head than
// another. A new term alone changes no head.
func outdates(l, held *wire.Listing) bool {
	held = proto.CloneOf(held)
	held.Term = l.GetTerm()
	return l != nil && l.Compare(held) > 0
}
