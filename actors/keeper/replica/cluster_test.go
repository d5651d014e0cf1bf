package replica

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/actors/keeper/disk"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

var smallLimits = Limits{Page: 200, LogEntries: 8, LogBytes: 1 << 20, Memory: 1 << 24, Parcels: 1 << 20, Compress: true}

// A cluster is keepers on real stores, with a perfect network and a clock of its own.
type cluster struct {
	*testing.T
	dirs    map[string]string
	stores  map[string]*disk.Store
	keepers map[string]*Keeper // those that are up
	starts  map[string]int64
	now     time.Time

	queue []letter
	other []wire.Mail // for actors that are not keepers
	sent  int         // between keepers

	roster ledger.Roster // the answer to each view, as a supervisor would give it
}

type letter struct {
	from string
	wire.Mail
}

var ids = []string{"a", "b", "c"}

func newCluster(t *testing.T) *cluster {
	c := &cluster{T: t, dirs: map[string]string{}, stores: map[string]*disk.Store{}, keepers: map[string]*Keeper{}, starts: map[string]int64{}, now: time.Unix(1, 0)}
	for _, id := range ids {
		c.dirs[id] = t.TempDir()
	}
	t.Cleanup(func() { c.down(ids...) })
	return c
}

func open(t *testing.T, id, dir string) (*Keeper, *disk.Store, error) {
	store, err := disk.Open(dir, disk.Config{Fatal: func(err error) { t.Error(err) }})
	if err != nil {
		return nil, nil, err
	}
	k, err := Open(id, store, smallLimits, rand.New(rand.NewPCG(uint64(id[0]), 0)))
	if err != nil {
		err = errors.Join(err, store.Close())
	}
	return k, store, err
}

func (c *cluster) up(which ...string) {
	for _, id := range which {
		k, store, err := open(c.T, id, c.dirs[id])
		if err != nil {
			c.Fatal(err)
		}
		c.keepers[id], c.stores[id] = k, store
		c.starts[id]++
	}
	c.detect()
}

func (c *cluster) down(which ...string) {
	for _, id := range which {
		if k := c.keepers[id]; k != nil {
			if err := c.stores[id].Close(); err != nil {
				c.Error(err)
			}
			delete(c.keepers, id)
		}
	}
	c.detect()
}

func (c *cluster) detect() {
	peers := plantest.Peers(ids...)
	for _, p := range peers {
		p.Alive, p.StartedMs = c.keepers[p.Id] != nil, c.starts[p.Id]
	}
	for _, id := range ids {
		c.queue = append(c.queue, letter{id, wire.Mail{To: keeperOn(id), Body: peers}})
	}
	c.settle()
}

// send delivers a message from a to a keeper, and all that follows from it.
func (c *cluster) send(to string, body any) {
	c.queue = append(c.queue, letter{"a", wire.Mail{To: keeperOn(to), Body: body}})
	c.settle()
}

// settle delivers what is queued. It gives up on an exchange that only a tick would end.
func (c *cluster) settle() {
	for n := 0; len(c.queue) > 0 && n < 2000; n++ {
		l := c.queue[0]
		c.queue = c.queue[1:]
		k := c.keepers[l.To.Peer]
		if k == nil {
			continue
		}
		k.Step(c.now, keeperOn(l.from), l.Body)
		if err := k.Flush(func(m wire.Mail) { c.post(k.self, m) }); err != nil {
			c.Fatal(err)
		}
	}
}

func (c *cluster) post(from string, m wire.Mail) {
	switch {
	case m.To == wire.Everyone:
		for _, id := range ids {
			c.queue = append(c.queue, letter{from, wire.Mail{To: keeperOn(id), Body: m.Body}})
		}
	case m.To.Actor == wire.KeeperActor:
		c.queue = append(c.queue, letter{from, m})
		c.sent++
	default:
		c.other = append(c.other, m)
		if v, ok := m.Body.(ledger.View); ok && v.Placement != nil && c.roster.Voters != nil {
			c.roster.Base = v.Head.Revision
			c.queue = append(c.queue, letter{from, wire.Mail{To: keeperOn(from), Body: c.roster}})
		}
	}
}

func (c *cluster) wait(d time.Duration) {
	for end := c.now.Add(d); c.now.Before(end); c.now = c.now.Add(tick) {
		for _, id := range ids {
			if k := c.keepers[id]; k != nil {
				if _, wanted := k.Wake(); wanted {
					c.send(id, wire.Tick{})
				}
			}
		}
	}
}

// leader returns the group that serves the topology, or nil.
func (c *cluster) leader() *group {
	for _, id := range ids {
		if k := c.keepers[id]; k != nil && k.groups["x"] != nil && k.groups["x"].serving {
			return k.groups["x"]
		}
	}
	return nil
}

func (c *cluster) offer() {
	install := plantest.Install(c, plantest.Topology("in:script out:sink<in"), "v1", "")
	g, err := plan.Read(install.Deploy)
	if err != nil {
		c.Fatal(err)
	}
	c.send("a", ledger.Offer{Signed: install.Deploy, Graph: g})
	c.send("a", &wire.Code{Deploy: "v1", Bundles: install.Code})
}

// found starts a topology on a, whose source there holds its unit.
func (c *cluster) found(voters ...string) {
	c.offer()
	c.want(voters, nil)
	l := c.leader().ledger
	replan := &wire.Entry_Replan{Replan: plantest.Plan(l.Placement().Graph, 1, "in@a")}
	c.send("a", ledger.Proposal{Incarnation: "x", Entry: &wire.Entry{Base: l.Head().Revision, Change: replan}})
	c.send("a", &wire.Claim{Incarnation: "x", Instance: 1})
}

func (c *cluster) want(voters, learners []string) {
	c.roster = ledger.Roster{Incarnation: "x", Base: c.leader().ledger.Head().Revision, Voters: voters, Learners: learners}
	c.send(c.leader().k.self, c.roster)
	c.wait(4 * time.Second)
}

// commit makes commits from one number to another, and returns how many were confirmed.
func (c *cluster) commit(from, to uint64) int {
	c.other = nil
	for n := from; n <= to; n++ {
		unit := &wire.Unit{Name: "in/0", Generation: 1, Counts: &wire.Counts{In: n}}
		for _, id := range ids {
			c.send(id, &wire.Commit{Incarnation: "x", Instance: 1, Number: n, Changes: []*wire.Change{{Unit: unit}}})
		}
	}
	return len(plantest.Bodies[*wire.Committed](c.other))
}

func (c *cluster) wantCount(id string, want uint64) {
	c.Helper()
	g := c.keepers[id].groups["x"]
	if g == nil || g.ledger == nil || g.ledger.Counts()["in/0"].GetIn() != want {
		c.Fatalf("%s does not have commit %d", id, want)
	}
}
