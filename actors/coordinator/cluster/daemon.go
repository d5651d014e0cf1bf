package cluster

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// A daemon is the state that all parts of a Coordinator share: its place in the tree, what it knows
// of the mesh, and the time and the mail of the current step.
type daemon struct {
	self string
	size int // the most members of a cluster
	rand *rand.Rand

	peers   *Directory
	metrics *wire.Metrics
	links   map[string]*wire.Link // from the metrics, by peer

	led    []*ledCluster // those that it coordinates, from level 1 up
	parent *membership   // in the cluster above those; nil for a root

	stale bool // what it reports may have changed
	now   time.Time
	wake  time.Time
	mail  []wire.Mail
}

const (
	retry    = 500 * time.Millisecond // of a request that has no answer
	calm     = time.Second            // for which a cluster is left alone after its members change
	patience = 3 * time.Second        // with a daemon that does not answer, or a link that is not measured
	refresh  = 10 * time.Second       // of an attendance in which nothing has changed
	relist   = 15 * time.Second       // the least time between two lists to a member, unless they are urgent
	lapse    = 35 * time.Second       // after which a silent member is dropped
)

// cluster returns the one that the daemon coordinates at a level, or nil.
func (d *daemon) cluster(level uint32) *ledCluster {
	if level == 0 || uint64(level) > uint64(len(d.led)) {
		return nil
	}
	return d.led[level-1]
}

func (d *daemon) top() *ledCluster { return d.led[len(d.led)-1] }

// due reports whether a time has come, and if not, asks to be woken then.
func (d *daemon) due(at time.Time) bool {
	if !d.now.Before(at) {
		return true
	}
	if d.wake.IsZero() || at.Before(d.wake) {
		d.wake = at
	}
	return false
}

// after returns a time to be woken at.
func (d *daemon) after(wait time.Duration) time.Time {
	d.due(d.now.Add(wait))
	return d.now.Add(wait)
}

// jitter keeps daemons that saw one event from all acting at once.
func (d *daemon) jitter(wait time.Duration) time.Duration {
	return wait/2 + time.Duration(d.rand.Int64N(int64(wait)))
}

func (d *daemon) send(to string, body any) {
	d.mail = append(d.mail, wire.Mail{To: wire.Address{Peer: to, Actor: wire.CoordinatorActor}, Body: body})
}

// chain returns the daemon's coordinators, from level 1 to the top.
func (d *daemon) chain() []string {
	if d.parent == nil {
		return slices.Repeat([]string{d.self}, len(d.led))
	}
	return append(slices.Repeat([]string{d.self}, int(d.parent.level-1)), d.parent.chain()...)
}

// height counts the daemon's levels, but for those at the top in which it is alone.
func (d *daemon) height() uint32 {
	if d.parent != nil {
		return d.parent.level - 1
	}
	n := len(d.led)
	for n > 0 && len(d.led[n-1].members) == 1 {
		n--
	}
	return uint32(n)
}

// closest returns the peer that is nearest to the daemon, and how far it is.
func (d *daemon) closest(ids []string) (closest string, shortest float64) {
	shortest = hierarchy.Farthest
	for _, id := range ids {
		if distance := hierarchy.Distance(d.links[id]); id != d.self && distance < shortest {
			closest, shortest = id, distance
		}
	}
	return closest, shortest
}

// ownMetrics returns the daemon's metrics, with only some of its links.
func (d *daemon) ownMetrics(peers []string, reservations []*wire.Reservation) *wire.Metrics {
	m := machineOf(cmp.Or(d.metrics, new(wire.Metrics)))
	m.Reservations = reservations
	for _, id := range peers {
		if l := d.links[id]; l != nil {
			m.Links = append(m.Links, l)
		}
	}
	slices.SortFunc(m.Links, func(a, b *wire.Link) int { return cmp.Compare(a.Peer, b.Peer) })
	m.Links = slices.Compact(m.Links)
	return m
}

// machineOf returns a copy of some metrics, without their links and reservations.
func machineOf(m *wire.Metrics) *wire.Metrics {
	return &wire.Metrics{Load: m.Load, Cpu: m.Cpu, MemoryTotal: m.MemoryTotal, MemoryFree: m.MemoryFree, Battery: m.Battery, Charging: m.Charging}
}

func (d *daemon) isTop(cl *ledCluster) bool { return d.parent == nil && cl == d.top() }
