package present

import (
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

func presentUtility(u *wire.Utility) (now *float64, _ *api.UtilityDetail) {
	if u == nil {
		return nil, nil
	}
	detail := &api.UtilityDetail{
		Now: u.Now, Best: u.Best, Priority: u.Priority, PriorityCause: u.PriorityCause,
		DelayMs: Rounded(u.DelayMs), HorizonMs: Rounded(u.HorizonMs), Bandwidth: Rounded(u.Bandwidth), CPU: Rounded(u.Cpu), Why: u.Why,
		Path: append([]string{}, u.Path...), Moves: append([]string{}, u.Moves...), Relays: append([]string{}, u.Relays...), Budgets: []api.Budget{},
	}
	for _, b := range u.Budgets {
		detail.Budgets = append(detail.Budgets, api.Budget{Coordinator: b.Coordinator, Operators: b.Operators, Unit: b.Unit, Allowed: b.Allowed, Used: b.Used})
	}
	return &detail.Now, detail
}

// Profile turns an operator's measured rate and cost into what users see.
func Profile(p *wire.Profile) *api.Profile {
	if p == nil {
		return nil
	}
	return &api.Profile{Rate: Rounded(p.Rate), CostUs: Rounded(p.CostUs), Ratio: p.Ratio}
}
