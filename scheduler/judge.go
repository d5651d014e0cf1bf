package scheduler

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// judge filters and ranks every peer for a stage, and lists them best first. The list must not be changed.
func (c *cycle) judge(s Situation, stage *plan.Stage) []*rank.Candidate {
	if all, judged := c.judged[stage]; judged {
		return all
	}
	ranked, all, m := slices.Clone(c.rank(s)), make([]*rank.Candidate, len(s.Peers)), c.stage(s, stage)
	noTabs, bounds := barsTabs(s), stage.Op.Place.Allow
	if !stage.Helper() || stage.Buffer != nil || !slices.ContainsFunc(s.Peers, func(p *wire.Peer) bool { return !p.Browser && p.Among(bounds) }) {
		bounds = nil // Unfit lets a helper go beyond the list, which may name only tabs
	}
	state := c.gauges.StateBytes(load.Active(s.Plan, stage))
	for i := range ranked {
		k, p := &ranked[i], ranked[i].Peer
		switch why, excluded := filter.Unfit(s.Graph, stage, s.Plan.GetPins()[stage.Name], p), m.exclusions[p.Id]; {
		case why != "":
			k.Standing, k.Why = filter.Ineligible, why
		case p.Browser && noTabs != "":
			k.Standing, k.Why = filter.Ineligible, noTabs
		case bounds != nil && !p.Among(bounds):
			k.Standing, k.Why = filter.Ineligible, "is not in place.allow"
		case s.Now.Before(excluded.until):
			k.Standing, k.Why = filter.Excluded, excluded.why
		default:
			k.Standing, k.Why = filter.StandingOf(p, k.Load, state)
		}
		all[i] = k
	}
	c.judged[stage] = all
	return all
}

// rank ranks every peer, which is the same for all stages, and lists them best first.
func (c *cycle) rank(s Situation) []rank.Candidate {
	if c.ranked != nil {
		return c.ranked
	}
	all := make([]*rank.Candidate, len(s.Peers))
	priority, _ := c.priority(s)
	for i, p := range s.Peers {
		k := &rank.Candidate{Peer: p, Load: c.loads.Of(p.Id)}
		// What others have reserved lowers a rank as outside load does, but never makes a peer lose its operators.
		held, _ := c.view.Reserved(p.Id, "", priority)
		k.Terms = rank.Weigh(p, max(k.Load, min(k.Load+held/float64(max(p.Cores, 1)), filter.HeavyLoad)), s.Graph.Topology.Weights)
		k.Rank, all[i] = rank.Of(s.Graph, p, k.Terms), k
	}
	slices.SortStableFunc(all, func(a, b *rank.Candidate) int { return cmp.Compare(b.Rank, a.Rank) })
	for _, k := range all {
		c.ranked = append(c.ranked, *k)
	}
	return c.ranked
}

// barsTabs says why no tab can take part in a topology, if none can.
func barsTabs(s Situation) string {
	if s.Plan.GetLastInstance() > wire.MaxNumber { // each `recover` adds 2^48
		return "cannot count the instances of a topology that was recovered 16 times; deploy it with --fresh"
	}
	return ""
}
