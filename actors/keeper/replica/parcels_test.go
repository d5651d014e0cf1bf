package replica

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// ship leaves the source's nth record with some keepers, and commits its stub.
func (c *cluster) ship(n uint64, keepers ...string) {
	outputs := wire.Pack([]record.Record{{Offset: n - 1, Data: []byte(`"kept"`)}})
	for _, id := range keepers {
		c.send(id, &wire.Parcel{Incarnation: "x", Instance: 1, Number: n, Outputs: map[string]*wire.Records{"in/0": outputs}})
	}
	change := &wire.Change{Unit: &wire.Unit{Name: "in/0", Generation: 1, Next: n}, Outputs: outputs.Stubs()}
	c.send("a", &wire.Commit{Incarnation: "x", Instance: 1, Number: n, Changes: []*wire.Change{change}, ParcelKeepers: keepers})
}

// ask sends a keeper a message from an actor on a, and leaves only the answers in c.other.
func (c *cluster) ask(to string, body any) {
	c.other = nil
	c.keepers[to].Step(c.now, wire.Address{Peer: "a"}, body)
	c.send(to, nil) // which flushes
}

func (c *cluster) wantParcels(referred, onB int) {
	c.Helper()
	if refs, shelf := c.leader().ledger.Parcels(), c.keepers["b"].shelves["x"]; len(refs) != referred || len(shelf) != onB {
		c.Fatalf("the ledger refers to %v and b keeps %v, want %d and %d", refs, shelf, referred, onB)
	}
}

func TestAParcelIsRetrievedWhenAKeeperGoesAndKeptUntilEveryVoterHasIt(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	c.found(ids...)
	c.ship(1, "b", "c")
	c.wait(10 * time.Second)
	c.wantParcels(1, 1)

	c.down("c")
	c.wait(10 * time.Second)
	c.wantParcels(0, 1) // c's copy of the ledger still refers to it
	c.up("c")
	c.wait(10 * time.Second)
	c.wantParcels(0, 0)
	for id, k := range c.keepers {
		if _, busy := k.Wake(); busy || k.shelved != 0 {
			t.Errorf("%s is not idle, or counts %d bytes of parcels", id, k.shelved)
		}
	}
}

func TestAParcelOutlastsARestartAndOneThatNoCommitNamesIsDiscarded(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	c.found("a")
	c.send("b", &wire.Parcel{Incarnation: "x", Instance: 1, Number: 1})
	c.commit(1, 1)
	c.ship(2, "b")
	c.down("b")
	c.wait(tick)
	if s := c.leader().shown.Stranded; s == nil || s.Records != 1 {
		t.Fatalf("without its only keeper, the supervisor is told %v", s)
	}
	c.up("b")
	c.wait(10 * time.Second)
	c.wantParcels(0, 0)
	if s := c.leader().shown.Stranded; s != nil {
		t.Errorf("the supervisor is still told %v", s)
	}
}

func TestAParcelIsRefusedPastTheLimitOrForAnUnknownTopology(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	c.found("a")
	c.keepers["b"].limits.Parcels = 1
	for n, p := range []struct {
		incarnation string
		refused     bool
	}{{"y", true}, {"x", false}, {"x", true}} {
		c.ask("b", &wire.Parcel{Incarnation: p.incarnation, Instance: 1, Number: uint64(n + 1)})
		if kept := plantest.Bodies[*wire.ParcelKept](c.other); len(kept) != 1 || kept[0].Refused != p.refused {
			t.Errorf("parcel %d is answered by %v", n+1, kept)
		}
	}
}

func TestABackupHasTheRecordsOfParcels(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	c.found(ids...)
	c.ship(1, "b", "c")
	read := func(number uint64) []*wire.BackupPage {
		c.ask("a", &wire.ReadBackup{Incarnation: "x", Backup: 7, Number: number})
		return plantest.Bodies[*wire.BackupPage](c.other)
	}
	if read(1); len(read(1)) > 0 {
		t.Fatal("a backup begins while a record is in a parcel alone")
	}
	if c.ship(2, "b", "c"); c.leader().ledger.Owed() != 1 {
		t.Error("a parcel is committed while a backup waits")
	}
	c.wait(time.Second)
	if read(1); len(read(1)) == 0 {
		t.Fatal("the backup does not begin")
	}
	page := read(2)[0]
	if ledger.CheckPage(page) != nil || !slices.ContainsFunc(page.Values, func(v []byte) bool { return bytes.Contains(v, []byte(`"kept"`)) }) {
		t.Errorf("the backup has %q", page.Values)
	}
}
