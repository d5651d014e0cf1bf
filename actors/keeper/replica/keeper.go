// Package replica keeps a daemon's ledgers: one Raft group for each topology
// that it is a keeper of, over one store, beside the catalog of all topologies.
//
// A Keeper is a step function. Step changes only memory; Flush makes all that
// has happened durable with one sync, and only then lets mail out. So any
// number of groups and commits share a sync, and nothing is promised that a
// crash could take back.
//
// No group sends heartbeats while it is idle. The directory already knows who
// is alive, and elections start from that.
package replica

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

var log = logging.Logger("wlsp2p/keeper")

// tick is how often a Keeper that has something under way wants a wire.Tick.
const tick = 50 * time.Millisecond

// Limits tune how much a Keeper holds and sends at once.
type Limits struct {
	Page       int // bytes of state in one message
	LogEntries int // a log is compacted to half of this or of LogBytes
	LogBytes   int
	// Memory is what all groups together may take for their logs. As much again
	// may go to what their ledgers have applied and not yet saved.
	Memory int
	// Parcels is the bytes on the disk past which no more of those are taken.
	Parcels int

	Solid, Flash Pace
	Compress     bool // the log on the disk
}

// DefaultLimits suit real ledgers.
var DefaultLimits = Limits{Page: 1 << 20, LogEntries: 1024, LogBytes: 8 << 20, Memory: 256 << 20, Parcels: 512 << 20, Solid: solidPace, Flash: flashPace, Compress: true}

// A Keeper is not safe for concurrent use.
type Keeper struct {
	self    string
	disk    Disk
	limits  Limits
	rand    *rand.Rand
	now     time.Time
	ticked  time.Time
	vouched time.Time
	peers   wire.Peers

	groups  map[string]*group        // by incarnation
	dropped map[string]*wire.Replica // tombstones, by incarnation
	catalog catalog
	offers  map[string]*offer // by name: deploys whose code is being fetched

	shelves map[string]shelf // by incarnation
	shelved int              // bytes on all of them
	swept   time.Time
	sweeps  int // since a parcel last came or went

	pacer     pacer
	stirred   []*group // those that may have something for Flush
	mail      []wire.Mail
	mustSync  bool
	mustPurge bool
	err       error
}

// Open resumes the groups on disk.
func Open(self string, disk Disk, limits Limits, rnd *rand.Rand) (*Keeper, error) {
	k := &Keeper{
		self: self, disk: disk, limits: limits, rand: rnd,
		groups: map[string]*group{}, dropped: map[string]*wire.Replica{}, offers: map[string]*offer{}, shelves: map[string]shelf{},
	}
	k.tell(ledger.Opened{})
	if err := k.load(); err != nil {
		return nil, err
	}
	return k, disk.Commit(true)
}

// Step takes one message.
func (k *Keeper) Step(now time.Time, from wire.Address, msg any) {
	k.now = now
	if from.Peer != k.self && k.peers.Find(from.Peer).GetRole() < wire.Role_ROLE_HOST {
		k.serveGuest(from, msg)
		return
	}
	switch m := msg.(type) {
	case wire.Tick:
		if passed := now.Sub(k.ticked); passed >= tick/2 || passed < 0 { // the pacer asks for more of them
			k.ticked = now
			k.syncCatalog()
			k.vouch()
			k.sweepShelves()
			k.eachGroup((*group).tick)
		}
	case wire.Peers:
		k.setPeers(m)

	case *wire.Listing:
		k.list(m)
	case *wire.Catalog:
		k.mergeCatalog(from.Peer, m)
	case ledger.ReadCatalog:
		k.send(from, ledger.Catalog{Listings: maps.Clone(k.catalog.listings), Shelved: slices.Collect(maps.Keys(k.shelves)), Synced: len(k.catalog.unsynced) == 0})

	case ledger.Offer:
		k.consider(m)
	case *wire.Code:
		k.takeCode(from.Peer, m)

	case *wire.Parcel:
		k.keepParcel(from, m)
	case *wire.Retrieve:
		k.returnParcel(from, m)
	case *wire.Wanted:
		k.takeWanted(m)

	case *wire.RaftMessage:
		k.receive(from.Peer, m)
	case *wire.Vouch:
		k.takeVouch(from.Peer, m)
	case *wire.Salvage:
		k.salvage(from, m)
	case interface{ GetIncarnation() string }:
		k.stepGroup(m.GetIncarnation(), from, msg)
	case ledger.Proposal:
		k.stepGroup(m.Incarnation, from, msg)
	case ledger.Roster:
		k.stepGroup(m.Incarnation, from, msg)
	}
}

