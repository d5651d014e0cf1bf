package hierarchy

// A daemon as the coordinator of clusters.

import (
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

type cluster struct {
	level   uint32
	members map[string]*member // the coordinator among them
	sorted  []string           // their ids; nil when out of date
	changed time.Time          // when the members last did
	crowded time.Time          // since when they have been too many
	roll    *wire.Roll         // the last that was sent
	winners map[string]string  // the daemon with the best bid, by tab
	chart   *chart             // nil when out of date
	tidy    bool               // nothing needed doing, and nothing has changed since
}

type member struct {
	*wire.Attend // nil while it is only expected
	until        time.Time
}

// ids lists the members in order. The list must not be changed.
func (cl *cluster) ids() []string {
	if cl.sorted == nil {
		cl.sorted = slices.Sorted(maps.Keys(cl.members))
	}
	return cl.sorted
}

func (cl *cluster) distances() *chart {
	if cl.chart == nil {
		cl.chart = newChart(cl)
	}
	return cl.chart
}

// cluster returns the one that the daemon coordinates at a level, or nil.
func (c *Coordinator) cluster(level uint32) *cluster {
	if level == 0 || uint64(level) > uint64(len(c.led)) {
		return nil
	}
	return c.led[level-1]
}

func (c *Coordinator) top() *cluster { return c.led[len(c.led)-1] }

// found starts a cluster above the daemon's others.
func (c *Coordinator) found(expected []string) {
	cl := &cluster{level: uint32(len(c.led) + 1), members: map[string]*member{c.self: {}}}
	c.led = append(c.led, cl)
	c.expect(cl, expected)
}

// expect counts members that are on their way, so that the cluster is not judged without them.
func (c *Coordinator) expect(cl *cluster, ids []string) {
	for _, id := range ids {
		if cl.members[id] == nil && c.peers.takesPart(id) {
			cl.members[id] = &member{until: c.after(patience)}
		}
	}
	c.regroup(cl)
}

// regroup follows each change of a cluster's members.
func (c *Coordinator) regroup(cl *cluster) {
	cl.changed, cl.sorted, cl.chart, cl.tidy, c.stale = c.now, nil, nil, false, true
	c.due(c.now.Add(calm))
	if len(cl.members) <= c.size+1 {
		cl.crowded = c.now
	}
}

func (c *Coordinator) drop(cl *cluster, id string) {
	if cl.members[id] != nil {
		delete(cl.members, id)
		c.regroup(cl)
	}
}

func (c *Coordinator) attended(from string, a *wire.Attend) {
	cl := c.cluster(a.Level)
	if cl == nil || cl.members[from] == nil && len(cl.members) >= 2*c.size {
		c.send(from, &wire.Refer{Level: a.Level})
		return
	}
	known := cl.members[from] != nil
	cl.members[from], cl.chart, cl.tidy, c.stale = &member{a, c.now.Add(lapse)}, nil, false, true
	if !known {
		c.regroup(cl)
	}
	if cl.roll != nil && cl.roll.Version != a.Version && slices.Equal(cl.roll.Members, cl.ids()) { // else all get a new one
		c.send(from, cl.roll)
	}
}

// callRolls tells the members of each cluster what has changed.
func (c *Coordinator) callRolls() {
	if !c.stale || len(c.led) == 0 {
		return
	}
	chain, homes := c.Chain(), c.homes()
	for i, cl := range c.led {
		ids := cl.ids()
		if old := cl.roll; old != nil && slices.Equal(old.Members, ids) && slices.Equal(old.Chain, chain[i:]) && maps.Equal(old.Homes, homes) {
			continue
		}
		c.version++
		cl.roll = &wire.Roll{Level: cl.level, Version: c.version, Members: ids, Chain: chain[i:], Homes: homes}
		for _, id := range ids {
			if id != c.self && cl.members[id].Attend != nil {
				c.send(id, cl.roll)
			}
		}
	}
}

// account returns a Roll for one who is not a member. It has no version.
func (c *Coordinator) account(cl *cluster) *wire.Roll {
	return &wire.Roll{Level: cl.level, Members: cl.ids(), Chain: c.Chain()[cl.level-1:]}
}

func (c *Coordinator) inquired(from wire.Address, q *wire.Inquiry) {
	roll := &wire.Roll{Level: q.Level}
	if cl := c.cluster(q.Level); cl != nil {
		roll = c.account(cl)
		for _, id := range roll.Members {
			if q.Reservations {
				roll.Reservations = append(roll.Reservations, cl.members[id].GetMetrics().GetReservations()...)
			}
		}
	} else if q.Level == 0 && c.peers.takesPart(c.self) {
		roll.Members, roll.Chain, roll.Homes = []string{c.self}, c.Chain(), c.homes()
	}
	c.mail = append(c.mail, wire.Mail{To: from, Body: roll})
}
