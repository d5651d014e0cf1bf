package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/internal/optimize"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// Utility says what a topology is worth where it is, what it could be, and why.
func Utility(snapshot Snapshot) *wire.Utility {
	c := newCycle(snapshot)
	s := c.follow(snapshot.Situation)
	priority, cause := c.priority(s)
	var k *optimize.Model
	if a := c.lastAssessment(s); a != nil && a.Model.Priority == priority && s.Now.Sub(a.Model.Now) < assessEvery {
		k = a.Model // which saves work, since `status` may be asked often
	} else {
		k = c.modelNow(s)
	}
	u := k.Account(c.assessment)
	u.PriorityCause = cause
	return u
}

// Explain gives, for each operator, every peer's rank and why it does or does not run there.
func Explain(snapshot Snapshot) *wire.Explanation {
	c := newCycle(snapshot)
	s := c.follow(snapshot.Situation)
	t, now := s.Graph.Topology, c.modelNow(s)
	now.ScorePresent()
	e := &wire.Explanation{
		Controller:   cmp.Or(string(t.Controller), "ranking"),
		EnergyWeight: t.Weights.Energy, CpuWeight: t.Weights.CPU, CostWeight: t.Weights.Cost,
	}
	for _, stage := range s.Graph.Stages {
		if stage.Helper() {
			continue
		}
		all := c.judge(s, stage)
		op, utilities := now.ExplainStage(stage)
		op.Does, op.Key, op.Query = describe(stage.Op), stage.Op.Key, stage.Op.Query
		for _, in := range stage.Op.From {
			op.From = append(op.From, in.String())
		}
		held := rank.Among(all, hosts(s.Plan, stage))
		var worsens func(*rank.Candidate) bool
		if len(held) > 0 {
			worsens = c.lastAssessment(s).Worsens(stage, held[len(held)-1], all)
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
	case rank.Companion(stage) != "":
		return "ranks higher, but a step of a query stays beside its input"
	case stage.Kind == plan.Source:
		return "ranks higher, but a source moves only when it must"
	case stage.Remote() != nil:
		return "ranks higher, but what talks to a server moves only when it must"
	case worsens(k):
		return "ranks higher, but the network to it would cost utility"
	}
	return fmt.Sprintf("ranks higher by %.2f; a move takes more than %.2f for %s while records flow, and room for the work",
		k.Rank-held[len(held)-1].Rank, rank.ClearlyBetter, outrankedFor)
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
