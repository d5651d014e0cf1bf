// Package hierarchy clusters daemons by the quality of their links, and their
// coordinators again, level upon level. It also answers supervisors' surveys.
//
// A daemon coordinates a cluster at each level up to some height, which may be none,
// and is a plain member of one cluster at the next level, unless it is the root.
// Levels rise along every chain of coordinators, so there is no cycle. It measures
// only its mates in those clusters, and one more cluster while it looks for a nearer one.
//
// All state is soft. From any state, once members and links hold still, there comes to be one
// tree, in which no cluster is over the limit and none above level 1 has a single
// member. The tree then holds still too, and each member sends one message in 10 s.
package hierarchy

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// The most members that a cluster may have is set within these.
const (
	DefaultSize = 16
	MinSize     = 3 // one more must split into two pairs
	MaxSize     = 64
)

const (
	retry    = 500 * time.Millisecond // of a request that has no answer
	calm     = time.Second            // for which a cluster is left alone after its members change
	patience = 3 * time.Second        // with a daemon that does not answer, or a link that is not measured
	refresh  = 10 * time.Second       // of an attendance in which nothing has changed
	lapse    = 35 * time.Second       // after which a silent member is dropped
)

// Config describes a daemon's Coordinator.
type Config struct {
	Self string
	Size int // the most members of a cluster
	Rand *rand.Rand
}

// A Coordinator is one daemon's part in the hierarchy.
type Coordinator struct {
	self string
	size int
	rand *rand.Rand

	peers   *Directory
	metrics *wire.Metrics
	links   map[string]*wire.Link

	led     []*cluster // those that it coordinates, from level 1 up
	seat    *seat      // in the cluster above those; nil for a root
	search  *search
	looks   looks
	seekAt  time.Time // when a root next seeks another tree
	version uint64    // of the last Roll
	leases  []*lease

	stale bool // what it reports may have changed
	now   time.Time
	wake  time.Time
	mail  []wire.Mail
}

// New returns a coordinator that is alone in its cluster.
func New(c Config) *Coordinator {
	return &Coordinator{self: c.Self, size: c.Size, rand: c.Rand, peers: new(Directory), version: uint64(c.Rand.Uint32())}
}

// Step takes a message, and returns the mail to send. Beside other daemons' mail it takes
// a *Directory, the daemon's own *wire.Metrics, and wire.Tick.
func (c *Coordinator) Step(now time.Time, from wire.Address, msg any) []wire.Mail {
	c.now, c.wake, c.mail = now, time.Time{}, nil
	switch m := msg.(type) {
	case *Directory:
		c.meet(m)
	case *wire.Metrics:
		if from.Peer == c.self {
			c.measure(m)
		}
	case *wire.LinkSubscription:
		if c.trusts(from.Peer) && soundSurvey(m) {
			c.surveyed(from, m)
		}
	case *wire.Inquiry:
		if c.trusts(from.Peer) {
			c.inquired(from, m)
		}
	default:
		if from.Peer != c.self && c.peers.takesPart(from.Peer) && c.peers.takesPart(c.self) {
			c.receive(from.Peer, msg)
		}
	}
	c.tend()
	return c.mail
}

func (c *Coordinator) trusts(peer string) bool {
	return peer == c.self || c.peers.byID[peer].GetRole() >= wire.Role_ROLE_HOST
}

func (c *Coordinator) receive(from string, msg any) {
	switch m := msg.(type) {
	case *wire.Attend:
		if soundAttend(m) {
			c.attended(from, m)
		}
	case *wire.Depart:
		if cl := c.cluster(m.Level); cl != nil {
			c.drop(cl, from)
		}
	case *wire.Roll:
		if soundRoll(from, m) {
			c.rolled(from, m)
		}
	case *wire.Refer:
		if c.seat.is(from, m.Level) && soundIDs(m.Members, maxMembers) {
			c.referred(m)
		}
	case *wire.Disband:
		if c.seat.is(from, m.Level+1) && m.Level > 0 && m.Into != c.self && c.peers.takesPart(m.Into) {
			c.disband(m.Into)
		}
	case *wire.Seek:
		c.sought(m)
	}
}

