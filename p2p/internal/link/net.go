package link

import (
	"context"
	"errors"
	"time"

	logging "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/admission"
	"github.com/wlsp2p/wlsp2p/p2p/internal/clock"
	"github.com/wlsp2p/wlsp2p/p2p/internal/liveness"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

var log = logging.Logger("wlsp2p/link")

// Config is what a Net is made of. Its functions are called with no lock held.
type Config struct {
	Host       *transport.Host
	Identity   invite.Identity
	Roster     *roster.Roster // holds our own card; change it only through Net.Members
	StartedMs  int64
	Clock      *clock.Clock         // by which invites expire
	Hints      map[peer.ID][][]byte // daemons to dial, and addresses to try, beyond the roster
	SmallMesh  int                  // the most live daemons that all link to each other
	ICEServers []string             // for tabs

	Metrics   func() *wire.Metrics
	MetricsOf func(peer.ID) *wire.Metrics  // as the directory has them
	Name      func(peer.ID) string         // as the directory shows it
	Near      func(id string) bool         // whether a peer's link is worth probing
	OnMetrics func(*Link, *wire.Metrics)   // a daemon has shared its metrics
	OnMeasure func()                       // the result of Measured may have changed
	OnMeet    func(peer.ID, *wire.Metrics) // a run of a peer is about to count as alive
	OnLink    func(*Link)                  // a link has opened
	OnRoster  func()                       // the roster has changed
	OnLiving  func()                       // the result of Living or View, or a tab's card, may have changed
	OnSponsor func(*roster.Card)           // a peer that we admitted has become a member
}

// A Net assembles the parts that keep one daemon's links, and starts and stops them.
type Net struct {
	*Table
	Members *Membership
	Tabs    *Tabs
	Prober  *Prober

	daemons *daemonLinks
	dialer  *dialer
	relays  *relays
}

// New returns a Net that does nothing until Start.
func New(config Config) *Net {
	cfg, versions := &config, new(admission.Versions)
	table := &Table{
		Config: cfg, tasks: new(tasks), gates: new(admission.Gates[Link]),
		links: map[peer.ID]*Link{}, routes: map[peer.ID]*route{}, changed: make(chan struct{}),
	}
	table.detector = liveness.New(wallClock(), &wire.Presence{Peer: []byte(cfg.Host.ID()), StartedMs: cfg.StartedMs}, cfg.SmallMesh, table.isHost)
	table.view = table.detector.View()
	table.tasks.ctx, table.tasks.cancel = context.WithCancel(context.Background())
	table.sponsor = &admission.Sponsor{
		Self: cfg.Host.ID(), Identity: cfg.Identity, Roster: cfg.Roster, StartedMs: cfg.StartedMs,
		Now: cfg.Clock.Latest, Living: table.Living, Claim: table.gates.Claim,
	}
	prober := &Prober{Config: cfg, table: table, ticked: make(chan struct{}, 1), memories: map[peer.ID]memory{}}
	prober.lastTick.Store(&tickTime{at: time.Now()})
	relays := &relays{Config: cfg, table: table}

	tabs := &Tabs{Config: cfg, table: table, prober: prober}
	members := &Membership{Config: cfg, table: table, versions: versions}
	daemons := &daemonLinks{Config: cfg, table: table, members: members, versions: versions, tabs: tabs, relays: relays, prober: prober}
	dialer := &dialer{Config: cfg, table: table, daemons: daemons, relays: relays, turns: make(chan struct{}, slowDials)}
	members.dial = dialer.keepDialling
	return &Net{Table: table, Members: members, Tabs: tabs, Prober: prober, daemons: daemons, dialer: dialer, relays: relays}
}

// Start begins to admit peers and to dial the members.
func (n *Net) Start() error {
	n.gates.Guard(n.Host.Network(), n.handshakePatience)
	if err := n.relays.start(n.dialer.open); err != nil {
		return err
	}
	openToAll := func(id protocol.ID, serve func(network.Stream)) {
		n.Host.SetStreamHandler(id, func(s network.Stream) { n.tasks.spawn(func() { serve(s) }) })
	}
	openToAll(admission.JoinProtocol, n.sponsor.Serve)
	openToAll(linkProtocol, n.daemons.answer)
	openToAll(tabProtocol, n.Tabs.answerTab)
	n.Handle(transport.ProbeProtocol, n.Prober.timeTrains)
	beat := &heartbeat{Config: n.Config, table: n.Table, members: n.Members, tabs: n.Tabs, prober: n.Prober}
	n.tasks.spawn(beat.keepBeating)
	n.tasks.spawn(n.Prober.keepProbing)
	n.Members.reconcile()
	return nil
}

// Close ends every link, and closes the host.
func (n *Net) Close() error {
	n.tasks.stop()
	err := errors.Join(n.Host.Close(), n.relays.close())
	n.tasks.group.Wait()
	return err
}
