package replica

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/wlsp2p/wlsp2p/actors/keeper/disk"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestTheLogIsCompactedAndAKeeperThatMissedItGetsACopy(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	c.found(ids...)
	c.down("c")
	if n := c.commit(1, 100); n != 100 {
		t.Fatalf("%d commits were confirmed", n)
	}
	if stored := readAll[raftpb.Entry](c.keepers["a"], logPrefix("x")); len(stored) > smallLimits.LogEntries {
		t.Errorf("the log has %d entries", len(stored))
	}
	c.up("c")
	c.wait(2 * time.Second)
	c.wantCount("c", 100)

	c.down(ids...)
	c.up("b", "c")
	c.wait(2 * time.Second)
	if c.commit(101, 101) != 1 {
		t.Error("the ledger did not survive a restart")
	}
}

func TestNothingIsConfirmedWithoutAMajority(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	c.found(ids...)
	c.down("b", "c")
	if c.commit(1, 1) != 0 {
		t.Fatal("one keeper of three confirmed a commit")
	}
	c.up("b")
	c.wait(2 * time.Second)
	c.wantCount("b", 1)
}

func TestAnIdleGroupSendsNothingAndStillFailsOver(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	c.found(ids...)
	c.wait(2 * time.Second)
	c.sent = 0
	c.wait(time.Minute)
	for id, k := range c.keepers {
		if _, wanted := k.Wake(); wanted || c.sent > 0 {
			t.Errorf("%s wants ticks, or %d messages were sent", id, c.sent)
		}
	}
	c.down("a")
	if c.wait(time.Second); c.commit(1, 1) != 1 {
		t.Error("nobody took over")
	}
}

func TestAKeeperHandsOverAndDropsItsCopy(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	c.found(ids...)
	c.commit(1, 3)
	c.want([]string{"b"}, []string{"c"})
	if keepers := c.leader().keepers(); len(keepers) != 2 || !keepers[0].Voter || keepers[1].Voter || c.keepers["a"].groups["x"] != nil {
		t.Fatalf("the keepers are %v", keepers)
	}
	c.down("c")
	if c.commit(4, 4) != 1 {
		t.Error("the one voter needs its learner")
	}
	// The deploy that founded it is still going round.
	if c.offer(); c.keepers["a"].groups["x"] != nil {
		t.Error("a replayed deploy founded the topology again")
	}
}

func TestWhileKeepersChangeNoFollowerGetsAheadOfTheLeadersDisk(t *testing.T) {
	for _, changing := range []bool{false, true} {
		c := newCluster(t)
		c.up(ids...)
		c.found(ids...)
		k, sent := c.keepers["a"], 0
		if changing {
			k.Step(c.now, keeperOn("a"), ledger.Roster{Incarnation: "x", Base: c.leader().ledger.Head().Revision, Voters: []string{"a"}, Learners: []string{"b"}})
		}
		k.Step(c.now, keeperOn("a"), &wire.Claim{Incarnation: "x", Instance: 1})
		k.disk = powerless{k.disk}
		if err := k.Flush(func(wire.Mail) { sent++ }); err == nil || (sent == 0) != changing {
			t.Errorf("changing is %v: it sent %d messages before its sync gave %v", changing, sent, err)
		}
		c.down("a")
	}
}

func TestARosterIsGoodForOneStep(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	c.offer()
	roster := ledger.Roster{Incarnation: "x", Base: c.leader().ledger.Head().Revision, Voters: ids}
	for range 2 {
		c.send("a", roster)
		c.wait(2 * time.Second)
	}
	if keepers := c.leader().keepers(); len(keepers) != 2 {
		t.Errorf("the keepers are %v, want one more than the founder", keepers)
	}
}

func TestAKeeperWhoseStoreWasDeletedIsAddedAnew(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	c.found(ids...)
	c.commit(1, 3)
	c.down("c")
	c.dirs["c"] = t.TempDir()
	c.up("c")
	c.wait(5 * time.Second)
	c.wantCount("c", 3)
	if g := c.keepers["c"].groups["x"]; g.Id <= 3 || !g.keeper(g.Id).Voter {
		t.Errorf("it is keeper %d of %v", g.Id, g.keepers())
	}
}

func TestARecoveredCopyOutranksItsPredecessor(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	c.found(ids...)
	c.commit(1, 3)
	c.down("a", "b")
	c.roster = ledger.Roster{} // or they would be added anew
	c.send("c", &wire.Salvage{Incarnation: "x", Force: true})
	c.wantCount("c", 3)

	c.up("a", "b") // they were not destroyed after all
	c.wait(2 * time.Second)
	if c.leader().k.self != "c" || c.keepers["a"].groups["x"] != nil || c.keepers["b"].groups["x"] != nil {
		t.Error("the old keepers did not give way")
	}
}

func TestAStoreThatCannotBeReadIsRefusedAndLeftAlone(t *testing.T) {
	for want, harm := range map[string]func(*disk.Store){
		"run a newer wlsp2p": func(s *disk.Store) { s.Set([]byte(formatKey), []byte("3")) },
		"no readable head":   func(s *disk.Store) { s.Set(append(slotPrefix("x", 0), 'h'), []byte("\xff")) },
		"lacks entry":        func(s *disk.Store) { s.Delete(logKey("x", 2)) },
	} {
		c := newCluster(t)
		c.up("a")
		c.found("a")
		harm(c.stores["a"])
		if err := c.stores["a"].Commit(true); err != nil {
			t.Fatal(err)
		}
		c.down("a")
		for range 2 { // the first refusal has not mended or wiped it
			if _, _, err := open(t, "a", c.dirs["a"]); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func TestADamagedTableIsNamedAsDamage(t *testing.T) {
	c := newCluster(t)
	c.up("a")
	c.found("a")
	c.down("a")
	c.up("a") // which moves the write-ahead log into a table
	c.down("a")
	tables, _ := filepath.Glob(filepath.Join(c.dirs["a"], "*.sst"))
	for _, table := range tables {
		data, err := os.ReadFile(table)
		if err != nil {
			t.Fatal(err)
		}
		slices.Reverse(data[:len(data)/2])
		if err := os.WriteFile(table, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	store, err := disk.Open(c.dirs["a"], disk.Config{Fatal: func(error) {}})
	if err == nil {
		defer store.Close()
		_, err = Open("a", store, smallLimits, nil)
	}
	if !errors.Is(err, ledger.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

// A powerless disk takes writes, and commits none.
type powerless struct{ Disk }

func (powerless) Commit(bool) error { return errors.New("the power is cut") }

func TestAKeeperThatLagsIsSentWhatTheLeaderKeepsOnlyOnDisk(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	c.found(ids...)
	lagging, leader := c.keepers["c"], c.leader()
	delete(c.keepers, "c") // it gets no mail, and the others take it to be alive
	leader.k.limits.Memory = 200
	c.commit(1, 100)
	if leader.log.hollow <= leader.Compacted || leader.log.bytes > 200 {
		t.Fatalf("the log has %d bytes in memory, and is hollow from %d to %d", leader.log.bytes, leader.Compacted, leader.log.hollow)
	}
	c.keepers["c"] = lagging
	slot := lagging.groups["x"].Slot
	c.wait(2 * time.Second)
	if c.wantCount("c", 100); lagging.groups["x"].Slot != slot {
		t.Error("it needed a copy")
	}
}
