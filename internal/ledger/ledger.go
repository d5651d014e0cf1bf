// Package ledger is the state that a topology's keepers replicate: its
// description and code, its plan, and what its instances have committed.
//
// Apply is deterministic, so every keeper that applies the same entries holds
// the same ledger. It is also the only judge of who may commit: an instance
// that the plan no longer names can change nothing, whatever it believes.
package ledger

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A Ledger keeps its head and units in memory too, and reads the rest from its
// store. It replaces these messages and never changes them, so they may be shared.
// What it applies reaches the store at Save.
type Ledger struct {
	store *writeBack
	place *plan.Placement
	units map[string]*wire.Unit

	rejects *wire.RejectTotals
	history *wire.History
	notes   *wire.Notes

	// The entry that is being applied is from protocol 1. A keeper may apply it only after an
	// upgrade, and must come to the same ledger as those that did so before.
	firstRules bool

	// By unit, once it has committed any: the offsets under which its outputs are stored.
	// Looking them up for each commit would read every recent table of the store.
	outputs map[string][]uint64
	chains  map[string]chain // by the store's key for a state that has patches

	parcels map[string][]*wire.ParcelRef // by unit: the open references, oldest first
}

func newLedger(store Store) *Ledger {
	return &Ledger{
		store: newWriteBack(store), units: map[string]*wire.Unit{}, rejects: &wire.RejectTotals{}, history: &wire.History{}, notes: &wire.Notes{},
		outputs: map[string][]uint64{}, chains: map[string]chain{}, parcels: map[string][]*wire.ParcelRef{},
	}
}

// Found writes the ledger of a new incarnation, whose only keeper is founder. Of the
// other topologies in the mesh, those that are waiting for its streams get them
// from their first record.
func Found(store Store, install *wire.Install, founder string, others ...*wire.Listing) (*Ledger, error) {
	g, err := plan.Read(install.Deploy)
	if err != nil {
		return nil, err
	}
	awaited := awaiting(g, others)
	if len(awaited) > 0 {
		if g, err = plan.Read(install.Deploy, slices.Collect(maps.Keys(awaited))...); err != nil {
			return nil, err
		}
	}
	l := newLedger(store)
	l.store.Set([]byte(indexedTag), []byte{1})
	l.putCode(install.Code)
	for _, s := range g.Stages {
		for _, name := range s.Units() {
			u := &wire.Unit{Name: name}
			if s.Kind == plan.Channel {
				u.Checkpoint = wire.Encode(&wire.Channels{Awaited: awaited[s.Op.Name]})
			}
			l.putUnit(u)
		}
	}
	d := g.Deploy
	head := &wire.Head{
		Name: d.Name, Incarnation: d.Incarnation, Life: d.Life, CreatedMs: d.CreatedMs, Revision: 1,
		Deploy: install.Deploy, LastDeploy: d.Id, State: wire.State_STATE_RUNNING, Plan: &wire.Plan{}, Published: g.Published,
		Keepers: []*wire.Keeper{{Id: 1, Peer: founder, Voter: true}}, LastKeeper: 1,
	}
	if d.Restores {
		head.State, head.Reason, head.Restoring = wire.State_STATE_STOPPED, Unrestored, true
	}
	l.putHead(g, head)
	l.Save()
	return l, nil
}

// Open reads the ledger in store.
func Open(store Store) (*Ledger, error) {
	head := new(wire.Head)
	if err := proto.Unmarshal(store.Get([]byte(headTag)), head); err != nil || head.Deploy == nil {
		return nil, errors.New("a ledger has no readable head")
	}
	g, err := plan.Read(head.Deploy, head.Published...)
	if err != nil {
		return nil, fmt.Errorf("the ledger of %s: %w", head.Name, err)
	}
	l := newLedger(store)
	l.place = plan.Place(g, head)
	if err := proto.Unmarshal(store.Get([]byte(totalsTag)), l.rejects); err != nil {
		return nil, fmt.Errorf("the ledger of %s has no readable count of its rejects", head.Name)
	}
	if errors.Join(proto.Unmarshal(store.Get([]byte(historyTag)), l.history), proto.Unmarshal(store.Get([]byte(notesTag)), l.notes)) != nil {
		return nil, fmt.Errorf("the ledger of %s has no readable history or notes", head.Name)
	}
	for _, s := range g.Stages {
		for _, name := range s.Units() {
			u := new(wire.Unit)
			if err := proto.Unmarshal(store.Get(unitKey(name)), u); err != nil || u.Name != name {
				return nil, fmt.Errorf("the ledger of %s has no readable record of %s", head.Name, name)
			}
			l.units[name] = u
		}
	}
	if err := l.readParcelRefs(); err != nil {
		return nil, err
	}
	if l.findChains(); store.Get([]byte(indexedTag)) == nil {
		err = l.indexTimers()
		l.Save()
	}
	return l, err
}

// Head returns the current head. It is another pointer after every change.
func (l *Ledger) Head() *wire.Head { return l.place.Head }

// Placement returns the current head, indexed.
func (l *Ledger) Placement() *plan.Placement { return l.place }

