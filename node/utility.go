package node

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
		DelayMs: rounded(u.DelayMs), HorizonMs: rounded(u.HorizonMs), Bandwidth: rounded(u.Bandwidth), CPU: rounded(u.Cpu), Why: u.Why,
		Path: append([]string{}, u.Path...), Moves: append([]string{}, u.Moves...), Relays: append([]string{}, u.Relays...), Budgets: []api.Budget{},
	}
	for _, b := range u.Budgets {
		detail.Budgets = append(detail.Budgets, api.Budget{Coordinator: b.Coordinator, Operators: b.Operators, Unit: b.Unit, Allowed: b.Allowed, Used: b.Used})
	}
	return &detail.Now, detail
}

func presentProfile(p *wire.Profile) *api.Profile {
	if p == nil {
		return nil
	}
	return &api.Profile{Rate: rounded(p.Rate), CostUs: rounded(p.CostUs), Ratio: p.Ratio}
}
