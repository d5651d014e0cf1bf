package observe

import (
	"context"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/present"
)

// Explain implements api.Daemon.
func (o *Observer) Explain(ctx context.Context, name string) (api.Explanation, error) {
	if err := access.RefuseGuest(o.Mesh); err != nil {
		return api.Explanation{}, err
	}
	reply, err := o.Control.Command(ctx, name, &wire.Command{Verb: &wire.Command_Explain_{Explain: &wire.Command_Explain{}}})
	if err != nil {
		return api.Explanation{}, err
	}
	e, status, peers := reply.Explanation, present.Status(o.Control.Peers(), name, reply.Status), o.Control.Peers()
	shown := api.Explanation{
		Name: name, State: status.State, Reason: status.Reason, Bottleneck: status.Bottleneck, Warnings: status.Warnings,
		Controller: e.Controller, Weights: api.Terms{Energy: e.EnergyWeight, CPU: e.CpuWeight, Cost: e.CostWeight}, Decisions: []api.Decision{},
		Utility: status.Utility, UtilityDetail: status.UtilityDetail,
	}
	for _, op := range e.Operators {
		explained := api.ExplainedOperator{Name: op.Name, Busy: present.Rounded(op.Busy), From: append([]string{}, op.From...), Key: op.Key, Does: op.Does, Query: op.Query}
		explained.Profile = present.Profile(op.Profile)
		explained.Channels, explained.Subscription = status.Operators[op.Name].Channels, status.Operators[op.Name].Subscription
		for _, p := range op.Peers {
			explained.Peers = append(explained.Peers, api.Candidate{
				Peer: peers.Name(p.Peer), Rank: present.Rounded(p.Rank), Chosen: p.Chosen, Fit: p.Fit, Eligible: p.Eligible, Reason: p.Reason, Utility: p.Utility,
				Terms: api.Terms{Energy: present.Rounded(p.Energy), CPU: present.Rounded(p.Cpu), Cost: present.Rounded(p.Cost)},
			})
		}
		shown.Operators = append(shown.Operators, explained)
	}
	for _, d := range e.Decisions {
		shown.Decisions = append(shown.Decisions, api.Decision{Time: time.UnixMilli(d.TimeMs), Operator: d.Operator, Kind: d.Kind, Action: d.Action, Cause: d.Cause})
	}
	return shown, nil
}
