package cluster

import (
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// A leader keeps the members of the clusters that the daemon coordinates, and sends them its MemberLists.
type leader struct {
	*daemon
	version uint64    // of the last MemberList
	busy    time.Time // until then it pays off the optional inquiries that it has answered
}

// A daemon answers one optional inquiry in each answerEvery, and may be answerBurst ahead of that. So those
// who look for a nearer cluster cost the top of a tree no more in a large mesh than in a small one.
const (
	answerEvery = time.Second
	answerBurst = 16
)

// A ledCluster is a cluster that this daemon coordinates.
type ledCluster struct {
	level    uint32
	members  map[string]*member   // the coordinator among them
	sorted   []string             // their ids; nil when out of date
	changed  time.Time            // when the members, or the sizes of their clusters, last did
	crowded  time.Time            // since when they have been too many
	list     *wire.MemberList     // the last that was sent
	winners  map[string]string    // the daemon with the best bid, by tab
	table    *hierarchy.Distances // nil when out of date
	balanced bool                 // it needed no rebalancing, and nothing has changed since
}

type member struct {
	*wire.MemberReport // nil while it is only expected
	until              time.Time
	told               *wire.MemberList // the last that it was sent
	listed             time.Time        // when a report of its own was last answered with news that was not urgent
}

// ids lists the members in order. The list must not be changed.
func (cl *ledCluster) ids() []string {
	if cl.sorted == nil {
		cl.sorted = slices.Sorted(maps.Keys(cl.members))
	}
	return cl.sorted
}

func (cl *ledCluster) distances() *hierarchy.Distances {
	if cl.table == nil {
		attends := make([]*wire.MemberReport, len(cl.members))
		for i, id := range cl.ids() {
			attends[i] = cl.members[id].MemberReport
		}
		cl.table = hierarchy.NewDistances(cl.ids(), attends)
	}
	return cl.table
}

// update takes a member's new report. A daemon that moves between two clusters beneath is counted in
// neither for a moment, so a new size is a change that the cluster must be calm after.
func (cl *ledCluster) update(now time.Time, m *member, a *wire.MemberReport) {
	if len(m.GetMembers()) != len(a.Members) {
		cl.changed = now
	}
	m.MemberReport, cl.table, cl.balanced = a, nil, false
}

// create starts a cluster above the daemon's others.
func (l *leader) create(expected []string) {
	cl := &ledCluster{level: uint32(len(l.led) + 1), members: map[string]*member{l.self: {}}}
	l.led = append(l.led, cl)
	l.expect(cl, expected)
}

// expect counts members that are on their way, so that the cluster is not judged without them.
func (l *leader) expect(cl *ledCluster, ids []string) {
	for _, id := range ids {
		if cl.members[id] == nil && l.peers.takesPart(id) {
			cl.members[id] = &member{until: l.after(patience)}
		}
	}
	l.membersChanged(cl)
}

// membersChanged must follow each change of a cluster's members.
func (l *leader) membersChanged(cl *ledCluster) {
	cl.changed, cl.sorted, cl.table, cl.balanced, l.stale = l.now, nil, nil, false, true
	l.due(l.now.Add(calm))
	if len(cl.members) <= l.size+1 {
		cl.crowded = l.now
	}
}

func (l *leader) drop(cl *ledCluster, id string) {
	if cl.members[id] != nil {
		delete(cl.members, id)
		l.membersChanged(cl)
	}
}

func (l *leader) onMemberReport(from string, a *wire.MemberReport) {
	cl := l.cluster(a.Level)
	if cl == nil || cl.members[from] == nil && len(cl.members) >= 2*l.size {
		l.send(from, &wire.Refer{Level: a.Level})
		return
	}
	m := cl.members[from]
	if m == nil {
		m = new(member)
		cl.members[from] = m
		l.membersChanged(cl)
	}
	cl.update(l.now, m, a)
	m.until, l.stale = l.now.Add(lapse), true
	if a.Version != m.told.GetVersion() {
		m.told = nil // it was lost, or is still on its way
	}
	switch {
	case cl.list == nil || cl.list.Version == a.Version || !slices.Equal(cl.list.Members, cl.ids()): // in the last case a new one follows
	case a.Version == 0:
		l.tell(from, m, cl.list)
	case l.now.Sub(m.listed) >= relist:
		m.listed = l.now
		l.tell(from, m, cl.list)
	}
}

// tell sends a member a list, as its difference from the last.
func (l *leader) tell(id string, m *member, list *wire.MemberList) {
	l.send(id, difference(m.told, list))
	m.told = list
}

// sendLists tells the members of each cluster what has changed. Only a new top or a tab's new home is urgent.
// The rest waits for each member's next report, or every change would cost a list for each.
func (l *leader) sendLists() {
	if !l.stale || len(l.led) == 0 {
		return
	}
	chain, homes := l.chain(), l.homes()
	for i, cl := range l.led {
		ids := cl.ids()
		old := cl.list
		urgent := old == nil || len(old.Chain) != len(chain[i:]) || old.Chain[len(old.Chain)-1] != chain[len(chain)-1] || !maps.Equal(old.Homes, homes)
		if !urgent && slices.Equal(old.Members, ids) && slices.Equal(old.Chain, chain[i:]) {
			continue
		}
		l.version++
		cl.list = &wire.MemberList{Level: cl.level, Version: l.version, Members: ids, Chain: chain[i:], Homes: homes}
		for _, id := range ids {
			if m := cl.members[id]; id != l.self && m.MemberReport != nil && (urgent || m.Version == 0) {
				l.tell(id, m, cl.list)
			}
		}
	}
}

// onInquiry answers with a MemberList that has no version.
func (l *leader) onInquiry(from wire.Address, q *wire.Inquiry) {
	if q.Optional && !l.affordAnswer() {
		return
	}
	list := &wire.MemberList{Level: q.Level}
	if cl := l.cluster(q.Level); cl != nil {
		list.Members = cl.ids()
		for _, id := range list.Members {
			if q.Reservations {
				list.Reservations = append(list.Reservations, cl.members[id].GetMetrics().GetReservations()...)
			}
		}
	} else if s := l.parent; from.Actor == wire.CoordinatorActor && s != nil && s.level == q.Level && s.list != nil {
		list.Members = s.list.Members
	} else if q.Level == 0 && l.peers.takesPart(l.self) {
		list.Members, list.Chain, list.Homes = []string{l.self}, l.chain(), l.homes()
	}
	l.mail = append(l.mail, wire.Mail{To: from, Body: list})
}

// affordAnswer counts an optional inquiry, unless there have been too many.
func (l *leader) affordAnswer() bool {
	owed := max(l.busy.Sub(l.now), 0)
	if owed >= answerBurst*answerEvery {
		return false
	}
	l.busy = l.now.Add(owed + answerEvery)
	return true
}

// refer sends members on. Their new coordinator hears first, so that it is ready for them.
func (l *leader) refer(cl *ledCluster, ids []string, r *wire.Refer) {
	if cl.members[r.To] != nil {
		l.send(r.To, r)
	}
	for _, id := range ids {
		if id != l.self && id != r.To {
			l.send(id, &wire.Refer{Level: r.Level, To: r.To})
		}
		if id != l.self {
			l.drop(cl, id)
		}
	}
}
