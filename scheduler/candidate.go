package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A peer is emptied past one mark, and takes new work only within another, so
// that one which hovers at either does not pass operators back and forth.
const (
	lowBattery  = 20 // percent
	goodBattery = 30

	heavyLoad = 0.9 // the share of the CPU that other programs use
	lightLoad = 0.75
)

// A standing is how willing a peer is to run a stage, the most willing first.
type standing uint8

const (
	fit      standing = iota
	wary              // it keeps what it has, and takes no more
	strained          // by other programs
	drained
	leaving
	shunned // it has let the stage down
	unfit   // it never runs the stage, even if no other can
)

// A candidate is one peer, as judged for one stage.
type candidate struct {
	*wire.Peer
	standing standing
	why      string // unless it is fit; to follow its name
	load     float64
	terms    terms
	rank     float64
}

// judge weighs every peer for a stage, and lists them best first. The list must not be changed.
func (c *Controller) judge(s Situation, stage *plan.Stage) []*candidate {
	if all, judged := c.judged[stage]; judged {
		return all
	}
	all, m := make([]*candidate, len(s.Peers)), c.memory(s, stage)
	priority, _ := c.priority(s)
	noTabs, bounds := barsTabs(s), stage.Op.Place.Allow
	if !stage.Helper() || stage.Buffer != nil || !slices.ContainsFunc(s.Peers, func(p *wire.Peer) bool { return !p.Browser && p.Among(bounds) }) {
		bounds = nil // Unfit lets a helper go beyond the list, which may name only tabs
	}
	for i, p := range s.Peers {
		k := &candidate{Peer: p, load: c.loads.of(p)}
		// What others have reserved lowers a rank as outside load does, but empties no peer.
		held, _ := c.atlas.held(p.Id, "", s.Graph.Topology.Name, priority)
		k.terms = weigh(p, max(k.load, min(k.load+held/float64(max(p.Cores, 1)), heavyLoad)), s.Graph.Topology.Weights)
		k.rank = rank(s.Graph, p, k.terms)
		switch why, grudge := Unfit(s.Graph, stage, s.Plan.GetPins()[stage.Name], p), m.grudges[p.Id]; {
		case why != "":
			k.standing, k.why = unfit, why
		case p.Browser && noTabs != "":
			k.standing, k.why = unfit, noTabs
		case bounds != nil && !p.Among(bounds):
			k.standing, k.why = unfit, "is not in place.allow"
		case s.Now.Before(grudge.until):
			k.standing, k.why = shunned, grudge.why
		default:
			k.standing, k.why = willingness(p, k.load)
		}
		all[i] = k
	}
	slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Compare(b.rank, a.rank) })
	c.judged[stage] = all
	return all
}

// barsTabs says why no tab can take part in a topology, if none can.
func barsTabs(s Situation) string {
	if s.Plan.GetLastInstance() > wire.MaxNumber { // each `recover` adds 2^48
		return "cannot count the instances of a topology that was recovered 16 times; deploy it with --fresh"
	}
	return ""
}

func willingness(p *wire.Peer, load float64) (standing, string) {
	switch charge, mobile := onBattery(p); {
	case p.Leaving:
		return leaving, "is leaving"
	case mobile && charge < lowBattery:
		return drained, fmt.Sprintf("has %.0f%% of its battery left", charge)
	case load > heavyLoad:
		return strained, fmt.Sprintf("gives %.0f%% of its CPU to other programs", 100*load)
	case mobile && charge < goodBattery:
		return wary, fmt.Sprintf("has %.0f%% of its battery left, and takes no new work under %d%%", charge, goodBattery)
	case load > lightLoad:
		return wary, fmt.Sprintf("gives %.0f%% of its CPU to other programs, and takes no new work over %.0f%%", 100*load, 100*lightLoad)
	}
	return fit, ""
}

// onBattery returns the charge of a peer that is running its battery down.
func onBattery(p *wire.Peer) (percent float64, ok bool) {
	m := p.Metrics
	return m.GetBattery(), m != nil && m.Battery != nil && !m.Charging
}

func find(candidates []*candidate, id string) *candidate {
	if i := slices.IndexFunc(candidates, func(k *candidate) bool { return k.Id == id }); i >= 0 {
		return candidates[i]
	}
	return nil
}

// among returns the candidates that have these ids, in their own order.
func among(candidates []*candidate, ids []string) []*candidate {
	return slices.DeleteFunc(slices.Clone(candidates), func(k *candidate) bool { return !slices.Contains(ids, k.Id) })
}

func idsOf(candidates []*candidate) []string {
	ids := make([]string, len(candidates))
	for i, k := range candidates {
		ids[i] = k.Id
	}
	return ids
}
