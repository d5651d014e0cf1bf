package optimize

import (
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
)

// checkBudgets returns each cluster's budget. If one has overrun its own, and moves within it would be
// enough, the verdict has those moves.
func (d *Descent) checkBudgets(b *problem, t trigger, calm bool) (budgets []*wire.Budget, v Verdict) {
	for _, home := range d.homes(d.present) {
		budget, repair := d.divide(b, t, home, calm)
		if budget == nil {
			continue
		}
		budgets = append(budgets, budget)
		after := b.score(repair)
		over := budget.Used > budget.Allowed && (t.Threshold != nil || t.now.Excess > 0)
		if over && v.Cause == "" && t.now.Cuts == 0 && discernible(after, t.now) && t.fires(after) == "" {
			v = Verdict{repair, fmt.Sprintf("the cluster of %s has used %.3g of its budget of %.3g %s", budget.Coordinator, budget.Used, budget.Allowed, budget.Unit)}
		}
	}
	return budgets, v
}

// neighbours lists the members of the clusters that the topology is in.
func (k *Model) neighbours() (sites []network.Cluster) {
	for _, home := range k.homes(k.present) {
		sites = append(sites, k.View.Members(home)...)
	}
	return sites
}

// divide gives a cluster its part of the budget, by how many of the movable vertices it has.
// What it has used is what it could win back by moving them within itself, as repair does.
func (d *Descent) divide(b *problem, t trigger, home network.Cluster, calm bool) (_ *wire.Budget, repair arrangement) {
	budget := &wire.Budget{Coordinator: d.Peers.Name(home.Peer), Level: home.Level}
	inside := func(site network.Cluster) bool { return d.View.HomeOf(site.Peer) == home.Peer }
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
	if !calm && discernible(t.best, t.now) {
		m = within.Settle(within.Place(m, d.effort()), 0, d.effort())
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
