package supervise

import (
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// reportGrace is how long an instance that has left the plan may still report.
const reportGrace = 10 * time.Second

// A tally holds the latest report of each instance. Stateless instances commit
// nothing, so their counts outlive them only by being added up here.
type tally struct {
	base    map[string]*wire.Counts // by stage: of instances that are forgotten
	members map[uint64]*member
}

type member struct {
	*wire.Instance
	report *wire.Report
	since  time.Time
	left   time.Time
}

func newTally(retired map[string]*wire.Counts) tally {
	t := tally{base: map[string]*wire.Counts{}, members: map[uint64]*member{}}
	maps.Copy(t.base, retired)
	return t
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

func (m *member) addTo(counts map[string]*wire.Counts) {
	if c := m.report.GetCounts(); c != nil {
		counts[m.Stage] = c.Plus(counts[m.Stage])
	}
}
