package replica

import (
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// linger is how long a leader keeps up heartbeats after the last activity, so
// that its followers learn the commit index although a message was lost.
const linger = time.Second

// leader is what a group holds only while it leads.
type leader struct {
	serving  bool // it has applied an entry of its own term, so its ledger is current
	term     uint64
	awake    time.Time
	shown    ledger.View       // the last one sent to the supervisor
	relist   time.Time         // when to publish the listing once more
	proposed map[uint64]uint64 // by instance: the commit that is in the log and not yet applied
	held     []*raftpb.Entry   // proposals that wait for the pacer
	followed bool              // more are on their way behind the last of those
	hurried  time.Time         // until when they are not paced
	roster   ledger.Roster
	reshaped time.Time         // when a change of keepers was proposed, until it is applied
	gone     map[uint64]bool   // keepers that have lost their copies
	mirrors  map[uint64]mirror // by keeper
	stalled  map[uint64]uint64 // by keeper: the entry at which it was given up as a mirror
	copies   map[uint64]*offeredCopy
	backups  map[uint64]*backup
	notes    *wire.Notes // the supervisor's latest, until a commit takes them along

	retriever retriever
}

// lead notes that the leader has applied an entry of a term.
func (g *group) lead(term uint64) {
	g.stayAwake()
	if !g.serving && term == g.Term {
		g.serving, g.proposed, g.gone = true, map[uint64]uint64{}, map[uint64]bool{}
		g.mirrors, g.stalled = map[uint64]mirror{}, map[uint64]uint64{}
		g.backups = map[uint64]*backup{}
	}
}

func (g *group) stayAwake() { g.awake = g.k.now.Add(linger) }

func (g *group) resign() {
	if g.serving {
		g.k.tell(ledger.Deposed{Incarnation: g.Incarnation})
	}
	for _, c := range g.copies {
		c.release()
	}
	for _, b := range g.backups {
		b.thaw()
	}
	g.leader = leader{}
}

// announce tells the supervisor and the mesh of a change to the head.
func (g *group) announce() {
	if !g.serving {
		return
	}
	view := g.ledger.View(g.term)
	if view.Stranded = g.retriever.report; view == g.shown {
		return
	}
	changed := view.Placement != g.shown.Placement
	g.shown = view
	g.k.tell(view)
	if changed {
		g.lookForParcels()
		// Gossip misses a daemon that has only just connected, so it is said twice.
		g.relist = g.k.now.Add(linger)
		g.publish()
	}
}

func (g *group) publish() {
	listing := g.ledger.Head().Listing(g.k.self, g.term)
	listing.Reads, listing.Sensors = g.ledger.Placement().Reads(), g.ledger.Placement().WantedSensors()
	listing.Deploys, listing.Exposed = g.ledger.Deploys()
	listing.Deploys = append(g.ledger.PastSecrets(), listing.Deploys...)
	g.k.send(wire.Everyone, listing)
	if deployer := g.ledger.Placement().Deploy.Deployer; deployer != g.k.self { // which acts on it, so gossip alone will not do
		g.k.send(keeperOn(deployer), listing)
	}
	g.k.list(listing)
}

func (g *group) leaderActive() bool {
	active := g.k.now.Before(g.awake) || len(g.decided) > 0 || !g.relist.IsZero() || len(g.copies)+len(g.backups) > 0 ||
		g.retrieving() || g.node.BasicStatus().LeadTransferee != raft.None
	g.node.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		active = active || g.alive(id) && p.Match < g.log.last()
	})
	return active
}

func (g *group) tickLeader() {
	g.node.Tick()
	g.expireCopies()
	g.expireBackups()
	if g.serving {
		g.tickRetriever()
		g.freezeBackups()
	}
	g.yield()
	g.reshape()
	if !g.relist.IsZero() && !g.k.now.Before(g.relist) {
		g.relist = time.Time{}
		g.publish()
	}
}

