package ledger

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// An update must not let two versions share a record. The consumers of a lane
// are rarely at the same offset, so it goes in two steps:
//
//  1. install fences every instance, and cuts each lane at the highest position
//     that a consumer has committed.
//  2. The old version runs on, up to the cuts only. The commit that brings the
//     last consumer there puts the new version in force.
//
// When the lanes are level already, both happen in one entry. When the old
// version cannot go on, each consumer resumes on the new one where it stopped.

// Expects reports whether d is an update that would be taken or refused now.
// Any other is a repeat, or lost a race.
func (l *Ledger) Expects(d *wire.Deploy) bool {
	head := l.Head()
	return head.Is(d) && d.Base == head.LastDeploy && !head.State.Over() && !head.Restoring
}

func (l *Ledger) install(install *wire.Install) {
	stuck := l.Head().State == wire.State_STATE_FAILED
	next, err := plan.Read(install.Deploy, l.stillPublished(stuck)...)
	if err != nil || !l.Expects(next.Deploy) {
		return
	}
	if refusal := l.orphans(next, stuck); refusal != "" {
		l.edit(func(h *wire.Head) { h.LastDeploy, h.Refusal = next.Deploy.Id, refusal })
		return
	}
	l.putCode(install.Code)
	l.fence()
	update := &wire.Update{Deploy: install.Deploy, Cuts: map[string]uint64{}, Published: next.Published}
	for _, s := range l.place.Stages {
		if !s.Origin() || stores(s) && (!carries(s, next) || leavesServer(s, next)) || widens(s, next) {
			continue // what the ledger holds for a lane that next cannot use must all be delivered
		}
		for _, lane := range s.Units() {
			update.Cuts[lane] = greatest(l.positions(s, lane)).GetOffset()
		}
	}
	l.edit(func(h *wire.Head) {
		h.LastDeploy, h.Refusal, h.Update = next.Deploy.Id, "", update
		h.Plan.Instances, h.Halt = nil, nil
		if update.Starts = h.State == wire.State_STATE_STOPPED; update.Starts {
			h.State, h.Reason, h.Failure = wire.State_STATE_RUNNING, "", nil
		}
	})
	if stuck || l.level() || l.loadsTable() {
		l.cutOver()
	}
}

// fence raises the generation of every unit but those that are spared, and brings
// every position to its lane's epoch.
func (l *Ledger) fence(spared ...string) {
	for name, u := range l.units {
		if !slices.Contains(spared, name) {
			l.units[name] = raised(u)
		}
	}
	for _, s := range l.place.Stages {
		for _, name := range s.Units() {
			u := l.units[name] // a fresh copy, which nothing shares yet, or a source's
			for _, lane := range inputs(s) {
				if origin := l.units[lane]; u.Inputs[lane].GetEpoch() < origin.Epoch && !u.Inputs[lane].GetEnded() {
					setInput(u, lane, &wire.Position{Epoch: origin.Epoch, Offset: origin.Floor})
				}
			}
			l.putUnit(u)
		}
	}
}

// level reports whether every consumer has reached the cuts, and every sink has published what it has.
func (l *Ledger) level() bool {
	for _, s := range l.place.Stages {
		if l.unpublished(s) > 0 {
			return false
		}
		if !s.Origin() {
			continue
		}
		for _, lane := range s.Units() {
			cut, ok := l.Head().Update.Cuts[lane]
			if !ok {
				cut = l.units[lane].Next
			}
			if least(l.positions(s, lane)).GetOffset() < cut {
				return false
			}
		}
	}
	return true
}

// cutOver puts the waiting version in force, or drops it if that would now
// orphan something.
func (l *Ledger) cutOver() {
	update := l.Head().Update
	next, err := plan.Read(update.Deploy, update.Published...)
	if err != nil {
		return // install has read it
	}
	l.fence()
	if refusal := l.orphans(next, true); refusal != "" {
		l.edit(func(h *wire.Head) {
			if h.Update, h.Refusal, h.Plan.Instances = nil, refusal, nil; update.Starts && h.Halt == nil {
				h.State = wire.State_STATE_STOPPED
			}
		})
		return
	}
	head := proto.CloneOf(l.Head())
	head.Revision++
	head.Deploy, head.Update, head.State, head.Reason, head.Failure = update.Deploy, nil, wire.State_STATE_RUNNING, "", nil
	head.Plan.Instances, head.Published, head.Births = nil, next.Published, l.births(next, head.Revision)
	head.Discarded = l.reset(next)
	l.retire(next)

	var units []*wire.Unit
	for _, s := range next.Stages {
		for _, name := range s.Units() {
			units = append(units, l.successor(s, name, next))
		}
	}
	for _, s := range l.place.Stages {
		if !carries(s, next) {
			for _, name := range s.Units() {
				l.dropUnit(name)
				delete(head.Plan.Pins, name)
			}
			delete(head.Plan.Choices, s.Name)
			delete(head.Plan.Retired, s.Name)
		}
		if !carries(s, next) || l.reopens(s, next) {
			delete(head.Plan.Pins, s.Name)
		}
	}
	for _, u := range units {
		l.putUnit(u)
	}
	l.dropUnusedCode(next)
	l.putHead(next, head)
}

// successor returns the unit that a partition of s, a stage of next, starts with.
func (l *Ledger) successor(s *plan.Stage, name string, next *plan.Graph) *wire.Unit {
	u := &wire.Unit{Name: name}
	var read []string // the lanes that it has a position in, if only the start
	if old := l.place.Stage(s.Name); old != nil && carries(old, next) {
		u, read = proto.CloneOf(l.units[name]), inputs(old)
		if l.reopens(old, next) || resets(old, next) {
			u.Checkpoint = nil
		}
	}
	had := u.Inputs
	u.Inputs = nil
	for _, feed := range s.Feeds {
		origin := l.place.Stage(feed.Origin.Name)
		if origin == nil || !carries(origin, next) {
			continue // a new lane, to be read from its start
		}
		for _, lane := range origin.Units() {
			at := had[lane]
			if !slices.Contains(read, lane) {
				at = l.joinAt(origin, lane, s, next)
			}
			setInput(u, lane, at)
		}
	}
	return u
}

func (l *Ledger) dropUnit(name string) {
	delete(l.units, name)
	l.store.Delete(unitKey(name))
	l.dropKeys(name + "\x00")
	l.store.DeleteRange(Range(unitPrefix(outputsTag, name)))
	l.store.DeleteRange(Range(unitPrefix(countedTag, name)))
	delete(l.outputs, name)
	l.dropParcels(name)
	if _, retried := l.rejects.RetriedTo[name]; retried {
		totals := proto.CloneOf(l.rejects)
		delete(totals.RetriedTo, name)
		l.putTotals(totals)
	}
}
