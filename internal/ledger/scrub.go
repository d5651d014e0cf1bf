package ledger

// A deploy that was stored with its secrets written out is replaced by the same one with
// placeholders. That takes an admin, since hosts run only what one has signed.

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Deploys returns the ids of the deploy in force and of any that waits, and reports
// whether one of them has secrets written out.
func (l *Ledger) Deploys() (ids []string, exposed bool) {
	for _, g := range l.versions() {
		ids, exposed = append(ids, g.Deploy.Id), exposed || g.Topology.Exposed()
	}
	return ids, exposed
}

// versions returns the graph in force, and then any that waits.
func (l *Ledger) versions() []*plan.Graph {
	graphs := []*plan.Graph{l.place.Graph}
	if update := l.Head().Update; update != nil {
		if next, err := plan.Read(update.Deploy, update.Published...); err == nil { // install has read it
			graphs = append(graphs, next)
		}
	}
	return graphs
}

// scrub replaces the latest deploy, which is the one that Sources gives. Instances start anew, as
// after a crash, and so ask for the secrets. Nothing else changes, in whatever state the topology is.
func (l *Ledger) scrub(s *wire.Scrub) {
	versions := l.versions()
	old := versions[len(versions)-1]
	next, err := plan.Read(s.Deploy, old.Published...)
	if err != nil || !old.Topology.Exposed() || !l.Head().Is(next.Deploy) || next.Deploy.Id != old.Deploy.Id || next.Deploy.Deployer != old.Deploy.Deployer ||
		len(next.Stages) != len(old.Stages) || slices.ContainsFunc(old.Stages, func(s *plan.Stage) bool { return !carries(s, next) }) {
		return
	}
	l.store.Delete(codeKey(old.Topology.Sources))
	if next.Topology.Sources != "" {
		l.store.Set(codeKey(next.Topology.Sources), s.Archive)
	}
	if l.Head().Update != nil {
		l.edit(func(h *wire.Head) { h.Update.Deploy = s.Deploy })
		return
	}
	l.fence()
	l.place = plan.Place(next, l.Head())
	l.edit(func(h *wire.Head) { h.Deploy, h.Plan.Instances = s.Deploy, nil })
}
