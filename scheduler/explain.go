package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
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
	t, now := s.Graph.Topology, c.modelNow(s)
	now.scorePresent()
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
		op := &wire.ExplainedOperator{Name: stage.Name, Busy: part.Busy}
		if part.Measured {
			op.Profile = part.describe(1)
		}
		op.Does, op.Key, op.Query = describe(stage.Op), stage.Op.Key, stage.Op.Query
		for _, in := range stage.Op.From {
			op.From = append(op.From, in.String())
		}
		held := rank.Among(all, hosts(s.Plan, stage))
		var worsens func(*rank.Candidate) bool
		if len(held) > 0 {
			worsens = c.worsens(stage, held[len(held)-1], all)
		}
		for _, k := range all {
			if k.Browser && !k.Alive { // a closed tab stays a member for a while
				continue
			}
			op.Peers = append(op.Peers, &wire.ExplainedPeer{
				Peer: k.Id, Rank: k.Rank, Energy: k.Terms.Energy, Cpu: k.Terms.CPU, Cost: k.Terms.Cost,
				Chosen: slices.Contains(held, k), Fit: k.Standing == filter.Fit, Reason: reason(s, stage, k, held, worsens), Utility: utilities[k.Id],
			})
		}
		e.Operators = append(e.Operators, op)
	}
	return e
}

// reason says why a peer has a stage or has not, to follow its name.
func reason(s Situation, stage *plan.Stage, k *rank.Candidate, held []*rank.Candidate, worsens func(*rank.Candidate) bool) string {
	manual, chosen := s.Plan.GetChoices()[stage.Name], slices.Contains(held, k)
	byHand := manual != nil || s.Graph.Topology.Controller == topology.Manual
	switch {
	case chosen && manual.GetPeer() == k.Id:
		return "runs it, by `migrate`"
	case stage.Each() && k.Standing == filter.Ineligible: // although it may be a stand-in
		return k.Why
	case chosen && filter.Tied(stage):
		return "runs it, and has " + filter.Possession(stage.Connector())
	case chosen && k.Standing > filter.Marginal && !byHand:
		return "runs it for want of another, although it " + k.Why
	case chosen && k.Standing > filter.Marginal:
		return "runs it, although it " + k.Why
	case chosen:
		return "runs it"
	case k.Standing != filter.Fit:
		return k.Why
	case len(held) == 0:
		return "could run it"
	case k.Rank <= held[len(held)-1].Rank:
		return "is not needed"
	case byHand:
		return "ranks higher, but the operator is placed by hand"
	case companion(stage) != "":
		return "ranks higher, but a step of a query stays beside its input"
	case stage.Kind == plan.Source:
		return "ranks higher, but a source moves only when it must"
	case stage.Remote() != nil:
		return "ranks higher, but what talks to a server moves only when it must"
	case worsens(k):
		return "ranks higher, but the network to it would cost utility"
	}
	return fmt.Sprintf("ranks higher by %.2f; a move takes more than %.2f for %s while records flow, and room for the work",
		k.Rank-held[len(held)-1].Rank, clearlyBetter, outrankedFor)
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
