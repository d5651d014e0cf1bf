package cluster

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// A follower keeps the daemon a member of another's cluster: it joins, reports and leaves.
type follower struct {
	*daemon
	leader   *leader
	reporter *reporter
	searcher *searcher
}

// A membership is a daemon's place as a plain member in the cluster of another.
type membership struct {
	coordinator string
	level       uint32
	since       time.Time
	list        *wire.MemberList // nil until the coordinator has answered
	presumed    []string         // the chain until then
	attendance  pacer
	lastSent    *wire.MemberReport
}

func (s *membership) is(coordinator string, level uint32) bool {
	return s != nil && s.coordinator == coordinator && s.level == level
}

// chain returns the coordinators from the membership's level to the top.
func (s *membership) chain() []string {
	if s.list == nil {
		return s.presumed
	}
	return s.list.Chain
}

func (s *membership) members() []string {
	if s == nil {
		return nil
	}
	return s.list.GetMembers()
}

// join makes the daemon a member of another's cluster, and gives up any that it coordinates from that
// level up.
func (f *follower) join(coordinator string, level uint32) {
	// A move seldom changes the top. To say so meanwhile would send two lists to every daemon beneath.
	chain := f.chain()
	presumed := append([]string{coordinator}, chain[min(int(level), len(chain)):]...)
	f.leave()
	if f.led = f.led[:level-1]; coordinator != f.self && f.peers.takesPart(coordinator) && level <= hierarchy.MaxLevels {
		f.parent, f.searcher.pacing = &membership{coordinator: coordinator, level: level, since: f.now, presumed: presumed}, searchPacing{}
		f.due(f.now.Add(patience))
	} else if len(f.led) == 0 {
		f.leader.create(nil)
	}
}

// leave makes the daemon a root, until it joins a cluster again.
func (f *follower) leave() {
	if s := f.parent; s != nil {
		f.send(s.coordinator, &wire.Depart{Level: s.level})
	}
	f.parent, f.searcher.search, f.searcher.seekAt, f.stale = nil, nil, f.after(f.jitter(retry)), true
	for _, cl := range f.led {
		cl.balanced = false
	}
}

// attend tells the coordinator of what has changed, and that the daemon is still there.
func (f *follower) attend() {
	s := f.parent
	if s == nil {
		return
	}
	if f.stale && s.lastSent != nil {
		now := f.reporter.attendance(s.level, s.members())
		// A coordinator needs each link from one end only, so it is the newcomer that hurries.
		measured := f.now.Sub(s.since) < patience && len(now.Metrics.Links) > len(s.lastSent.Metrics.Links)
		s.attendance.owed = max(attendChange(s.lastSent, now), bigIf(measured))
	}
	pause := refresh
	if s.list == nil {
		pause = retry
	}
	if f.due(s.attendance.sent.Add(pause)) || f.reportIsDue(s.attendance, refresh/3) {
		s.lastSent, s.attendance = f.reporter.attendance(s.level, s.members()), pacer{sent: f.now}
		s.lastSent.Version = s.list.GetVersion()
		f.send(s.coordinator, s.lastSent)
		f.due(f.now.Add(pause))
	}
}

func (f *follower) onMemberList(from string, r *wire.MemberList) {
	s := f.parent
	if r.Version != 0 && !s.is(from, r.Level) {
		f.send(from, &wire.Depart{Level: r.Level})
		return
	}
	if r.Version != 0 && hierarchy.SoundIDs(r.Members, 2*hierarchy.MaxMembers) {
		r = patched(s.list, r)
	}
	switch {
	case r == nil: // a list was lost, which a report tells the coordinator
		s.attendance.sent = time.Time{}
	case !hierarchy.SoundMemberList(from, r):
	case r.Version == 0:
		f.searcher.onAnswer(from, r)
	case s.list == nil || r.Version > s.list.Version:
		if s.list == nil || len(r.Chain) != len(s.list.Chain) && int(s.level)-1+len(r.Chain) <= lookLevels {
			f.searcher.lookSoon()
		}
		s.list, f.stale = r, true
		if len(f.led) > 0 {
			f.top().balanced = false
		}
	}
}

func (f *follower) onRefer(r *wire.Refer) {
	switch {
	case r.To == f.self:
		f.leader.create(r.Members)
		f.join(r.Above, r.Level+1)
	case r.To != "" || f.parent.list != nil: // else the coordinator may not have heard yet that it is one
		f.join(r.To, r.Level)
	}
}

// replaceCoordinator replaces one that has gone. All its members have its last MemberList, so they choose the
// same successor without exchanging messages.
func (f *follower) replaceCoordinator() {
	s := f.parent
	left := slices.DeleteFunc(slices.Clone(s.members()), func(id string) bool { return id == s.coordinator || !f.peers.takesPart(id) })
	if len(left) == 0 || !f.peers.takesPart(f.self) {
		f.leave()
		return
	}
	r := &wire.Refer{Level: s.level, To: left[0], Members: left}
	if chain := s.list.Chain; len(chain) > 1 && chain[1] != s.coordinator {
		r.Above = chain[1]
	}
	f.onRefer(r)
}

func (f *follower) onDisband(into string) {
	cl := f.top()
	f.leader.refer(cl, cl.ids(), &wire.Refer{Level: cl.level, To: into})
	f.join(into, cl.level)
}
