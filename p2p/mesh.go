package p2p

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/clock"
	"github.com/wlsp2p/wlsp2p/p2p/internal/directory"
	"github.com/wlsp2p/wlsp2p/p2p/internal/gauge"
	"github.com/wlsp2p/wlsp2p/p2p/internal/gossip"
	"github.com/wlsp2p/wlsp2p/p2p/internal/link"
	"github.com/wlsp2p/wlsp2p/p2p/internal/liveness"
	"github.com/wlsp2p/wlsp2p/p2p/internal/mail"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
	"github.com/wlsp2p/wlsp2p/p2p/internal/store"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
	"github.com/wlsp2p/wlsp2p/p2p/internal/vault"
)

// A Mesh is one daemon's part in a mesh. It is safe for concurrent use.
type Mesh struct {
	cfg       Config
	net       *link.Net
	gossip    *gossip.Gossip
	mail      *mail.Service
	directory *directory.Directory
	saver     *store.Saver
	vault     *vault.Service
	metrics   atomic.Pointer[wire.Metrics] // the latest reading
	near      atomic.Pointer[map[string]bool]
	reserved  atomic.Pointer[[]*wire.Reservation]
	stale     chan struct{} // wakes the reporter

	keptMu sync.Mutex
	kept   map[string][]string // as given to keep

	cardMu sync.Mutex
	card   *wire.MemberCard

	missedMu sync.Mutex
	missedAt *uint64 // the vault's revision when a secret was missed; nil if none was

	left    atomic.Bool
	evicted chan struct{}
	evict   sync.Once

	ctx      context.Context
	cancel   context.CancelFunc
	tasks    sync.WaitGroup
	closing  sync.Once
	closeErr error
}

// earliestYear is before any daemon ran. A clock that shows less has not been set.
const earliestYear = 2026

