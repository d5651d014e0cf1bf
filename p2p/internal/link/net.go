package link

import (
	"context"
	"time"

	logging "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/admission"
	"github.com/wlsp2p/wlsp2p/p2p/internal/clock"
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
	ICEServers []string             // for tabs

	Metrics   func() *wire.Metrics
	Name      func(peer.ID) string         // as the directory shows it
	Near      func(id string) bool         // whether a peer's link is worth probing
	OnMetrics func(*Link, *wire.Metrics)   // a daemon has shared its metrics
	OnMeasure func()                       // the result of Measured has changed, in a link that lasts
	OnMeet    func(peer.ID, *wire.Metrics) // a run of a peer is about to count as alive
	OnLink    func(*Link)                  // a link has opened
	OnRoster  func()                       // the roster has changed
	OnLiving  func()                       // the result of Living, or a tab's card, may have changed
	OnSponsor func(*roster.Card)           // a peer that we admitted has become a member
}

// A Net assembles the parts that keep one daemon's links, and starts and stops them.
type Net struct {
	*Table
	Members *Membership
	Tabs    *Tabs
	Prober  *Prober

	daemons  *daemonLinks
	circuits *circuits
}

// New returns a Net that does nothing until Start.
func New(config Config) *Net {
	cfg, versions := &config, new(admission.Versions)
	table := &Table{
		Config: cfg, tasks: new(tasks), gates: new(admission.Gates[Link]),
		links: map[peer.ID]*Link{}, watch: watch{ticked: wallClock()},
	}
	table.tasks.ctx, table.tasks.cancel = context.WithCancel(context.Background())
	table.sponsor = &admission.Sponsor{
		Self: cfg.Host.ID(), Identity: cfg.Identity, Roster: cfg.Roster, StartedMs: cfg.StartedMs,
		Now: cfg.Clock.Latest, Living: table.Living, Claim: table.gates.Claim,
	}
	prober := &Prober{Config: cfg, table: table, ticked: make(chan struct{}, 1)}
	prober.lastTick.Store(&tickTime{at: time.Now()})
	circuits := &circuits{Config: cfg, table: table}
	circuits.reach.Store(new(reach))
	cfg.Host.SetTunnelDialer(circuits.askToCarry)

	tabs := &Tabs{Config: cfg, table: table, prober: prober}
	members := &Membership{Config: cfg, table: table, versions: versions, dialers: map[peer.ID]context.CancelFunc{}}
	daemons := &daemonLinks{Config: cfg, table: table, members: members, versions: versions, tabs: tabs, circuits: circuits, prober: prober}
	members.dial = (&dialer{Config: cfg, table: table, daemons: daemons, circuits: circuits}).keepDialling
	return &Net{Table: table, Members: members, Tabs: tabs, Prober: prober, daemons: daemons, circuits: circuits}
}

// Start begins to admit peers and to dial the members.
func (n *Net) Start() {
	n.gates.Guard(n.Host.Network())
	openToAll := func(id protocol.ID, serve func(network.Stream)) {
		n.Host.SetStreamHandler(id, func(s network.Stream) { n.tasks.spawn(func() { serve(s) }) })
	}
	openToAll(admission.JoinProtocol, n.sponsor.Serve)
	openToAll(linkProtocol, n.daemons.answer)
	openToAll(tabProtocol, n.Tabs.answerTab)
	n.Handle(transport.ProbeProtocol, n.Prober.timeTrains)
	n.Handle(circuitProtocol, n.circuits.carry)
	n.Handle(tunnelProtocol, n.circuits.takeTunnel)
	beat := &heartbeat{Config: n.Config, table: n.Table, members: n.Members, tabs: n.Tabs, circuits: n.circuits, prober: n.Prober}
	n.tasks.spawn(beat.keepBeating)
	n.tasks.spawn(n.Prober.keepProbing)
	n.Members.reconcile()
}

// Close ends every link, and closes the host.
func (n *Net) Close() error {
	n.tasks.stop()
	err := n.Host.Close()
	n.tasks.group.Wait()
	return err
}
