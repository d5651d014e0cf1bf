package ledger

import (
	"encoding/binary"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// acting returns the instance with that id if it is active on peer and has
// units, or nil. An id that has left the plan never returns to it.
func (l *Ledger) acting(id uint64, peer string) *wire.Instance {
	if in := l.place.Named(id, peer); in != nil && !in.Standby && len(in.Partitions) > 0 {
		return in
	}
	return nil
}

// claim gives an instance's units a new generation. A repeat changes nothing.
func (l *Ledger) claim(peer string, c *wire.Claim) proto.Message {
	in := l.acting(c.Instance, peer)
	if in == nil {
		return &wire.Fenced{}
	}
	stage := l.place.Stage(in.Stage)
	// Lanes are brought level for an update by their committed offsets, so
	// nothing runs ahead of the ledger meanwhile.
	eager := l.place.Topology.Guarantee == topology.AtLeastOnce && stores(stage) && l.Head().Update == nil
	for _, name := range l.place.Units(in) {
		if l.units[name].Holder != in.Id {
			u := raised(l.units[name])
			u.Holder, u.Eager = in.Id, eager
			l.putUnit(u)
		}
	}
	return l.grant(in)
}

func (l *Ledger) grant(in *wire.Instance) *wire.Grant {
	grant := &wire.Grant{}
	for _, name := range l.place.Units(in) {
		grant.Units = append(grant.Units, l.units[name])
	}
	return grant
}

// awaits looks at the tentative batches that a commit has taken. They are early if their origin has
// yet to commit them, and lost if it may never do so, or may have put other records in their place.
func (l *Ledger) awaits(c *wire.Commit) (lost, early bool) {
	for lane, generation := range c.After {
		origin := l.units[lane]
		ahead := slices.ContainsFunc(c.Changes, func(change *wire.Change) bool {
			return change.Unit.Inputs[lane].GetOffset() > origin.GetNext()
		})
		lost = lost || origin.GetGeneration() != generation || ahead && l.place.Instance(origin.GetHolder()) == nil
		early = early || ahead
	}
	return lost, early
}

// undo takes an instance's next commit for an empty one, and has it start again. The new
// generation undoes those in turn that have taken its own tentative batches.
func (l *Ledger) undo(in *wire.Instance) *wire.Grant {
	for _, name := range l.place.Units(in) {
		u := proto.CloneOf(l.units[name])
		u.Generation, u.Commits = u.Generation+1, u.Commits+1
		l.putUnit(u)
	}
	return l.grant(in)
}

// stores reports whether the ledger holds the lanes of a stage.
func stores(s *plan.Stage) bool { return s.Origin() && !s.Rereadable() }

// raised returns u in its next generation, held by nobody. If the last holder
// may have sent outputs that it never committed, their offsets will be used
// again, so the lane begins a new epoch.
func raised(u *wire.Unit) *wire.Unit {
	u = proto.CloneOf(u)
	if u.Eager && !u.Ended {
		u.Epoch++
	}
	u.Generation++
	u.Holder, u.Commits, u.Eager = 0, 0, false
	return u
}

// commit applies a commit whole, if it is the next of the units' generation.
func (l *Ledger) commit(peer string, c *wire.Commit) proto.Message {
	in := l.acting(c.Instance, peer)
	if in == nil {
		return &wire.Fenced{}
	}
	names := l.place.Units(in)
	first := l.units[names[0]]
	if first.Holder != in.Id || len(c.Changes) != len(names) {
		return &wire.Fenced{}
	}
	current := true
	for i, change := range c.Changes {
		if change.Unit.GetName() != names[i] {
			return &wire.Fenced{}
		}
		current = current && change.Unit.Generation == l.units[names[i]].Generation
	}
	switch {
	case !current && c.Number <= first.Commits: // a repeat from before it was undone
		return l.grant(in)
	case !current:
		return &wire.Fenced{}
	case c.Number > first.Commits+1:
		return nil
	case c.Number == first.Commits+1:
		if lost, early := l.awaits(c); lost {
			return l.undo(in)
		} else if early {
			return &wire.Deferred{Number: c.Number}
		}
		for _, change := range c.Changes {
			l.change(change)
		}
		l.followParcels(c)
		if len(c.Rejects) > 0 {
			l.keepRejects(c.Rejects)
		}
		if l.Head().Update != nil && l.level() {
			l.cutOver()
		}
	}
	return &wire.Committed{Number: c.Number}
}

func (l *Ledger) change(c *wire.Change) {
	old, set := l.units[c.Unit.Name], c.Unit
	u := &wire.Unit{
		Name: old.Name, Generation: old.Generation, Holder: old.Holder, Commits: old.Commits + 1,
		Epoch: old.Epoch, Eager: old.Eager, Inputs: map[string]*wire.Position{},
		Floor: set.Floor, Next: set.Next, Ended: set.Ended, Checkpoint: set.Checkpoint, Counts: set.Counts, Clocks: set.Clocks,
	}
	maps.Copy(u.Inputs, old.Inputs)
	maps.Copy(u.Inputs, set.Inputs)
	l.putUnit(u)

	for _, k := range c.Keys {
		l.putKey(u.Name, k)
	}
	if c.Outputs != nil || u.Floor > old.Floor && old.Floor < old.Next {
		l.changeOutputs(old, u, c.Outputs)
	}
}

// changeOutputs stores a commit's outputs, if any, and deletes those below its floor.
func (l *Ledger) changeOutputs(old, u *wire.Unit, outputs *wire.Records) {
	ends, known := l.outputs[u.Name]
	if !known {
		_, to := Range(unitPrefix(outputsTag, u.Name))
		for _, key := range keysIn(l.store, outputsKey(u.Name, old.Floor+1), to, 0) {
			ends = append(ends, binary.BigEndian.Uint64(key[len(key)-8:]))
		}
	}
	if outputs != nil {
		l.store.Insert(outputsKey(u.Name, u.Next), wire.Encode(outputs))
		ends = append(ends, u.Next)
	}
	// One by one: a range deletion in every commit would slow all later reads.
	for ; len(ends) > 0 && ends[0] <= u.Floor; ends = ends[1:] {
		l.store.Delete(outputsKey(u.Name, ends[0]))
	}
	l.outputs[u.Name] = ends
}

// Touched adds to keys, by unit, those that an entry may have changed in units.
func Touched(e *wire.Entry, units []*wire.Unit, keys map[string]string) {
	for _, change := range e.GetCommit().GetChanges() {
		name := change.Unit.GetName()
		if slices.ContainsFunc(units, func(u *wire.Unit) bool { return u.Name == name }) {
			for _, k := range change.Keys {
				keys[k.Key] = name
			}
		}
	}
}