// serve takes a message that only a leader answers.
func (g *group) serve(from wire.Address, msg any) {
	switch m := msg.(type) {
	case *wire.Claim:
		g.propose(&wire.Entry{Peer: from.Peer, Change: &wire.Entry_Claim{Claim: m}})
	case *wire.Commit:
		if len(m.ParcelKeepers) > 0 && g.awaitsWhole() && g.proposed[m.Instance] != m.Number {
			g.k.send(from, &wire.Deferred{Number: m.Number})
			return
		}
		// A tab repeats a slow commit, which must not make it slower.
		if g.proposed[m.Instance] != m.Number && g.ledger.HasRoom(m) && g.takesCommits() {
			g.propose(&wire.Entry{Peer: from.Peer, Change: &wire.Entry_Commit{Commit: m}})
			g.proposed[m.Instance] = m.Number
		}
	case *wire.CommitProbe:
		if g.proposed[m.Instance] != m.Number {
			g.k.send(from, &wire.Deferred{Number: m.Number})
		}
	case *wire.Load:
		g.load(from, m)
	case *wire.Retrieved:
		g.takeRetrieved(from.Peer, m.Parcel)
	case *wire.ReadWanted:
		g.tellWanted(from, m.Instances)
	case *wire.ReadHistory:
		g.k.send(from, g.ledger.History())
	case *wire.ReadState:
		page, err := g.ledger.ReadState(m, g.k.limits.Page)
		if g.k.fail(err); err == nil {
			g.k.send(from, page)
		}
	case *wire.ReadRejects:
		read := g.ledger.ReadRejects
		if m.Late {
			read = g.ledger.ReadLate
		}
		page, err := read(m.After, g.k.limits.Page)
		if g.k.fail(err); page != nil {
			g.k.send(from, page)
		}
	case *wire.ReadView:
		rows, err := g.ledger.ReadView(m)
		if g.k.fail(err); rows != nil {
			g.k.send(from, rows)
		}
	case *wire.Command:
		g.k.tell(g.ledger.Query(from, m))
	case ledger.Proposal:
		if m.Entry.Notes != nil {
			g.notes = m.Entry.Notes
		}
		if m.Entry.Notes == nil || m.Entry.Change != nil && g.takesCommits() {
			g.propose(m.Entry)
		}
	case ledger.Roster:
		g.roster = m
		g.reshape()
	default:
		if g.k.peers.Find(from.Peer).GetRole() == wire.Role_ROLE_ADMIN {
			g.serveAdmin(from, msg)
		}
	}
}

func (g *group) load(from wire.Address, m *wire.Load) {
	page, err := g.ledger.Load(from.Peer, m, g.k.limits.Page)
	if g.k.fail(err); page != nil {
		page.Index = g.Applied
		g.k.send(from, page)
	} else if m.Part == wire.Load_PART_OUTPUTS && g.ledger.AwaitsParcels(m.Instance) {
		g.park(from, m)
	}
}

// serveAdmin takes a message that only an admin may send.
func (g *group) serveAdmin(from wire.Address, msg any) {
	switch m := msg.(type) {
	case *wire.ReadSources:
		g.k.send(from, g.ledger.Sources())
	case *wire.ReadVersion:
		g.k.send(from, g.ledger.Version(m.Number))
	case *wire.Rehearse:
		g.k.send(from, g.ledger.Rehearse(m.Deploy))
	case *wire.TakeRejects:
		g.propose(&wire.Entry{Change: &wire.Entry_TakeRejects{TakeRejects: m}})
	case *wire.GiveUp:
		g.giveUp()
	case *wire.ReadBackup:
		g.sendBackup(from, m)
	case *wire.Restore:
		if g.takesCommits() && m.Page != nil && (!m.Page.Last || m.Page.Head != nil) && ledger.CheckPage(m.Page) == nil {
			g.propose(&wire.Entry{Peer: from.Peer, Change: &wire.Entry_Restore{Restore: m.Page}})
		}
	}
}

func (g *group) propose(e *wire.Entry) {
	if e.GetCommit() != nil {
		e.Notes, g.notes = g.notes, nil
	}
	e.Protocol = wire.Protocol
	g.hold(e)
}

// answer sends an instance the ledger's reply to its entry. A commit is confirmed at
// once: a majority has synced it, so it need not wait for this Flush to sync later ones.
func (g *group) answer(e *wire.Entry, reply proto.Message, send func(wire.Mail)) {
	instance := e.GetCommit().GetInstance()
	if claim := e.GetClaim(); claim != nil {
		instance = claim.Instance
		if grant, ok := reply.(*wire.Grant); ok && claim.Since > 0 {
			g.catchUp(grant, claim.Since)
		}
	}
	if delete(g.proposed, instance); reply == nil {
		return
	}
	to := wire.Address{Peer: e.Peer, Actor: wire.InstanceActor(g.Incarnation, instance)}
	if e.GetRestore() != nil {
		to.Actor = wire.RestoreActor(g.Incarnation)
	}
	if _, confirms := reply.(*wire.Committed); confirms && g.k.err == nil {
		send(wire.Mail{To: to, Body: reply})
	} else {
		g.k.send(to, reply)
	}
}

// catchUp adds to a grant the keys that changed since an index, if the log
// still tells. That is all that an instance with a head start has to wait for.
func (g *group) catchUp(grant *wire.Grant, since uint64) {
	if since < max(g.Compacted, g.log.hollow) || since >= g.Applied {
		return
	}
	keys := map[string]string{}
	for _, e := range g.log.between(since, g.Applied) {
		ledger.Touched(g.decode(e), grant.Units, keys)
	}
	g.ledger.CatchUp(grant, keys, 16*g.k.limits.Page)
}
