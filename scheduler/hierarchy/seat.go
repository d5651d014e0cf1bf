package hierarchy

// A daemon as a plain member of a cluster.

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A seat is a daemon's place in the cluster of another.
type seat struct {
	coordinator string
	level       uint32
	since       time.Time
	roll        *wire.Roll // nil until the coordinator has answered
	attendance  pacer
	told        *wire.Attend
}

func (s *seat) is(coordinator string, level uint32) bool {
	return s != nil && s.coordinator == coordinator && s.level == level
}

func (s *seat) mates() []string {
	if s == nil {
		return nil
	}
	return s.roll.GetMembers()
}

// sit attends a cluster, and gives up any that the daemon coordinates from that level up.
func (c *Coordinator) sit(coordinator string, level uint32) {
	c.leave()
	if c.led = c.led[:level-1]; coordinator != c.self && c.peers.takesPart(coordinator) && level <= maxLevels {
		c.seat, c.looks = &seat{coordinator: coordinator, level: level, since: c.now}, looks{}
		c.due(c.now.Add(patience))
	} else if len(c.led) == 0 {
		c.found(nil)
	}
}

// leave makes the daemon a root, until it sits down again.
func (c *Coordinator) leave() {
	if s := c.seat; s != nil {
		c.send(s.coordinator, &wire.Depart{Level: s.level})
	}
	c.seat, c.search, c.seekAt, c.stale = nil, nil, c.after(c.jitter(retry)), true
	for _, cl := range c.led {
		cl.tidy = false
	}
}

// attend tells the coordinator of what has changed, and that the daemon is still there.
func (c *Coordinator) attend() {
	s := c.seat
	if s == nil {
		return
	}
	if c.stale && s.told != nil {
		s.attendance.owed = attendShift(s.told, c.attendance(s.level, s.mates()))
	}
	pause := refresh
	if s.roll == nil {
		pause = retry
	}
	if c.due(s.attendance.sent.Add(pause)) || c.owes(s.attendance, refresh/3) {
		s.told, s.attendance = c.attendance(s.level, s.mates()), pacer{sent: c.now}
		s.told.Version = s.roll.GetVersion()
		c.send(s.coordinator, s.told)
		c.due(c.now.Add(pause))
	}
}

func (c *Coordinator) rolled(from string, r *wire.Roll) {
	switch s := c.seat; {
	case r.Version == 0:
		c.shown(from, r)
	case !s.is(from, r.Level):
		c.send(from, &wire.Depart{Level: r.Level})
	case s.roll == nil || r.Version > s.roll.Version:
		if !slices.Equal(r.Members, s.mates()) || len(r.Chain) != len(s.roll.GetChain()) {
			c.lookSoon()
		}
		s.roll, c.stale = r, true
		if len(c.led) > 0 {
			c.top().tidy = false
		}
	}
}

func (c *Coordinator) referred(r *wire.Refer) {
	switch {
	case r.To == c.self:
		c.found(r.Members)
		c.sit(r.Above, r.Level+1)
	case r.To != "" || c.seat.roll != nil: // else the coordinator may not have heard yet that it is one
		c.sit(r.To, r.Level)
	}
}

// succeed replaces a coordinator that has gone. All its members have its roll,
// and so choose the same heir without a word.
func (c *Coordinator) succeed() {
	s := c.seat
	left := slices.DeleteFunc(slices.Clone(s.mates()), func(id string) bool { return id == s.coordinator || !c.peers.takesPart(id) })
	if len(left) == 0 || !c.peers.takesPart(c.self) {
		c.leave()
		return
	}
	r := &wire.Refer{Level: s.level, To: left[0], Members: left}
	if chain := s.roll.Chain; len(chain) > 1 && chain[1] != s.coordinator {
		r.Above = chain[1]
	}
	c.referred(r)
}
