package supervise

import (
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// reportGrace is how long an instance that has left the plan may still report.
const reportGrace = 10 * time.Second

// A tally holds the latest report of each instance. Stateless instances commit
// nothing, so their counts outlive them only by being added up here, and noted in the ledger.
type tally struct {
	base    map[string]*wire.Counts // by stage: of instances that are forgotten
	members map[uint64]*member
}

type member struct {
	*wire.Instance
	report *wire.Report
	noted  *wire.Counts // in the ledger, when the supervisor began
	since  time.Time
	left   time.Time
}

// newTally goes on from what the last supervisor has stored.
func newTally(now time.Time, v ledger.View) tally {
	t := tally{base: ledger.Retired(v.Head.Plan, v.Notes), members: map[uint64]*member{}}
	t.follow(now, v.Placement)
	for _, noted := range v.Notes.GetTallies() {
		if m := t.members[noted.Instance]; m != nil {
			m.noted = noted.Counts
		}
	}
	return t
}

// notes returns the counts as the ledger stores them, in a fixed order.
func (t tally) notes() (tallies []*wire.Tally) {
	for _, stage := range slices.Sorted(maps.Keys(t.base)) {
		tallies = append(tallies, &wire.Tally{Stage: stage, Counts: t.base[stage]})
	}
	for _, id := range slices.Sorted(maps.Keys(t.members)) {
		tallies = append(tallies, &wire.Tally{Stage: t.members[id].Stage, Instance: id, Counts: t.members[id].counts()})
	}
	return slices.DeleteFunc(tallies, func(n *wire.Tally) bool { return n.Counts.GetIn() == 0 })
}

// follow notes the instances that a plan adds and drops.
func (t tally) follow(now time.Time, p *plan.Placement) {
	for _, in := range p.Head.Plan.Instances {
		if t.members[in.Id] == nil {
			t.members[in.Id] = &member{Instance: in, since: now}
		}
	}
	for id, m := range t.members {
		switch {
		case p.Instance(id) != nil:
		case m.left.IsZero():
			m.left = now
		case now.Sub(m.left) > reportGrace:
			m.addTo(t.base)
			delete(t.members, id)
		}
	}
	maps.DeleteFunc(t.base, func(stage string, _ *wire.Counts) bool { return p.Stage(stage) == nil })
}

// take keeps a report, and says so, if it is its instance's latest.
func (t tally) take(peer string, r *wire.Report) bool {
	m := t.members[r.Instance]
	if m == nil || m.Peer != peer || r.Number <= m.report.GetNumber() {
		return false
	}
	m.report = r
	return true
}

// report returns an instance's latest report, or nil.
func (t tally) report(id uint64) *wire.Report {
	if m := t.members[id]; m != nil {
		return m.report
	}
	return nil
}

// retired adds up, by stage, the counts of all instances but those that remain.
func (t tally) retired(remain []*wire.Instance) map[string]*wire.Counts {
	counts := maps.Clone(t.base)
	for id, m := range t.members {
		if !slices.ContainsFunc(remain, func(in *wire.Instance) bool { return in.Id == id }) {
			m.addTo(counts)
		}
	}
	return counts
}

func (m *member) counts() *wire.Counts {
	if c := m.report.GetCounts(); c != nil && c.In >= m.noted.GetIn() {
		return c
	}
	return m.noted
}

func (m *member) addTo(counts map[string]*wire.Counts) {
	if c := m.counts(); c != nil {
		counts[m.Stage] = c.Plus(counts[m.Stage])
	}
}