// tend does what is due. Whatever waits says for how long, through due.
func (c *Coordinator) tend() {
	c.expireLeases()
	if c.seat != nil && c.seat.roll == nil && c.due(c.seat.since.Add(patience)) {
		c.leave()
	}
	if c.seat == nil && len(c.led) == 0 {
		c.found(nil)
	}
	c.explore()
	c.takeStock()
	for i := 0; i < len(c.led); i++ { // which tidying changes
		cl := c.led[i]
		if c.tidy(cl); cl.changed.Equal(c.now) {
			c.takeStock() // or the next level would undo it
		}
	}
	c.takeStock()
	c.attend()
	c.callRolls()
	c.pushSightings()
	c.stale = false
}

// due reports whether a time has come, and if not, asks to be woken then.
func (c *Coordinator) due(at time.Time) bool {
	if !c.now.Before(at) {
		return true
	}
	if c.wake.IsZero() || at.Before(c.wake) {
		c.wake = at
	}
	return false
}

// after returns a time to be woken at.
func (c *Coordinator) after(d time.Duration) time.Time {
	c.due(c.now.Add(d))
	return c.now.Add(d)
}

// jitter keeps daemons that saw one event from all acting at once.
func (c *Coordinator) jitter(d time.Duration) time.Duration {
	return d/2 + time.Duration(c.rand.Int64N(int64(d)))
}

// Wake returns when the next wire.Tick is wanted, or zero.
func (c *Coordinator) Wake() time.Time { return c.wake }

func (c *Coordinator) send(to string, body any) {
	c.mail = append(c.mail, wire.Mail{To: wire.Address{Peer: to, Actor: wire.CoordinatorActor}, Body: body})
}

// meet takes a new directory, and parts with the daemons that have gone or restarted.
func (c *Coordinator) meet(d *Directory) {
	old := c.peers
	c.peers, c.stale = d, true
	gone := func(id string) bool {
		return !d.takesPart(id) || !d.takesPart(c.self) || d.byID[id].StartedMs != old.byID[id].GetStartedMs()
	}
	for _, cl := range c.led {
		for _, id := range cl.ids() {
			if id != c.self && gone(id) {
				c.drop(cl, id)
			}
		}
	}
	if c.seat != nil && gone(c.seat.coordinator) {
		c.succeed()
	}
	if d.anchor != old.anchor {
		c.seekAt = c.now
	}
}

func (c *Coordinator) measure(m *wire.Metrics) {
	c.metrics, c.links, c.stale = m, make(map[string]*wire.Link, len(m.GetLinks())), true
	for _, l := range m.GetLinks() {
		c.links[l.Peer] = l
	}
}

// Chain returns the daemon's coordinators, from level 1 to the top.
func (c *Coordinator) Chain() []string {
	chain := slices.Repeat([]string{c.self}, len(c.led))
	switch {
	case c.seat == nil:
		return chain
	case c.seat.roll == nil:
		return append(chain, c.seat.coordinator)
	}
	return append(chain, c.seat.roll.Chain...)
}

// Near returns the peers to which the daemon wants its links measured, sorted: its mates
// at each level, those of a cluster that it considers, its tabs, and those that surveys name.
func (c *Coordinator) Near() []string {
	near := c.tabs()
	for _, cl := range c.led {
		near = slices.AppendSeq(near, maps.Keys(cl.members))
	}
	if c.seat != nil {
		near = append(append(near, c.seat.coordinator), c.seat.roll.GetMembers()...)
	}
	if c.search != nil {
		near = append(near, c.search.roll.GetMembers()...)
	}
	for _, l := range c.leases {
		near = append(near, l.survey.Peers...)
	}
	slices.Sort(near)
	return slices.DeleteFunc(slices.Compact(near), func(id string) bool { return id == c.self })
}
