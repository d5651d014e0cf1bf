package replica

import (
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// newPair returns a cluster in which a votes and b is its mirror, with three commits.
func newPair(t *testing.T) *cluster {
	c := newCluster(t)
	c.up("a", "b")
	c.found("a")
	c.want([]string{"a"}, []string{"b"})
	if confirmed := c.commit(1, 3); confirmed != 3 {
		t.Fatalf("%d of 3 commits are confirmed", confirmed)
	}
	return c
}

// stall takes a keeper's mail away, though the others still find it alive, and returns how to undo that.
func (c *cluster) stall(id string) (resume func()) {
	k := c.keepers[id]
	delete(c.keepers, id)
	return func() { c.keepers[id] = k }
}

func (c *cluster) confirmed() int { return len(plantest.Bodies[*wire.Committed](c.other)) }

func (c *cluster) wholeAt(id string) time.Time {
	k, before := c.keepers[id], len(c.other)
	k.Step(c.now, wire.Address{Peer: id, Actor: "asker"}, &wire.Salvage{Incarnation: "x"})
	if err := k.Flush(func(m wire.Mail) { c.post(id, m) }); err != nil {
		c.Fatal(err)
	}
	return time.UnixMilli(plantest.Bodies[*wire.Salvaged](c.other[before:])[0].WholeMs)
}

func TestOfTwoKeepersACommitWaitsForBoth(t *testing.T) {
	c := newPair(t)
	resume := c.stall("b")
	c.commit(4, 4)
	if c.wait(10 * time.Second); c.confirmed() != 0 {
		t.Fatal("a commit is confirmed that only one of two live keepers has")
	}
	c.wantCount("a", 3) // so no instance can load it either
	resume()
	if c.wait(time.Second); c.confirmed() != 1 {
		t.Fatal("the commit is not confirmed, though both have it")
	}
	c.down("a")
	c.roster.Voters = nil
	c.send("b", &wire.Salvage{Incarnation: "x", Force: true})
	c.wantCount("b", 4)
}

func TestAVoterGoesOnWithoutAMirrorThatIsAway(t *testing.T) {
	c := newPair(t)
	resume := c.stall("b")
	c.commit(4, 4)
	resume()
	if c.down("b"); c.confirmed() != 1 || c.commit(5, 30) != 26 {
		t.Fatal("commits wait for a keeper that is away")
	}
	c.up("b")
	c.wait(2 * time.Second)
	defer c.stall("b")()
	if c.commit(31, 31) != 0 {
		t.Error("a keeper that has caught up is no mirror again")
	}
}

func TestAVoterGivesUpOnAMirrorThatStoresNothing(t *testing.T) {
	c := newPair(t)
	c.wait(2 * mirrorPatience) // idle time does not count
	resume := c.stall("b")
	c.commit(4, 4)
	if c.wait(mirrorPatience - time.Second); c.confirmed() != 0 {
		t.Fatal("it has given up early")
	}
	if c.wait(2 * time.Second); c.confirmed() != 1 || c.commit(5, 5) != 1 {
		t.Fatal("commits wait for ever")
	}
	resume()
	c.wait(time.Second)
	defer c.stall("b")()
	if c.commit(6, 6) != 0 {
		t.Error("it is no mirror again, though it has caught up")
	}
}

func TestAMirrorKnowsWhenItWasLastWhole(t *testing.T) {
	c := newPair(t)
	c.wait(time.Minute)
	if age := c.now.Sub(c.wholeAt("b")); age > vouchEvery+tick {
		t.Errorf("an idle mirror was last vouched for %v ago", age)
	}

	c.commit(4, 4)
	lost := c.now
	resume := c.stall("b") // as a laptop sleeps, while the voter finds it away and goes on
	c.detect()
	c.wait(time.Minute)
	c.commit(5, 5)
	resume()
	for _, restart := range []bool{false, true} {
		if c.down("a"); restart {
			c.down("b")
			c.up("b")
		}
		if at := c.wholeAt("b"); at.After(lost) || lost.Sub(at) > vouchEvery+tick {
			t.Errorf("restarted: %v: it was last whole at %v, and says %v", restart, lost, at)
		}
	}
}

func TestOnlyASoleVoterVouches(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	c.found(ids...)
	c.send("b", &wire.Vouch{TimeMs: 77, Incarnations: []string{"x", "unknown"}})
	if c.keepers["b"].groups["x"].wholeMs == 77 {
		t.Error("one of three voters takes its copy for whole")
	}
}
