package ledger

// A commit may leave its outputs in a parcel, with the keepers of its partitions. The ledger then
// stores stubs in their place, and a reference to the parcel. A reference is closed in one of three ways:
//
//  1. Every consumer commits those offsets, and skips them if they come again. So the stubs are as good as the records.
//  2. The leader retrieves the parcel, and an entry puts the records in place of the stubs.
//  3. A user gives the parcel up, and the stubs are delivered instead.
//
// Nobody may load a unit's outputs while it has an open reference, and a backup has none.

import (
	"fmt"
	"maps"
	"math"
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
			l.store.Insert(refKey(ref), wire.Encode(ref))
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

// takeParcel puts a parcel's records in place of the stubs that are still needed.
func (l *Ledger) takeParcel(p *wire.Parcel) {
	for unit, outputs := range p.Outputs {
		l.closeParcels(unit, func(ref *wire.ParcelRef) bool {
			if ref.ID() == p.ID() {
				l.store.Set(outputsKey(unit, ref.End), wire.Encode(outputs))
			}
			return ref.ID() == p.ID()
		})
	}
}

func (l *Ledger) giveUp(m *wire.GiveUp) {
	var lost []wire.ParcelID
	for _, p := range m.Parcels {
		lost = append(lost, p.ID())
	}
	if records := l.OwedIn(lost); records > 0 {
		l.edit(func(h *wire.Head) { h.GivenUp += records })
	}
	for unit := range l.parcels {
		l.closeParcels(unit, func(ref *wire.ParcelRef) bool { return slices.Contains(lost, ref.ID()) })
	}
}

func (l *Ledger) closeParcels(unit string, closes func(*wire.ParcelRef) bool) {
	l.parcels[unit] = slices.DeleteFunc(l.parcels[unit], func(ref *wire.ParcelRef) bool {
		closed := closes(ref)
		if closed {
			l.store.Delete(refKey(ref))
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

// HasParcels reports whether any reference is open.
func (l *Ledger) HasParcels() bool { return len(l.parcels) > 0 }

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

// Wants are the parcels that a ledger refers to at one moment, or may yet. The zero value is all of them.
type Wants struct {
	lastInstance uint64
	from         map[uint64]uint64
}

// From returns the number of the first parcel that is wanted of an instance.
func (w Wants) From(instance uint64) uint64 {
	if from, listed := w.from[instance]; listed || instance > w.lastInstance {
		return from
	}
	return math.MaxUint64
}

// Wants returns those of the present.
func (l *Ledger) Wants() Wants {
	w := Wants{l.Head().Plan.LastInstance, map[uint64]uint64{}}
	for _, in := range l.Head().Plan.Instances {
		w.from[in.Id] = 0
		if units := l.place.Units(in); len(units) > 0 && l.units[units[0]].Holder == in.Id {
			w.from[in.Id] = l.units[units[0]].Commits + 1
		}
	}
	for _, refs := range l.parcels {
		for _, ref := range refs {
			w.from[ref.Instance] = min(w.From(ref.Instance), ref.Number)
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
