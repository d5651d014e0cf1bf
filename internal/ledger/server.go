package ledger

// What an update means to connectors, beyond their checkpoints. A network sink's
// server may be a write ahead of the ledger, and knows records by their lanes.

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
)

// birthsFormat is the first format of descriptions whose heads have births. A keeper that replays
// an entry of the first release must come to the head that the others came to then.
const birthsFormat = 5

// births returns the head's births under next, which takes effect at a revision.
func (l *Ledger) births(next *plan.Graph, revision uint64) map[string]uint64 {
	if next.Topology.StoredIn() < birthsFormat {
		return nil
	}
	births := map[string]uint64{}
	for _, n := range next.Stages {
		switch s := l.place.Stage(n.Name); {
		case !n.Origin():
		case s == nil || !carries(s, next) || s.Rereadable() && l.moved(s, next):
			births[n.Name] = revision
		default:
			births[n.Name] = l.Head().Births[n.Name]
		}
	}
	return births
}

// leavesServer reports whether a network sink reads the lanes of origin, and under
// next will get those records by other lanes, where its server would not know them.
func leavesServer(origin *plan.Stage, next *plan.Graph) bool {
	return slices.ContainsFunc(consumers(origin), func(s *plan.Stage) bool {
		n := next.Stage(s.Name)
		return s.Connector().Networked() && n != nil && !slices.Contains(inputs(n), origin.Unit(0))
	})
}

// readsFile reports whether s, which may be nil, is a file source.
func readsFile(s *plan.Stage) bool {
	return s != nil && s.Kind == plan.Source && s.Connector().UsesFiles()
}

// redivides reports whether n, a stage of the next version or nil, is the source s in other shares.
func redivides(s, n *plan.Stage) bool {
	return n != nil && (s.Divided() || n.Divided()) && s.Connector().Networked() && n.Connector().Networked() && s.Connector().Type == n.Connector().Type
}