// Counts returns what each unit has committed.
func (l *Ledger) Counts() map[string]*wire.Counts {
	counts := make(map[string]*wire.Counts, len(l.units))
	for name, u := range l.units {
		counts[name] = u.Counts
	}
	return counts
}

// Complete reports whether every source has ended and every consumer has
// committed everything, but for those whose records nothing wants any more.
func (l *Ledger) Complete() bool {
	for _, u := range l.units {
		if u.Ended || l.viewsOpenLane(u) {
			continue
		}
		// The stage that gathers a source's peers knows which of its lanes count.
		if lane, ok := l.place.Lane(u.Name); !ok || !lane.Origin.Each() && !l.spent(lane.Origin, map[*plan.Stage]bool{}) {
			return false
		}
	}
	return true
}

// spent reports whether all that s emits leads to a query's LIMIT that has been reached.
// seen holds the stages that have been found to.
func (l *Ledger) spent(s *plan.Stage, seen map[*plan.Stage]bool) bool {
	if step := s.Step(); seen[s] || step != nil && step.Limits() && l.units[s.Unit(0)].Ended && step.Reached(l.units[s.Unit(0)].Counts.GetIn()) {
		return true
	}
	for reader := range s.Readers() {
		if reader.Kind == plan.View {
			continue
		}
		if seen[s] = l.spent(reader, seen); !seen[s] {
			break
		}
	}
	return seen[s]
}

// Apply carries out an entry, and returns the answer to the instance that
// asked for it, if one did.
func (l *Ledger) Apply(e *wire.Entry) proto.Message {
	head := l.Head()
	l.firstRules = e.Protocol < 2
	decides := e.Base == head.Revision && head.State == wire.State_STATE_RUNNING
	if e.Notes != nil {
		l.note(e.Notes)
	}
	switch change := e.Change.(type) {
	case *wire.Entry_Scrub:
		l.scrub(change.Scrub)
	case *wire.Entry_Claim:
		return l.claim(e.Peer, change.Claim)
	case *wire.Entry_Commit:
		if e.Peer != "" { // else it is empty, and only carries notes
			return l.commit(e.Peer, change.Commit)
		}
	case *wire.Entry_Parcel:
		l.takeParcel(change.Parcel)
	case *wire.Entry_GiveUp:
		l.giveUp(change.GiveUp)
	case *wire.Entry_Restore:
		return l.restore(change.Restore)
	case *wire.Entry_Install:
		l.install(change.Install)
	case *wire.Entry_Replan:
		// One that is stopped or has failed takes choices for its next start.
		if decides || e.Base == head.Revision && !head.State.Over() && len(change.Replan.Instances) == 0 {
			l.edit(func(h *wire.Head) { h.Plan = change.Replan })
		}
	case *wire.Entry_Cutover:
		if decides && head.Update != nil {
			l.cutOver()
		}
	case *wire.Entry_Publish:
		if decides && head.Update == nil && l.retrying() == 0 { // it may change the way that a retry has to go
			l.publish(change.Publish)
		}
	case *wire.Entry_End:
		unconditional := l.firstRules && change.End.State == wire.State_STATE_REMOVED && !head.State.Over()
		if unconditional || decides && (!change.End.IfDrained || l.Drained()) {
			l.end(change.End)
		}
	case *wire.Entry_Halt:
		l.halt(change.Halt)
	case *wire.Entry_Resume:
		l.resume(change.Resume)
	case *wire.Entry_TakeRejects:
		l.takeRejects(change.TakeRejects)
	}
	return nil
}

// SetKeepers records a change of the Raft group.
func (l *Ledger) SetKeepers(keepers []*wire.Keeper) {
	l.edit(func(h *wire.Head) {
		h.Keepers = keepers
		for _, k := range keepers {
			h.LastKeeper = max(h.LastKeeper, k.Id)
		}
	})
}

// Recover makes this copy the start of a new era, with one keeper. No instance
// of the old era is in its plan, and none of their ids will be used again,
// however many entries the copy has missed.
func (l *Ledger) Recover(era uint64, keeper *wire.Keeper) {
	l.edit(func(h *wire.Head) {
		h.Era, h.Keepers, h.LastKeeper = era, []*wire.Keeper{keeper}, max(h.LastKeeper, keeper.Id)
		h.Plan.Instances, h.Plan.LastInstance = nil, era
	})
}

// edit replaces the head by a changed copy, one revision on.
func (l *Ledger) edit(change func(*wire.Head)) {
	head := proto.CloneOf(l.Head())
	change(head)
	head.Revision++
	l.putHead(l.place.Graph, head)
}

func (l *Ledger) putHead(g *plan.Graph, head *wire.Head) {
	l.place = plan.Place(g, head)
	l.store.Set([]byte(headTag), wire.Encode(head))
}

func (l *Ledger) putUnit(u *wire.Unit) {
	l.units[u.Name] = u
	l.store.Set(unitKey(u.Name), wire.Encode(u))
}

func (l *Ledger) putCode(bundles map[string][]byte) {
	for hash, code := range bundles {
		l.store.Set(codeKey(hash), code)
	}
}