// start assembles a daemon from its parts. Nothing is saved unless it succeeds.
func start(cfg Config, host *transport.Host, ms *membership, inv *invite.Invite) (_ *Mesh, err error) {
	var passed time.Time
	if ms.Role >= wire.Role_ROLE_HOST { // a guest must not end itself on such evidence
		passed = time.UnixMilli(cmp.Or(ms.saved.ClockMs, ms.Admitted.UnixMilli()))
	}
	if now := time.Now(); now.Year() >= earliestYear { // not the highest yet, or one fast clock would be believed for years
		ms.saved.ClockMs = now.UnixMilli()
	}
	// Cards are ordered by run, so this must grow even if the clock was set back.
	ms.saved.StartedMs = max(time.Now().UnixMilli(), passed.UnixMilli(), ms.saved.StartedMs+1)
	m := &Mesh{cfg: cfg, card: newCard(cfg, ms.saved), evicted: make(chan struct{}), stale: make(chan struct{}, 1), kept: map[string][]string{}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	setAddrs(m.card, cfg, host)
	card, err := roster.SignCard(ms.Identity, m.card)
	if err != nil {
		return nil, err
	}
	ms.roster.Merge(&wire.Roster{Cards: []*wire.Signed{card}}, time.Now())
	if _, err := ms.roster.Member(host.ID()); err != nil {
		return nil, errNotAdmitted
	}

	m.net = link.New(link.Config{
		Host: host, Identity: ms.Identity, Roster: ms.roster, StartedMs: ms.saved.StartedMs,
		Clock:      clock.New(passed),
		Hints:      hints(inv),
		Metrics:    m.metrics.Load,
		MetricsOf:  func(id peer.ID) *wire.Metrics { return m.directory.Metrics(id) },
		SmallMesh:  cmp.Or(cfg.smallMesh, liveness.SmallMesh),
		ICEServers: cfg.ICEServers,
		Name:       func(id peer.ID) string { return m.directory.Name(id) },
		OnMeet:     func(id peer.ID, metrics *wire.Metrics) { m.directory.Meet(id, metrics) },
		OnLink:     func(l *link.Link) { m.gossip.Connect(l) },
		OnRoster:   m.rosterChanged,
		OnLiving:   m.livingChanged,
		Near:       m.isNear,
		OnMetrics:  m.hearMetrics,
		OnMeasure:  m.reportSoon,
		OnSponsor:  func(c *roster.Card) { m.tell(c.Signed) },
	})
	m.directory = directory.New(host.ID(), ms.roster.Members, func() (map[peer.ID]int64, map[peer.ID]bool) {
		return m.net.Living(), m.net.View().Neighbours
	})
	m.mail = mail.New(m.net.Table)
	if err := m.openVault(ed25519.NewKeyFromSeed(ms.saved.Seed)); err != nil {
		return nil, err
	}
	if m.gossip, err = gossip.New(m.net.Table, m.heard, m.directory.Gossiping); err != nil {
		return nil, err
	}
	m.saver, err = store.NewSaver(cfg.Dir, func() *wire.Membership {
		saved := proto.CloneOf(ms.saved)
		saved.Roster, _ = ms.roster.Since(0)
		return saved
	})
	if err != nil {
		m.gossip.Close()
		return nil, err
	}

	g := &gauge.Gauge{BatteryFile: cfg.BatteryFile, LoadFile: cfg.LoadFile}
	m.metrics.Store(g.Read())
	m.directory.Own(m.metrics.Load())
	m.net.Describe(m.metrics.Load())
	if err := m.net.Start(); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	m.Subscribe(func([]*wire.Peer) { m.vault.ReadPeers() }) // until the directory closes
	m.tasks.Go(func() { m.vault.Run(m.ctx) })
	m.tasks.Go(func() { m.report(g) })
	return m, nil
}

func hints(inv *invite.Invite) map[peer.ID][][]byte {
	if inv == nil {
		return nil
	}
	addrs := map[peer.ID][][]byte{}
	for _, c := range inv.Contacts {
		addrs[roster.PeerID(c.Key)] = c.Addrs
	}
	return addrs
}

func (m *Mesh) livingChanged() {
	m.directory.Refresh()
	m.reportSoon()
}

func (m *Mesh) rosterChanged() {
	m.livingChanged()
	m.saver.SaveSoon()
	if _, err := m.net.Roster.Member(m.net.Host.ID()); err != nil && !m.left.Load() {
		m.evict.Do(func() {
			if err := errors.Join(m.saver.Save(), m.vault.Forget()); err != nil {
				log.Error(err)
			}
			close(m.evicted)
		})
	}
}

func (m *Mesh) heard(topic gossip.Topic, author peer.ID, message proto.Message) {
	if topic != gossip.Directory {
		m.mail.Announce(author.String(), message)
		return
	}
	switch message := message.(type) {
	case *wire.Signed:
		m.net.Members.Merge(&wire.Roster{Cards: []*wire.Signed{message}})
	case *wire.Metrics:
		if author != m.net.Host.ID() {
			m.directory.Hear(author, message)
		}
	}
}

// Close disconnects from the mesh, and keeps the membership. It waits for
// subscribers' calls to return, so it must not be called from one.
func (m *Mesh) Close() error {
	m.closing.Do(func() {
		m.cancel()
		m.directory.Close()
		m.tasks.Wait()
		err := m.net.Close()
		m.gossip.Close()
		m.closeErr = errors.Join(err, m.saver.Close())
	})
	return m.closeErr
}

// Self returns this daemon's entry in the directory. It must not be changed.
func (m *Mesh) Self() *wire.Peer { return m.directory.Self() }

// Peers returns the directory: every member, alive or not, this daemon included,
// sorted by name. No two have the same name. It must not be changed.
func (m *Mesh) Peers() []*wire.Peer { return m.directory.Peers() }

// Subscribe calls f with the directory before it returns, and again after each
// change, always from one goroutine. Changes of membership and liveness arrive at
// once, as do big changes in this daemon's links; other metrics come at most once a
// second. Nothing comes while all is steady. If f is slow it skips to the latest.
//
// When a peer is shown alive its entry is that of its current run, and mail can be
// sent to it. After cancel no further call begins, but for one already due.
func (m *Mesh) Subscribe(f func([]*wire.Peer)) (cancel func()) { return m.directory.Subscribe(f) }

// Attach returns the daemon's actor system, and names the actor that receives
// what is published.
//
// The system's address is the daemon's peer id, and a PID with another daemon's id
// reaches that daemon, for any registered protobuf message. Sending never blocks:
// if there is no link, the message waits while one is dialled.
// Messages of one wire.Class to one peer arrive in order, or are dropped: when the
// peer is dead, its actor unknown, or the queue full. Watch, Stop and Poison work
// only within one peer: no protoactor system message crosses the network.
//
// A tab's id works too, for the messages that tabs take. Those from a tab are of
// the few types that tabs may send, and are well formed.
//
// The sender of a message from another peer is never nil, and its Address is that
// peer's authenticated id. Its Id is empty unless an actor there asked for a reply.
func (m *Mesh) Attach(inbox string) *actor.ActorSystem {
	m.mail.SetInbox(inbox)
	return m.mail.System
}

// Publish sends a message of up to 1 MB to the inbox of every host and admin, this
// daemon included, with best effort. A *wire.Signed is a deploy: only an admin can
// publish one, and only its own. Its secrets are taken out first, as by Seal.
func (m *Mesh) Publish(ctx context.Context, message proto.Message) error {
	signed, ok := message.(*wire.Signed)
	if !ok {
		return m.gossip.Publish(ctx, gossip.Hosts, message)
	}
	signed, err := m.sealSigned(ctx, signed)
	if err != nil {
		return err
	}
	return m.gossip.Publish(ctx, gossip.Deploy, signed)
}

// Sign returns payload with proof that this daemon wrote it.
func (m *Mesh) Sign(payload []byte) *wire.Signed {
	return m.net.Identity.Sign(invite.ForPayload, payload)
}

// Verify returns the peer that signed s, and the role that it was invited to. It
// needs no other peer, and succeeds even if the author is no longer a member.
func (m *Mesh) Verify(s *wire.Signed) (id string, role wire.Role, err error) {
	author, err := m.net.Identity.Mesh.Author(invite.ForPayload, s)
	if err != nil {
		return "", wire.Role_ROLE_UNSPECIFIED, err
	}
	return roster.PeerID(author.Key).String(), author.Role, nil
}