func (k *Keeper) stepGroup(incarnation string, from wire.Address, msg any) {
	if g := k.groups[incarnation]; g != nil {
		g.stir()
		g.step(from, msg)
	}
}

func (k *Keeper) setPeers(peers wire.Peers) {
	old := k.peers
	k.peers = peers
	for _, p := range peers {
		if was := old.Find(p.Id); p.Id != k.self && (was.GetAlive() != p.Alive || was.GetStartedMs() != p.StartedMs) {
			k.catalog.peerChanged(p)
			k.eachGroup(func(g *group) { g.peerChanged(p.Id, was != nil && was.StartedMs != p.StartedMs) })
		} else if was.GetDistant() != p.Distant {
			k.catalog.peerChanged(p)
		} else if was.GetGossipLinks() != p.GossipLinks && len(k.catalog.listings) > 0 {
			k.sendCatalog(p.Id)
		}
	}
	if slices.ContainsFunc(peers, func(p *wire.Peer) bool { return p.DiskFull != old.Find(p.Id).GetDiskFull() }) {
		k.eachGroup((*group).stayAwake)
	}
	if len(peers) < len(old) || slices.ContainsFunc(peers, func(p *wire.Peer) bool {
		was := old.Find(p.Id)
		return p.Alive != was.GetAlive() || p.Leaving != was.GetLeaving()
	}) {
		k.eachGroup((*group).lookForParcels)
	}
	for id := range k.catalog.unsynced {
		if peers.Find(id) == nil {
			delete(k.catalog.unsynced, id)
		}
	}
	k.syncCatalog()
	k.eachGroup((*group).watchLeader)
}

// Flush does what the steps since the last one call for, and sends their mail.
// After an error the disk is not to be trusted, and the Keeper is done.
func (k *Keeper) Flush(send func(wire.Mail)) error {
	for again := true; again; again = len(k.stirred) > 0 || k.pacer.now {
		k.release()
		groups := k.stirred
		k.stirred = nil
		for _, g := range groups {
			g.stirred = false
			g.prepare(send)
			g.save()
		}
		if k.err == nil {
			k.err = k.disk.Commit(k.mustSync)
		}
		if k.err != nil {
			return k.err
		}
		for _, m := range k.mail {
			send(m)
		}
		k.mail, k.mustSync = nil, false
		for _, g := range groups {
			g.advance()
		}
	}
	return k.purge()
}

// Wake returns how soon a wire.Tick is wanted, or false if not at all.
func (k *Keeper) Wake() (time.Duration, bool) {
	if due := k.pacer.due(); !due.IsZero() {
		return min(max(due.Sub(k.now), time.Millisecond), tick), true
	}
	if len(k.catalog.unsynced) > 0 {
		return tick, true
	}
	mirrored := false
	for _, g := range k.groups {
		if mirrored = mirrored || len(g.mirrors) > 0; g.active() {
			return tick, true
		}
	}
	if len(k.shelves) > 0 {
		return min(max(k.sweepEvery()-k.now.Sub(k.swept), tick), vouchEvery), true
	}
	return min(max(vouchEvery-k.now.Sub(k.vouched), tick), vouchEvery), mirrored
}

// eachGroup visits the groups in a fixed order, so that a simulation repeats.
func (k *Keeper) eachGroup(visit func(*group)) {
	for _, incarnation := range slices.Sorted(maps.Keys(k.groups)) {
		visit(k.groups[incarnation])
	}
}

func (k *Keeper) send(to wire.Address, body any) {
	k.mail = append(k.mail, wire.Mail{To: to, Body: body})
}

// tell sends to the daemon's own peer actor.
func (k *Keeper) tell(body any) { k.send(wire.Address{Peer: k.self, Actor: wire.PeerActor}, body) }

func keeperOn(peer string) wire.Address { return wire.Address{Peer: peer, Actor: wire.KeeperActor} }

// fail records damage. Flush reports it, and writes nothing more.
func (k *Keeper) fail(err error) {
	if k.err == nil && err != nil {
		k.err = fmt.Errorf("%w: %w", ledger.ErrDamaged, err)
	}
}
