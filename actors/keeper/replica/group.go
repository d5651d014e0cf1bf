package replica

import (
	"fmt"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A group is this daemon's replica of one ledger.
type group struct {
	*wire.Replica // as it stands; see save for when it is stored
	k             *Keeper
	node          *raft.RawNode
	log           *raftLog
	ledger        *ledger.Ledger    // nil until a new replica has its copy
	senders       map[uint64]string // peers of keepers that wrote to us, and that our copy may not list yet

	saved    uint64 // the index as of which the disk has the ledger
	mustSave bool   // something other than a commit has happened since

	decided      []decision // and not yet applied, since a mirror lacks them
	wholeMs      int64      // the time of the last vouch for this copy
	wholeUnsaved bool

	stirred bool
	ready   *raft.Ready // between prepare and advance
	elect   time.Time   // when to stand for election; zero while there is no need
	leader              // while it is one

	fetch    *fetch // a copy on its way in
	adopting bool   // the spare slot holds a whole copy, until the next Flush

	inspected   *wire.Head // the last that was searched for secrets
	headExposed bool       // it has some written out
}

// startGroup stores a new replica, and opens it.
func (k *Keeper) startGroup(r *wire.Replica) *group {
	k.mustSync = true
	delete(k.dropped, r.Incarnation)
	k.disk.Set([]byte(replicaPrefix+r.Incarnation), wire.Encode(r))
	return k.openGroup(r)
}

// openGroup resumes a replica from the disk. It returns nil after k.fail.
func (k *Keeper) openGroup(r *wire.Replica) *group {
	g := &group{Replica: r, k: k, saved: r.Applied, senders: map[uint64]string{}}
	var err error
	if r.Applied > 0 {
		g.ledger, err = ledger.Open(g.slot(r.Slot))
	}
	if err == nil {
		g.log, err = openLog(g)
	}
	if err == nil {
		g.node, err = raft.NewRawNode(&raft.Config{
			ID: r.Id, Storage: g.log, Applied: r.Applied, Logger: raftLogger{log},
			// Only leaders tick: these set the heartbeat, and how long a hand-over may take.
			HeartbeatTick: 2, ElectionTick: 20,
			MaxSizePerMsg: 1 << 20, MaxInflightMsgs: 256, MaxInflightBytes: 16 << 20, MaxUncommittedEntriesSize: 256 << 20,
			PreVote: true, DisableProposalForwarding: true,
		})
	}
	if k.fail(err); k.err != nil {
		return nil
	}
	k.groups[r.Incarnation] = g
	g.loadWhole()
	g.stir()
	g.watchLeader()
	return g
}

func (g *group) slot(n uint32) slot { return slot{g.k.disk, slotPrefix(g.Incarnation, n)} }

// stir marks g for the next Flush.
func (g *group) stir() {
	if !g.stirred {
		g.stirred = true
		g.k.stirred = append(g.k.stirred, g)
	}
}

// close takes g out of service and deletes its log.
func (g *group) close() {
	g.resign()
	g.node, g.ready = nil, nil
	delete(g.k.groups, g.Incarnation)
	g.k.disk.DeleteRange(ledger.Range(logPrefix(g.Incarnation)))
	g.k.disk.Delete(wholeKey(g.Incarnation))
}

// drop deletes the replica, and leaves a tombstone.
func (g *group) drop() {
	g.close()
	g.slot(0).clear()
	g.slot(1).clear()
	g.reclaim()
	if g.Exposed {
		g.k.purgeSoon()
	}
	tombstone := &wire.Replica{Incarnation: g.Incarnation, Era: g.Era, Id: g.Id, Dropped: true}
	g.k.dropped[g.Incarnation] = tombstone
	g.k.disk.Set([]byte(replicaPrefix+g.Incarnation), wire.Encode(tombstone))
}

func (g *group) keepers() []*wire.Keeper {
	if g.ledger == nil {
		return nil
	}
	return g.ledger.Head().Keepers
}

func (g *group) keeper(id uint64) *wire.Keeper {
	keepers := g.keepers()
	if i := slices.IndexFunc(keepers, func(k *wire.Keeper) bool { return k.Id == id }); i >= 0 {
		return keepers[i]
	}
	return nil
}

func (g *group) peerOf(id uint64) string {
	if k := g.keeper(id); k != nil {
		return k.Peer
	}
	return g.senders[id]
}

// alive reports whether a keeper can be expected to answer.
func (g *group) alive(id uint64) bool {
	peer := g.peerOf(id)
	return !g.gone[id] && g.k.peers.Find(peer).GetAlive() && !g.sitsOut(peer)
}

// ignore logs why Raft dropped something. Whoever sent it will send it again.
func (g *group) ignore(err error) {
	if err != nil {
		log.Debugw("raft dropped a message", "incarnation", g.Incarnation, "err", err)
	}
}

func (g *group) step(from wire.Address, msg any) {
	switch m := msg.(type) {
	case *wire.SnapshotPage:
		g.takePage(from.Peer, m)
	case *wire.SnapshotPull: // even before serving, which may take this follower's vote
		g.sendPage(from.Peer, m)
	case *wire.Scrub:
		g.proposeScrub(from.Peer, m)
	default:
		if g.serving {
			g.serve(from, msg)
		}
	}
}

// prepare writes what Raft has ready. A leader's entries go out at once, to be
// synced by its followers while it syncs them itself.
//
// Not so while the keepers are changing. A follower could learn that it has lost
// its vote, and get an entry, both of which the leader then forgets in a crash.
// It could not stand for election, and would refuse the vote that the leader needs.
func (g *group) prepare(send func(wire.Mail)) {
	if g.node == nil {
		return
	}
	g.adopting = false
	if g.announce(); g.node == nil {
		return
	}
	if !g.node.HasReady() {
		if g.followMirrors(); g.applicable() == 0 {
			return
		}
	}
	rd := g.node.Ready()
	g.ready = &rd
	if !raft.IsEmptySnap(rd.Snapshot) {
		g.decided = nil
		if g.adopt(rd.Snapshot); g.k.err != nil {
			return
		}
	}
	if g.log.append(rd.Entries); len(rd.Entries) > 0 {
		g.saveWhole()
	}
	if hs := rd.HardState; !raft.IsEmptyHardState(hs) {
		g.mustSave = g.mustSave || g.Term != hs.GetTerm() || g.Vote != hs.GetVote()
		g.Term, g.Vote, g.Commit = hs.GetTerm(), hs.GetVote(), hs.GetCommit()
	}
	g.k.mustSync = g.k.mustSync || rd.MustSync
	if !g.leading() || g.term != g.Term {
		g.resign()
		g.term = g.Term
	}
	routine := len(rd.CommittedEntries) > 0 // only instances' commits have been decided
	for _, e := range rd.CommittedEntries {
		entry := g.decode(e)
		g.decided, routine = append(g.decided, decision{e, entry}), routine && entry.GetCommit() != nil
	}
	for _, m := range rd.Messages {
		if routine && g.onlyAnnounces(m) {
			continue
		}
		mail := wire.Mail{
			To:   keeperOn(g.peerOf(m.GetTo())),
			Body: &wire.RaftMessage{Incarnation: g.Incarnation, Era: g.Era, Body: wire.Encode(m)},
		}
		if m.GetType() == raftpb.MsgSnap {
			g.offerCopy(m.GetTo())
		}
		if m.GetType() == raftpb.MsgApp && g.serving && g.reshaped.IsZero() {
			send(mail)
		} else {
			g.k.mail = append(g.k.mail, mail)
		}
	}
	g.followMirrors()
	due := g.applicable()
	for _, d := range g.decided[:due] {
		g.apply(d.Entry, d.entry, send)
	}
	g.decided = slices.Delete(g.decided, 0, due)
	g.log.compact()
	g.cleanLog()
}

// save stores the ledger with the replica's record, if that is called for. Commits alone do
// not call for it until they take too much memory: after a crash they are applied again from the log.
func (g *group) save() {
	if g.node == nil {
		return
	}
	if g.ledger != nil {
		if bytes, torn := g.ledger.Unsaved(); !torn && !g.mustSave && bytes < g.log.room() {
			return
		}
		g.ledger.Save()
	} else if !g.mustSave {
		return
	}
	g.saved, g.mustSave = g.Applied, false
	g.k.disk.Set([]byte(replicaPrefix+g.Incarnation), wire.Encode(g.Replica))
}

// onlyAnnounces reports whether m tells a follower that has every entry no more than
// how many are committed. The next entry or heartbeat says so too, and such
// messages and their answers would be half of all.
func (g *group) onlyAnnounces(m *raftpb.Message) bool {
	return m.GetType() == raftpb.MsgApp && len(m.Entries) == 0 && m.GetIndex() == g.log.last()
}

// advance tells Raft that what prepare wrote is durable.
func (g *group) advance() {
	if g.ready == nil {
		return
	}
	g.node.Advance(*g.ready)
	g.ready = nil
	g.log.shrink()
	g.stir()
	g.watchLeader()
	g.reshape()
}

// apply takes a committed Raft entry, and the ledger's entry in it, if any.
func (g *group) apply(e *raftpb.Entry, entry *wire.Entry, send func(wire.Mail)) {
	head := g.ledger.Head()
	g.Applied = e.GetIndex()
	if e.GetType() == raftpb.EntryConfChange {
		g.applyKeeperChange(e.Data)
	} else if entry != nil {
		if reply := g.ledger.Apply(entry); g.serving {
			g.answer(entry, reply, send)
		}
	}
	g.mustSave = g.mustSave || entry.GetCommit() == nil || g.ledger.Head() != head
	if g.ledger.Head().State.Over() && g.ledger.Head().State != head.State {
		g.ended()
	}
	if g.leading() {
		g.lead(e.GetTerm())
	}
}

// decode returns the ledger's entry in a Raft entry, or nil.
func (g *group) decode(e *raftpb.Entry) *wire.Entry {
	if e.GetType() != raftpb.EntryNormal || len(e.Data) == 0 {
		return nil
	}
	entry := new(wire.Entry)
	if err := proto.Unmarshal(e.Data, entry); err != nil {
		g.k.fail(fmt.Errorf("entry %d of %s: %w", e.GetIndex(), g.ledger.Head().Name, err))
		return nil
	}
	return entry
}

func (g *group) leading() bool { return g.node.BasicStatus().RaftState == raft.StateLeader }

// active reports whether g needs ticks.
func (g *group) active() bool {
	return !g.elect.IsZero() || g.fetch != nil || g.leading() && g.leaderActive()
}

func (g *group) tick() {
	if !g.active() {
		return
	}
	g.stir()
	g.tickFetch()
	if g.leading() {
		g.tickLeader()
	} else if !g.elect.IsZero() && !g.k.now.Before(g.elect) {
		g.campaign()
	}
}
