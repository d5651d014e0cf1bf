package replica

// The side of a group's keeper: it keeps the parcels that instances send it until their ledger no longer wants them.

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A shelf has the stored size of each parcel that a daemon keeps for one topology.
type shelf map[wire.ParcelID]int

func shelfPrefix(incarnation string) []byte { return []byte(parcelPrefix + incarnation + "/") }

func parcelKey(incarnation string, id wire.ParcelID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(shelfPrefix(incarnation), id.Instance), id.Number)
}

func (k *Keeper) loadShelves() {
	from, to := ledger.Range([]byte(parcelPrefix))
	k.disk.Scan(from, to, func(key, value []byte) bool {
		incarnation, id, _ := bytes.Cut(key[len(from):], []byte("/"))
		if len(id) != 16 {
			k.fail(fmt.Errorf("key %q names no parcel", key))
			return false
		}
		k.shelve(string(incarnation), wire.ParcelID{Instance: binary.BigEndian.Uint64(id), Number: binary.BigEndian.Uint64(id[8:])}, len(value))
		return true
	})
}

func (k *Keeper) shelve(incarnation string, id wire.ParcelID, size int) {
	if k.shelves[incarnation] == nil {
		k.shelves[incarnation] = shelf{}
	}
	k.shelved += size - k.shelves[incarnation][id]
	k.shelves[incarnation][id] = size
}

// keepParcel stores a parcel. Flush syncs it before the answer leaves.
func (k *Keeper) keepParcel(from wire.Address, p *wire.Parcel) {
	refused := k.catalog.live(p.Incarnation) == nil || k.full(k.self) || k.peers.Find(k.self).GetLeaving() || k.shelved >= k.limits.Parcels
	if !refused {
		stored := k.deflate(wire.Encode(p))
		k.disk.Set(parcelKey(p.Incarnation, p.ID()), stored)
		k.shelve(p.Incarnation, p.ID(), len(stored))
		k.mustSync, k.sweeps = true, 0
	}
	k.send(from, &wire.ParcelKept{Number: p.Number, Refused: refused})
}

func (k *Keeper) returnParcel(to wire.Address, m *wire.Retrieve) {
	p := &wire.Parcel{Instance: m.Instance, Number: m.Number}
	if stored := k.disk.Get(parcelKey(m.Incarnation, p.ID())); stored != nil {
		k.fail(decode(stored, p))
	}
	k.send(to, &wire.Retrieved{Incarnation: m.Incarnation, Parcel: p})
}

// sweepEvery grows while nothing changes, as when a sink is down.
func (k *Keeper) sweepEvery() time.Duration { return askAgain << min(k.sweeps/4, 3) }

// sweepShelves asks each ledger what it still wants, and clears the shelves of those that are gone.
func (k *Keeper) sweepShelves() {
	if k.now.Sub(k.swept).Abs() < k.sweepEvery() {
		return
	}
	k.swept, k.sweeps = k.now, k.sweeps+1
	for _, incarnation := range slices.Sorted(maps.Keys(k.shelves)) {
		l := k.catalog.live(incarnation)
		if l == nil {
			k.discardParcels(incarnation, func(wire.ParcelID) bool { return true })
			k.disk.Reclaim(ledger.Range(shelfPrefix(incarnation)))
			continue
		}
		instances := map[uint64]bool{}
		for id := range k.shelves[incarnation] {
			instances[id.Instance] = true
		}
		k.send(keeperOn(l.Supervisor), &wire.ReadWanted{Incarnation: incarnation, Instances: slices.Sorted(maps.Keys(instances))})
	}
}

// takeWanted heeds any leader of the present era. What one that is deposed no longer wants, its successor does not either.
func (k *Keeper) takeWanted(w *wire.Wanted) {
	if l := k.catalog.live(w.Incarnation); l != nil && l.Era == w.Era {
		k.discardParcels(w.Incarnation, func(id wire.ParcelID) bool { return id.Number < w.From[id.Instance] })
	}
}

func (k *Keeper) discardParcels(incarnation string, unwanted func(wire.ParcelID) bool) {
	s := k.shelves[incarnation]
	for _, id := range slices.SortedFunc(maps.Keys(s), wire.ParcelID.Compare) {
		if unwanted(id) {
			k.disk.Delete(parcelKey(incarnation, id))
			k.shelved, k.sweeps = k.shelved-s[id], 0
			delete(s, id)
		}
	}
	if len(s) == 0 {
		delete(k.shelves, incarnation)
	}
}
