package scheduler

import (
	"fmt"
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
)

const (
	defaultThreshold = 0.1
	jitter           = 0.002 // seconds; a smaller gain may be an error of measurement
)

// An assessment is the outcome of a descent.
type assessment struct {
	model   *graphModel
	best    arrangement
	onLAN   bool // the topology is, or its delay does not count
	budgets []*wire.Budget
	verdict
}

// A verdict says where the topology should go. Without a cause, it should stay.
type verdict struct {
	target arrangement
	cause  string
}

// A trigger is a topology's `reconfigure:`, applied to how it is doing and could.
type trigger struct {
	topology.Reconfigure
	now, best mapping.Score
}

func newTrigger(t *topology.Topology, now, best mapping.Score) trigger {
	if t.Reconfigure == nil {
		return trigger{topology.Reconfigure{Threshold: new(defaultThreshold)}, now, best}
	}
	return trigger{*t.Reconfigure, now, best}
}

// budget is the utility that may be lost.
func (t trigger) budget() float64 {
	if t.Threshold == nil {
		return math.Inf(1)
	}
	return *t.Threshold * math.Abs(t.best.Utility)
}

// fires says why a mapping with the score s should give way to the best, if it should.
func (t trigger) fires(s mapping.Score) string {
	switch {
	case !discernible(t.best, s):
	case s.Excess > 0 && t.best.Excess < (1-defaultThreshold)*s.Excess && s.Narrowest < t.MinBandwidth:
		return fmt.Sprintf("a link offers %s, under the bound of %s", bitRate(s.Narrowest), bitRate(t.MinBandwidth))
	case s.Excess > 0 && t.best.Excess < (1-defaultThreshold)*s.Excess:
		return fmt.Sprintf("the delay is %.0f ms, over the bound of %s", 1000*s.Delay, t.MaxDelay)
	case t.best.Utility-s.Utility > t.budget():
		return fmt.Sprintf("utility is %.3g, and could be %.3g", s.Utility, t.best.Utility)
	case t.Threshold != nil && t.best.Utility == s.Utility && s.Delay-t.best.Delay > max(local, *t.Threshold*s.Delay) && s.Utility == 0:
		return fmt.Sprintf("the delay is %.0f ms, and could be %.0f", 1000*s.Delay, 1000*t.best.Delay)
	case t.Threshold != nil && t.best.Utility == 0 && s.Utility == 0 && s.Bandwidth < (1-*t.Threshold)*t.best.Bandwidth:
		return fmt.Sprintf("a link offers %.0f%% of what it needs, and could offer %.0f%%", 100*s.Bandwidth, 100*t.best.Bandwidth)
	}
	return ""
}

// discernible reports whether two scores differ by more than measurements waver.
func discernible(a, b mapping.Score) bool {
	apart := func(x, y float64) bool { return min(x, y) < (1-mapping.Tolerance)*max(x, y) }
	return math.Abs(a.Delay-b.Delay) > jitter || apart(a.Bandwidth, b.Bandwidth) || apart(a.CPU, b.CPU) || apart(a.Excess, b.Excess)
}

func bitRate(bytes float64) string { return fmt.Sprintf("%.3g Mbps", bytes*8/1e6) }

// assess decides what follows from a finished descent. If one cluster can fix the trouble by moving its
// own operators, that is preferred, since it moves the fewest and the least far.
func (d *descent) assess() *assessment {
	b := d.final
	if !d.shortlisted { // else a repair would rest on guesses, where the best does not
		b = d.problem(slices.Concat(d.best.sites(), d.neighbours())...)
	}
	t := newTrigger(d.Graph.Topology, b.score(d.present), b.score(d.best))
	if d.firstNetworkDelay == nil {
		d.firstNetworkDelay = &t.best.Network
	}
	calm := b.AsGood(t.now, t.best, d.networkAllowance(local)) && (t.budget() > 0 || t.now.Network <= local)
	a := &assessment{model: d.graphModel, best: d.best, onLAN: t.now.Network <= d.networkAllowance(local)}
	a.budgets, a.verdict = d.checkBudgets(b, t, calm)
	switch cause, direct := t.fires(t.now), (arrangement{at: d.present.at}); {
	case a.cause != "":
	case cause != "" && !calm:
		if a.verdict = (verdict{d.target(), cause}); t.fires(d.final.score(a.target)) != "" {
			a.target = d.best
		}
	case len(d.present.relays) > 0 && !t.now.Better(b.score(direct)):
		a.verdict = verdict{direct, "the direct links are as good again"}
	}
	return a
}

