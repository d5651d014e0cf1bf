package harness

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// replaceGiven changes g's topology so that it has one instance of each source, and a source in place of
// each operator that is given. Connectors keep their settings, by which the compiler decides how event time passes.
func replaceGiven(g *plan.Graph, given []Given) {
	for _, op := range g.Topology.Operators {
		stage := g.Stage(op.Name)
		switch {
		case stage.Kind == plan.Source && stage.Connector() != nil:
			op.Place.Each, op.Partitions = nil, 0
		case stage.Kind == plan.Source, slices.ContainsFunc(given, func(g Given) bool { return g.Operator == op.Name }):
			*op = standIn(g, stage)
		}
	}
}

// standIn returns a source with the same outputs as a stage. It is never opened or run.
func standIn(g *plan.Graph, stage *plan.Stage) topology.Operator {
	op := topology.Operator{Name: stage.Name, OutputSettings: stage.Op.OutputSettings, ErrorSettings: stage.Op.ErrorSettings, Browser: topology.BrowserNever}
	if stage.Live() || hasSideOutputs(g.Topology, op.Name) { // which only a script may have
		op.Script, op.Timeout = &topology.Script{}, time.Second
	} else {
		op.Source = &topology.Connector{Type: "file", Format: topology.FormatJSONL, Abilities: topology.Abilities{Medium: topology.Files}}
	}
	return op
}

func hasSideOutputs(t *topology.Topology, name string) bool {
	return slices.ContainsFunc(t.Operators, func(op *topology.Operator) bool {
		return slices.ContainsFunc(op.From, func(in topology.Input) bool {
			return in.Operator == name && in.Port != "" && in.Port != record.ErrorsPort
		})
	})
}

// ends reports whether an input ends after its last step, as a file does. So does a table, since its joins wait for that.
func ends(g *plan.Graph, stage *plan.Stage) bool {
	if stage.Changes() {
		return stage.Op.Source.ReadOnce()
	}
	if !stage.Live() || stage.Op.Source.UsesStream() {
		return true
	}
	return slices.ContainsFunc(g.Stages, func(join *plan.Stage) bool {
		return slices.ContainsFunc(join.Op.From, func(in topology.Input) bool {
			return join.Table(in.Operator) && slices.Contains(g.Topology.Upstream(g.Topology.Operator(in.Operator)), stage.Op)
		})
	})
}
