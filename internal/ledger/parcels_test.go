package ledger

import (
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// ship commits one more record in each of an instance's lanes as a stub, and returns their parcel.
func (b *book) ship(in *wire.Instance) *wire.Parcel {
	e := b.next(in, emit)
	c := e.GetCommit()
	p := &wire.Parcel{Instance: in.Id, Number: c.Number, Outputs: map[string]*wire.Records{}}
	c.ParcelKeepers = []string{"a", "b", "c"}
	for _, change := range c.Changes {
		p.Outputs[change.Unit.Name], change.Outputs = change.Outputs, change.Outputs.Stubs()
	}
	b.Apply(e)
	return p
}

func (b *book) takeIn(p *wire.Parcel) { b.Apply(&wire.Entry{Change: &wire.Entry_Parcel{Parcel: p}}) }

// outputsOf returns the data of what an instance loads, or "wait".
func (b *book) outputsOf(in *wire.Instance) (data string) {
	page, err := b.Load(in.Peer, &wire.Load{Instance: in.Id, Part: wire.Load_PART_OUTPUTS, Holding: true}, 1000)
	if err != nil {
		b.Fatal(err)
	} else if page == nil {
		return "wait"
	}
	for _, change := range page.Outputs {
		data += string(change.Outputs.Data) + " "
	}
	return data
}

func TestAnHeirLoadsOutputsOnlyOnceThoseThatAreNeededAreRetrieved(t *testing.T) {
	b := newBook(t, plantest.Topology(keyedChain))
	first := b.start("k/0@a out@a")
	delivered, needed, lost := b.ship(first[0]), b.ship(first[0]), b.ship(first[0])
	b.reach(first[1], "k/0", 1)
	if b.Owed() != 2 || b.OwedIn([]wire.ParcelID{delivered.ID(), lost.ID()}) != 1 || b.Orphaned(b.Parcels()[0]) {
		t.Errorf("%d records are owed, and it refers to %v", b.Owed(), b.Parcels())
	}

	heir := b.start("k/0@b")[0]
	var err error
	if b.Ledger, err = b.reopen(); err != nil || Whole(b.table) || len(b.Parcels()) != 2 || !b.Orphaned(b.Parcels()[0]) {
		t.Fatalf("after a restart it refers to %v: %v", b.Parcels(), err)
	}
	b.takeIn(delivered) // too late to matter
	b.takeIn(needed)
	if got := b.outputsOf(heir); got != "wait" {
		t.Errorf("with a parcel missing, the heir loads %q", got)
	}
	for range 2 {
		b.Apply(&wire.Entry{Change: &wire.Entry_GiveUp{GiveUp: &wire.GiveUp{Parcels: []*wire.Parcel{needed, lost}}}})
	}
	if n := b.Head().GivenUp; n != 1 {
		t.Errorf("it counts %d records as given up", n)
	}
	if got := b.outputsOf(heir); got != "null 1 null " || b.count(parcelTag) > 0 {
		t.Errorf("the heir loads %q, and %d references are left", got, b.count(parcelTag))
	}
}

func TestAParcelIsWantedFromBeforeItsCommitUntilItsDelivery(t *testing.T) {
	b := newBook(t, plantest.Topology(keyedChain))
	in := b.start("k/0@a out@a")
	wanted := func(instance, number uint64) bool { return number >= b.Wants().From(instance) }
	k := in[0].Id
	b.ship(in[0])
	b.ship(in[0])
	b.reach(in[1], "k/0", 1)
	if wanted(k, 1) || !wanted(k, 2) || !wanted(k, 3) || !wanted(k+10, 1) {
		t.Errorf("it wants %v", b.Wants())
	}
	if b.start("out@a"); !wanted(k, 2) {
		t.Errorf("once its instance is gone, it wants %v", b.Wants())
	}
	if b.endAs(wire.State_STATE_REMOVED); wanted(k, 2) || b.count(parcelTag) > 0 {
		t.Errorf("once it is removed, it wants %v", b.Wants())
	}
}
