// Package cluster is the protocol by which daemons form the hierarchy of clusters. It also answers
// supervisors' link subscriptions. It is a step function; scheduler/hierarchy has the rules for
// when clusters split and merge.
//
// A daemon coordinates one cluster at each level up to some height, which may be none. Unless it is
// the root, it is also a plain member of one cluster at the next level. Levels rise along every
// chain of coordinators, so there is no cycle. A daemon measures its links only to the members of
// those clusters, and of one more while it looks for a nearer one.
//
// All state is soft. From any state, once members and links stop changing, the daemons converge on one
// tree, in which no cluster is over the limit and none above level 1 has a single member. The tree
// then stops changing too, and each member sends one message in 10 s.
package cluster

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// Config describes a daemon's Coordinator.
type Config struct {
	Self string
	Size int // the most members of a cluster
	Rand *rand.Rand
}

// A Coordinator is one daemon's part in the hierarchy. It passes each message to the part whose job it is.
type Coordinator struct {
	*daemon
	leader    *leader
	follower  *follower
	searcher  *searcher
	balancer  *balancer
	reporter  *reporter
	publisher *publisher
}

// New returns a coordinator that is alone in its cluster.
func New(config Config) *Coordinator {
	d := &daemon{self: config.Self, size: config.Size, rand: config.Rand, peers: new(Directory)}
	c := &Coordinator{daemon: d, leader: &leader{daemon: d, version: uint64(d.rand.Uint32())}, publisher: &publisher{daemon: d, rota: rota{daemon: d}}}
	c.reporter = &reporter{daemon: d, publisher: c.publisher}
	c.searcher = &searcher{daemon: d, leader: c.leader}
	c.follower = &follower{daemon: d, leader: c.leader, reporter: c.reporter, searcher: c.searcher}
	c.balancer = &balancer{daemon: d, leader: c.leader, follower: c.follower}
	c.searcher.follower = c.follower
	return c
}

// Step takes a message, and returns the mail to send. Beside other daemons' mail it takes
// a *Directory, the daemon's own *wire.Metrics, and wire.Tick.
func (c *Coordinator) Step(now time.Time, from wire.Address, msg any) []wire.Mail {
	c.now, c.wake, c.mail = now, time.Time{}, nil
	switch m := msg.(type) {
	case *Directory:
		c.setDirectory(m)
	case *wire.Metrics:
		if from.Peer == c.self {
			c.setMetrics(m)
		}
	case *wire.LinkSubscription:
		if c.trusts(from.Peer) && hierarchy.SoundSubscription(m) {
			c.publisher.onSubscription(from, m)
		}
	case *wire.Inquiry:
		if c.trusts(from.Peer) {
			c.leader.onInquiry(from, m)
		}
	default:
		if from.Peer != c.self && c.peers.takesPart(from.Peer) && c.peers.takesPart(c.self) {
			c.receive(from.Peer, msg)
		}
	}
	c.runDue()
	return c.mail
}

func (c *Coordinator) trusts(peer string) bool {
	return peer == c.self || c.peers.byID[peer].GetRole() >= wire.Role_ROLE_HOST
}

func (c *Coordinator) receive(from string, msg any) {
	switch m := msg.(type) {
	case *wire.MemberReport:
		if hierarchy.SoundMemberReport(m) {
			c.leader.onMemberReport(from, m)
		}
	case *wire.Depart:
		if cl := c.cluster(m.Level); cl != nil {
			c.leader.drop(cl, from)
		}
	case *wire.MemberList:
		c.follower.onMemberList(from, m)
	case *wire.Refer:
		if c.parent.is(from, m.Level) && hierarchy.SoundIDs(m.Members, hierarchy.MaxMembers) {
			c.follower.onRefer(m)
		}
	case *wire.Disband:
		if c.parent.is(from, m.Level+1) && m.Level > 0 && m.Into != c.self && c.peers.takesPart(m.Into) {
			c.follower.onDisband(m.Into)
		}
	case *wire.Seek:
		c.searcher.onSeek(m)
	}
}

// runDue does all that is due, after each message. Whatever is not due yet sets the next wake-up, by
// calling due.
func (c *Coordinator) runDue() {
	c.publisher.expireLeases()
	if c.parent != nil && c.parent.list == nil && c.due(c.parent.since.Add(patience)) {
		c.follower.leave()
	}
	if c.parent == nil && len(c.led) == 0 {
		c.leader.create(nil)
	}
	c.searcher.explore()
	c.reporter.refreshOwnEntries()
	for i := 0; i < len(c.led); i++ { // which rebalancing changes
		cl := c.led[i]
		if c.balancer.rebalance(cl); cl.changed.Equal(c.now) {
			c.reporter.refreshOwnEntries() // or the next level would undo it
		}
	}
	c.reporter.refreshOwnEntries()
	c.follower.attend()
	c.leader.sendLists()
	c.publisher.sendReports()
	c.stale = false
}

// Wake returns when the next wire.Tick is wanted, or zero.
func (c *Coordinator) Wake() time.Time { return c.wake }

// setDirectory takes a new directory, and drops the daemons that have gone or restarted.
func (c *Coordinator) setDirectory(d *Directory) {
	old := c.peers
	c.peers, c.stale = d, true
	gone := func(id string) bool {
		return !d.takesPart(id) || !d.takesPart(c.self) || d.byID[id].StartedMs != old.byID[id].GetStartedMs()
	}
	for _, cl := range c.led {
		for _, id := range cl.ids() {
			if id != c.self && gone(id) {
				c.leader.drop(cl, id)
			}
		}
	}
	if c.parent != nil && gone(c.parent.coordinator) {
		c.follower.replaceCoordinator()
	}
	if d.senior != old.senior {
		c.searcher.seekAt = c.now
	}
}

func (c *Coordinator) setMetrics(m *wire.Metrics) {
	c.metrics, c.links, c.stale = m, make(map[string]*wire.Link, len(m.GetLinks())), true
	for _, l := range m.GetLinks() {
		c.links[l.Peer] = l
	}
}

// Near returns the peers to which the daemon wants its links measured, sorted: the members
// of its clusters, those of a cluster that it considers, its tabs, and those that it measures for link subscriptions.
func (c *Coordinator) Near() []string {
	near := c.tabs()
	for _, cl := range c.led {
		near = slices.AppendSeq(near, maps.Keys(cl.members))
	}
	if c.parent != nil {
		near = append(append(near, c.parent.coordinator), c.parent.list.GetMembers()...)
	}
	if c.searcher.search != nil {
		near = append(near, c.searcher.search.list.GetMembers()...)
	}
	near = slices.Concat(near, c.publisher.kept, c.publisher.rota.held())
	slices.Sort(near)
	return slices.DeleteFunc(slices.Compact(near), func(id string) bool { return id == c.self })
}

// Chain returns the daemon's coordinators, from level 1 to the top.
func (c *Coordinator) Chain() []string { return c.chain() }

// Reservations returns what topologies use of the daemon and its tabs, by topology.
func (c *Coordinator) Reservations() []*wire.Reservation { return c.publisher.reserved }
