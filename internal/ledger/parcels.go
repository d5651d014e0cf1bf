package ledger

// A commit may leave its outputs in a parcel, with the keepers of its partitions. The ledger then
// stores stubs in their place, and a reference to the parcel. A reference is closed in one of three ways:
//
//  1. Every consumer commits those offsets, so that the stubs are as good as the records.
//  2. The leader recalls the parcel, and an entry puts the records in place of the stubs.
//  3. A user gives the parcel up, and the stubs are delivered instead.
//
// Nobody may load a unit's outputs while it has an open reference, and a backup has none.

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func (l *Ledger) readParcelRefs() (err error) {
	from, to := Range([]byte(parcelTag))
	l.store.Scan(from, to, func(_, value []byte) bool {
		ref := new(wire.ParcelRef)
		if proto.Unmarshal(value, ref) != nil || l.units[ref.Unit] == nil {
			err = fmt.Errorf("the ledger of %s has an unreadable reference to a parcel", l.Head().Name)
		}
		l.parcels[ref.Unit] = append(l.parcels[ref.Unit], ref)
		return err == nil
	})
	return err
}

// followParcels opens references to a commit's parcel, and closes those whose outputs it has delivered.
func (l *Ledger) followParcels(c *wire.Commit) {
	for _, change := range c.Changes {
		if u := l.units[change.Unit.Name]; len(c.ParcelKeepers) > 0 && change.Outputs != nil {
			ref := &wire.ParcelRef{Instance: c.Instance, Number: c.Number, Keepers: c.ParcelKeepers, Unit: u.Name, Generation: u.Generation, End: u.Next}
			l.store.Insert(parcelKey(ref), wire.Encode(ref))
			l.parcels[u.Name] = append(l.parcels[u.Name], ref)
		}
		l.closeDelivered(change.Unit.Name)
	}
	for name := range c.Changes[0].Unit.Inputs { // each of its changes lists the same
		l.closeDelivered(name)
	}
}

func (l *Ledger) closeDelivered(unit string) {
	if len(l.parcels[unit]) > 0 {
		lane, _ := l.place.Lane(unit)
		delivered := l.delivered(lane.Origin, unit)
		l.closeParcels(unit, func(ref *wire.ParcelRef) bool { return ref.End <= delivered })
	}
}

// takeParcel closes the references to a parcel, and stores whatever outputs it has for them.
func (l *Ledger) takeParcel(p *wire.Parcel) {
	for unit := range l.parcels {
		l.closeParcels(unit, func(ref *wire.ParcelRef) bool {
			if ref.ID() == p.ID() && p.Outputs[unit] != nil {
				l.store.Set(outputsKey(unit, ref.End), wire.Encode(p.Outputs[unit]))
			}
			return ref.ID() == p.ID()
		})
	}
}

func (l *Ledger) closeParcels(unit string, closes func(*wire.ParcelRef) bool) {
	l.parcels[unit] = slices.DeleteFunc(l.parcels[unit], func(ref *wire.ParcelRef) bool {
		closed := closes(ref)
		if closed {
			l.store.Delete(parcelKey(ref))
		}
		return closed
	})
	if len(l.parcels[unit]) == 0 {
		delete(l.parcels, unit)
	}
}

func (l *Ledger) dropParcels(unit string) {
	l.closeParcels(unit, func(*wire.ParcelRef) bool { return true })
}

// Parcels returns one open reference to each parcel that has any, oldest first.
func (l *Ledger) Parcels() []*wire.ParcelRef {
	each := map[wire.ParcelID]*wire.ParcelRef{}
	for _, unit := range slices.Sorted(maps.Keys(l.parcels)) {
		for _, ref := range l.parcels[unit] {
			each[ref.ID()] = ref
		}
	}
	return slices.SortedFunc(maps.Values(each), func(a, b *wire.ParcelRef) int { return a.ID().Compare(b.ID()) })
}

// Orphaned reports whether the instance that made a parcel no longer holds its records, and so will not deliver them.
func (l *Ledger) Orphaned(ref *wire.ParcelRef) bool {
	return l.place.Instance(ref.Instance) == nil || l.units[ref.Unit].Generation != ref.Generation
}

func (l *Ledger) hasOrphans() bool {
	for _, refs := range l.parcels {
		if l.Orphaned(refs[0]) {
			return true
		}
	}
	return false
}

// AwaitsParcels reports whether some outputs of an instance's units are in parcels alone.
func (l *Ledger) AwaitsParcels(instance uint64) bool {
	in := l.place.Instance(instance)
	return in != nil && slices.ContainsFunc(l.place.Units(in), func(unit string) bool { return len(l.parcels[unit]) > 0 })
}

// Whole reports whether the ledger in a store refers to no parcel.
func Whole(store Reader) bool {
	from, to := Range([]byte(parcelTag))
	return len(keysIn(store, from, to, 1)) == 0
}

// Wanted returns the parcels that the ledger refers to, or may yet.
func (l *Ledger) Wanted() *wire.Wanted {
	head := l.Head()
	w := &wire.Wanted{Incarnation: head.Incarnation, Era: head.Era, LastInstance: head.Plan.LastInstance, From: map[uint64]uint64{}}
	for _, in := range head.Plan.Instances {
		if units := l.place.Units(in); len(units) > 0 && l.units[units[0]].Holder == in.Id {
			w.From[in.Id] = l.units[units[0]].Commits + 1
		} else if len(units) > 0 {
			w.From[in.Id] = 0
		}
	}
	for _, ref := range l.Parcels() {
		if !w.Includes(ref.ID()) {
			w.From[ref.Instance] = ref.Number
		}
	}
	return w
}

// OwedIn counts the records in some parcels that a stage has yet to get.
func (l *Ledger) OwedIn(parcels []wire.ParcelID) (n uint64) {
	for unit, refs := range l.parcels {
		lane, _ := l.place.Lane(unit)
		owed, delivered := owedBy(lane.Origin), l.delivered(lane.Origin, unit)
		for _, ref := range refs {
			if !slices.Contains(parcels, ref.ID()) {
				continue
			}
			visitOutputs(l.store.Get(outputsKey(unit, ref.End)), delivered, func(r record.Record) {
				if owed(r) {
					n++
				}
			})
		}
	}
	return n
}
