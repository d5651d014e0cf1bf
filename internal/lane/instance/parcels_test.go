package instance

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// spread returns an instance on a of a stage with four hosts, which has made its first commit.
func spread(t *testing.T, eager bool) *rig {
	top, limits := plantest.Topology("in:file k:keyed<in out:sink<k"), DefaultLimits
	top.Operators[1].Partitions, limits.ParcelRate, limits.CommitEvery = 4, 0.1, 0
	r := newRig(t, top, "in@a k/0@a k/1@d k/2@c k/3@b out@a", 2, limits)
	r.takeOver(eager)
	r.work(0)
	r.send(&wire.Committed{Number: one[*wire.Commit](r).Number})
	return r
}

// work has the instance emit one record.
func (r *rig) work(offset uint64) {
	key := 0
	for record.Partition(strconv.Itoa(key), 4) != 0 {
		key++
	}
	r.offer(offset, key)
	r.echo()
}

func (r *rig) answerFrom(peer string, m *wire.ParcelKept) {
	r.last = r.Step(r.time, wire.Address{Peer: peer}, m)
}

func TestStubsAreCommittedOnceThreeKeepersHaveTheParcel(t *testing.T) {
	r := spread(t, false)
	r.work(1)
	if parcels := all[*wire.Parcel](r); len(parcels) != 3 || len(parcels[0].Outputs["k/0"].Sizes) != 1 {
		t.Fatalf("it sends the parcels %v", parcels)
	}
	for _, peer := range []string{"a", "b", "b", "d"} {
		r.answerFrom(peer, &wire.ParcelKept{Number: 2})
		none[*wire.Commit](r)
	}
	r.answerFrom("c", &wire.ParcelKept{Number: 2})
	c := one[*wire.Commit](r)
	if none[lane.Batch](r); !slices.Equal(c.ParcelKeepers, []string{"a", "b", "c"}) || string(c.Changes[0].Outputs.Data) != "null" {
		t.Errorf("it commits %v", c)
	}
	if r.send(&wire.Committed{Number: 2}); string(one[lane.Batch](r).Records[0].Data) == "null" {
		t.Error("it sends a stub")
	}
}

func TestACommitGoesWholeWhenItsParcelIsNotKept(t *testing.T) {
	for name, fail := range map[string]func(*rig){
		"refused": func(r *rig) { r.answerFrom("b", &wire.ParcelKept{Number: 2, Refused: true}) },
		"silent":  func(r *rig) { r.time = r.time.Add(parcelPatience); r.send(wire.Tick{}) },
	} {
		t.Run(name, func(t *testing.T) {
			r := spread(t, false)
			r.work(1)
			fail(r)
			if c := one[*wire.Commit](r); c.ParcelKeepers != nil || string(c.Changes[0].Outputs.Data) == "null" {
				t.Errorf("it commits %v", c)
			}
			for _, peer := range []string{"a", "b", "c"} { // too late
				r.answerFrom(peer, &wire.ParcelKept{Number: 2})
				none[*wire.Commit](r)
			}
			r.send(&wire.Committed{Number: 2})
			r.work(2)
			r.send(&wire.Committed{Number: one[*wire.Commit](r).Number})
			r.time = r.time.Add(parcelPatience + time.Millisecond)
			if r.work(3); len(all[*wire.Parcel](r)) != 3 {
				t.Error("it does not try parcels again")
			}
		})
	}
}

func TestAnAtLeastOnceLaneMakesNoParcel(t *testing.T) {
	r := spread(t, true)
	r.work(1)
	one[*wire.Commit](r)
}
