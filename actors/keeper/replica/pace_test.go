package replica

import (
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A meter counts what reaches a disk.
type meter struct {
	Disk
	syncs, writes int
}

func (m *meter) Set(key, value []byte) { m.writes++; m.Disk.Set(key, value) }

func (m *meter) Commit(sync bool) error {
	if sync {
		m.syncs++
	}
	return m.Disk.Commit(sync)
}

// A paced is one keeper on flash, whose source commits again as soon as it may.
type paced struct {
	*cluster
	*meter
	confirmed uint64
}

func newPaced(t *testing.T) *paced {
	c := newCluster(t)
	c.up("a")
	c.found("a")
	c.wait(5 * time.Second)
	k := c.keepers["a"]
	p := &paced{cluster: c, meter: &meter{Disk: k.disk}}
	k.disk, k.limits = p.meter, DefaultLimits
	k.peers.Find("a").Flash = true
	return p
}

// next sends the next commit, and returns how long it took to be confirmed.
func (p *paced) next(commit *wire.Commit) time.Duration {
	p.confirmed++
	commit.Incarnation, commit.Instance, commit.Number = "x", 1, p.confirmed
	commit.Changes = []*wire.Change{{Unit: &wire.Unit{Name: "in/0", Generation: 1, Counts: &wire.Counts{In: p.confirmed}}}}
	began := p.now
	p.other = nil
	for p.send("a", commit); len(plantest.Bodies[*wire.Committed](p.other)) == 0; {
		p.now = p.now.Add(10 * time.Millisecond)
		p.send("a", wire.Tick{})
	}
	return p.now.Sub(began)
}

func TestOnFlashOnlySustainedCommitsThatNobodyWaitsForAreSpaced(t *testing.T) {
	p := newPaced(t)
	for range 20 {
		if took := p.next(&wire.Commit{}); took > 0 {
			t.Fatalf("an isolated commit took %v", took)
		}
		p.wait(time.Second)
	}
	for began := p.now; p.now.Sub(began) < time.Minute; {
		p.next(&wire.Commit{})
	}
	if most := 20 + 120 + flashPace.Burst + 2; p.syncs > most {
		t.Errorf("there were %d syncs, want at most %d", p.syncs, most)
	}
	for range 100 {
		if took := p.next(&wire.Commit{Urgent: true}); took > 0 {
			t.Fatalf("an urgent commit took %v", took)
		}
	}
}

func TestACommitWaitsOnlySoLongForOthers(t *testing.T) {
	p := newPaced(t)
	if took := p.next(&wire.Commit{Followed: true}); took != flashPace.Gather {
		t.Errorf("one that is followed took %v", took)
	}
	if took := p.next(&wire.Commit{Patient: true}); took != flashPace.Patience {
		t.Errorf("a patient one took %v", took)
	}
}

func TestCommitsAreWrittenOnlyToTheLogAndAppliedAgainAfterARestart(t *testing.T) {
	p := newPaced(t)
	for range 50 {
		p.next(&wire.Commit{Urgent: true})
	}
	if p.wait(time.Minute); p.writes != 50 || p.syncs != 50 {
		t.Errorf("50 commits took %d writes and %d syncs", p.writes, p.syncs)
	}
	p.down("a")
	p.up("a")
	p.wantCount("a", 50)
}

func TestAProbeHasACommitSentAgainOnlyIfTheLeaderLacksIt(t *testing.T) {
	p := newPaced(t)
	deferred := func() int {
		k, source := p.keepers["a"], wire.Address{Peer: "a", Actor: wire.InstanceActor("x", 1)}
		k.Step(p.now, source, &wire.CommitProbe{Incarnation: "x", Instance: 1, Number: 1})
		answers := len(plantest.Bodies[*wire.Deferred](k.mail))
		k.mail = nil
		return answers
	}
	if deferred() != 1 {
		t.Error("a commit that never came is not asked for")
	}
	p.send("a", &wire.Commit{Incarnation: "x", Instance: 1, Number: 1, Patient: true})
	if deferred() != 0 {
		t.Error("a commit that waits for its sync is asked for")
	}
}
