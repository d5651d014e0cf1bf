package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Bottleneck returns the operator that holds the sources back although the
// controller has done what it can, and why it can do no more.
func (c *Controller) Bottleneck(g *plan.Graph) (operator, why string) {
	for _, stage := range slices.Backward(g.Stages) { // those before it wait for it
		if m := c.stages[stage.Name]; m != nil && m.bottleneck != "" {
			return stage.Name, m.bottleneck
		}
	}
	return "", ""
}

// Explain says how each peer stands with each operator.
func (c *Controller) Explain(s Situation) *wire.Explanation {
	s = c.follow(s)
	t, now := s.Graph.Topology, c.sketchNow(s)
	now.gaze()
	e := &wire.Explanation{
		Controller:   cmp.Or(string(t.Controller), "ranking"),
		EnergyWeight: t.Weights.Energy, CpuWeight: t.Weights.CPU, CostWeight: t.Weights.Cost,
	}
	for _, stage := range s.Graph.Stages {
		if stage.Helper() {
			continue
		}
		part := now.parts[stage]
		all, utilities := part.all, now.utilities(stage)
		op := &wire.ExplainedOperator{Name: stage.Name, Busy: part.busy}
		if part.measured {
			op.Profile = part.describe(1)
		}
		op.Does, op.Key, op.Query = describe(stage.Op), stage.Op.Key, stage.Op.Query
		for _, in := range stage.Op.From {
			op.From = append(op.From, in.String())
		}
		held := among(all, hosts(s.Plan, stage))
		var harms func(*candidate) bool
		if len(held) > 0 {
			harms = c.harms(stage, held[len(held)-1], all)
		}
		for _, k := range all {
			if k.Browser && !k.Alive { // a closed tab stays a member for a while
				continue
			}
			op.Peers = append(op.Peers, &wire.ExplainedPeer{
				Peer: k.Id, Rank: k.rank, Energy: k.terms.energy, Cpu: k.terms.cpu, Cost: k.terms.cost,
				Chosen: slices.Contains(held, k), Fit: k.standing == fit, Reason: reason(s, stage, k, held, harms), Utility: utilities[k.Id],
			})
		}
		e.Operators = append(e.Operators, op)
	}
	return e
}

// reason says why a peer has a stage or has not, to follow its name.
func reason(s Situation, stage *plan.Stage, k *candidate, held []*candidate, harms func(*candidate) bool) string {
	manual, chosen := s.Plan.GetChoices()[stage.Name], slices.Contains(held, k)
	byHand := manual != nil || s.Graph.Topology.Controller == topology.Manual
	switch {
	case chosen && manual.GetPeer() == k.Id:
		return "runs it, by `migrate`"
	case stage.Each() && k.standing == unfit: // although it may be a stand-in
		return k.why
	case chosen && tied(stage):
		return "runs it, and has " + possession(stage.Connector())
	case chosen && k.standing > wary && !byHand:
		return "runs it for want of another, although it " + k.why
	case chosen && k.standing > wary:
		return "runs it, although it " + k.why
	case chosen:
		return "runs it"
	case k.standing != fit:
		return k.why
	case len(held) == 0:
		return "could run it"
	case k.rank <= held[len(held)-1].rank:
		return "is not needed"
	case byHand:
		return "ranks higher, but the operator is placed by hand"
	case companion(stage) != "":
		return "ranks higher, but a step of a query stays beside its input"
	case stage.Kind == plan.Source:
		return "ranks higher, but a source moves only when it must"
	case stage.Remote() != nil:
		return "ranks higher, but what talks to a server moves only when it must"
	case harms(k):
		return "ranks higher, but the network to it would cost utility"
	}
	return fmt.Sprintf("ranks higher by %.2f; a move takes more than %.2f for %s while records flow, and room for the work",
		k.rank-held[len(held)-1].rank, clearlyBetter, outrankedFor)
}

// describe says what an operator that the compiler has made does.
func describe(op *topology.Operator) string {
	switch {
	case op.Step != nil:
		return op.Step.String()
	case op.Of != "" && op.Script != nil:
		return "calls user-defined functions"
	}
	return ""
}