// checkBudgets returns each cluster's budget. If one has overrun its own, and moves within it would be
// enough, the verdict has those moves.
func (d *descent) checkBudgets(b *problem, t trigger, calm bool) (budgets []*wire.Budget, v verdict) {
	for _, home := range d.homes(d.present) {
		budget, repair := d.divide(b, t, home, calm)
		if budget == nil {
			continue
		}
		budgets = append(budgets, budget)
		after := b.score(repair)
		over := budget.Used > budget.Allowed && (t.Threshold != nil || t.now.Excess > 0)
		if over && v.cause == "" && discernible(after, t.now) && t.fires(after) == "" {
			v = verdict{repair, fmt.Sprintf("the cluster of %s has used %.3g of its budget of %.3g %s", budget.Coordinator, budget.Used, budget.Allowed, budget.Unit)}
		}
	}
	return budgets, v
}

// inertiaTowards returns that of the stage which is the hardest to move there.
func (k *graphModel) inertiaTowards(a arrangement) float64 {
	inertia := 1.0
	for n, site := range a.at {
		if site != k.present.at[n] {
			inertia = max(inertia, k.vertices[n].Inertia())
		}
	}
	return inertia
}

// neighbours lists the members of the clusters that the topology is in.
func (k *graphModel) neighbours() (sites []network.Cluster) {
	for _, home := range k.homes(k.present) {
		sites = append(sites, k.view.Members(home)...)
	}
	return sites
}

// divide gives a cluster its part of the budget, by how many of the movable vertices it has.
// What it has used is what it could win back by moving them within itself, as repair does.
func (d *descent) divide(b *problem, t trigger, home network.Cluster, calm bool) (_ *wire.Budget, repair arrangement) {
	budget := &wire.Budget{Coordinator: d.Peers.Name(home.Peer), Level: home.Level}
	inside := func(site network.Cluster) bool { return d.view.HomeOf(site.Peer) == home.Peer }
	within := *b.Problem
	within.Vertices, within.Sites = slices.Clone(b.Vertices), slices.Clone(b.Sites)
	var movable float64
	for n, v := range d.vertices {
		fits := slices.Clone(b.Vertices[n].Fits)
		for i, site := range b.sites {
			fits[i].Allowed = fits[i].Allowed && inside(site) && inside(d.present.at[n])
		}
		if within.Vertices[n].Fits = fits; v.movable {
			movable++
		}
		if v.movable && inside(d.present.at[n]) {
			budget.Operators = append(budget.Operators, v.Stage.Name)
		}
	}
	if budget.Operators == nil || t.Threshold == nil && t.MaxDelay == 0 {
		return nil, repair
	}
	m := b.mapping(d.present)
	if !calm {
		m, _ = within.Search(m, d.effort())
		m = within.Settle(m, 0, d.effort())
	}
	share, after := float64(len(budget.Operators))/movable, b.Score(m)
	if t.Threshold == nil || t.now.Delay > t.MaxDelay.Seconds() && t.MaxDelay > 0 {
		budget.Unit, budget.Allowed, budget.Used = "ms", 1000*share*max(t.MaxDelay.Seconds()-t.best.Delay, 0), 1000*max(t.now.Delay-after.Delay, 0)
	} else {
		budget.Unit, budget.Allowed, budget.Used = "utility", share*t.budget(), max(after.Utility-t.now.Utility, 0)
	}
	budget.Operators = slices.Compact(budget.Operators)
	return budget, b.arrangement(m)
}
