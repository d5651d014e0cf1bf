package optimize

import (
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
)

// explainedPeers is for how many peers of a stage Explain gives the utility.
const explainedPeers = 64

// Account says what the topology is worth where it is, what it could be, and why. a is the
// latest assessment, or nil.
func (k *Model) Account(a *Assessment) *wire.Utility {
	peers := k.Current.Peers
	now, best := k.ScorePresent(), k.present
	u := &wire.Utility{Now: now.Utility, DelayMs: 1000 * now.Delay, Bandwidth: now.Bandwidth, Cpu: now.CPU}
	if u.Priority = k.Priority; k.Formula == nil {
		u.HorizonMs = 1000 * k.horizon
	}
	var pending string
	if a != nil && slices.Equal(a.Model.present.at, k.present.at) {
		best, pending, u.Budgets = a.best, a.Cause, a.budgets
	}
	b := k.problem(best.sites()...)
	if !b.score(best).Better(now) {
		best = k.present
	}
	u.Best, u.Why = b.score(best).Utility, k.limit(b, now)+" "+k.prospect(b, now, b.score(best), pending)
	for _, n := range b.Path(b.mapping(k.present)) {
		u.Path = append(u.Path, k.vertices[n].Stage.Name+"@"+peers.Name(k.present.at[n].Peer))
	}
	for n, site := range best.at {
		if from := k.present.at[n]; site != from {
			u.Moves = append(u.Moves, fmt.Sprintf("%s from %s to %s", k.vertices[n].Stage.Name, peers.Name(from.Peer), peers.Name(site.Peer)))
		}
	}
	for _, r := range best.Relays {
		if !slices.ContainsFunc(k.present.Relays, func(old *wire.Relay) bool { return old.A == r.A && old.B == r.B && old.Via == r.Via }) {
			u.Moves = append(u.Moves, RelayName(peers, r)+" to "+peers.Name(r.Via)+" as a relay")
		}
	}
	for _, r := range k.present.Relays {
		u.Relays = append(u.Relays, RelayName(peers, r)+" is relayed by "+peers.Name(r.Via))
	}
	return u
}

// limit says what holds the utility down.
func (k *Model) limit(b *problem, now mapping.Score) string {
	for _, f := range b.Flows(b.mapping(k.present)) {
		if b.Way(f.From, f.To).Cut() {
			return fmt.Sprintf("%s cannot reach %s.", k.Peers.Name(b.sites[f.From].Peer), k.Peers.Name(b.sites[f.To].Peer))
		}
	}
	if now.CPU < now.Bandwidth {
		return fmt.Sprintf("Its busiest peer has %.0f%% of the CPU that it needs.", 100*now.CPU)
	}
	for _, f := range b.Flows(b.mapping(k.present)) {
		if now.Bandwidth < 1 && f.Bandwidth <= now.Bandwidth*f.Bytes*(1+1e-9) {
			return fmt.Sprintf("The link from %s to %s offers %s of the %s that it needs.",
				k.Peers.Name(b.sites[f.From].Peer), k.Peers.Name(b.sites[f.To].Peer), bitRate(f.Bandwidth), bitRate(f.Bytes))
		}
	}
	return fmt.Sprintf("By the controller's model, a record takes %.1f ms, of which up to %.1f are on the network.", 1000*now.Delay, 1000*now.Network)
}

// prospect says what is done about that. pending is the cause of a move that is being weighed.
func (k *Model) prospect(b *problem, now, best mapping.Score, pending string) string {
	switch controller := k.Graph.Topology.Controller; {
	case !best.Better(now):
		return "No better mapping is known."
	case controller != topology.Ranking:
		return fmt.Sprintf("It stays, since the controller is %s.", controller)
	case pending != "":
		return "It is mapped anew if this lasts: " + pending + "."
	case b.AsGood(now, best, k.networkAllowance(local)):
		return "The network makes little difference, so rank decides."
	}
	return "It stays, since that is within what `reconfigure:` allows."
}

// utilities returns, by peer, the utility with a stage there and all else where it is.
func (k *Model) utilities(stage *plan.Stage) map[string]*float64 {
	n := slices.IndexFunc(k.vertices, func(v vertex) bool { return v.Stage == stage })
	if n < 0 || k.Self == "" || k.vertices[n].group != 0 {
		return nil
	}
	var sites []network.Cluster
	for _, p := range k.vertices[n].all {
		if told := k.View.Clustered(p.Id); p.Standing != filter.Ineligible && len(sites) < explainedPeers && (told || p.Id == k.present.at[n].Peer || k.View.Link(k.Self, p.Id) != nil) {
			sites = append(sites, network.Cluster{Peer: p.Id})
		}
	}
	b, utilities := k.problem(sites...), map[string]*float64{}
	m := b.mapping(k.present)
	for _, site := range sites {
		m.At[n] = b.index[site]
		utilities[site.Peer] = new(b.Score(m).Utility)
	}
	return utilities
}

// ExplainStage returns what has been measured of a stage, and by peer the utility with the stage there.
func (k *Model) ExplainStage(stage *plan.Stage) (*wire.ExplainedOperator, map[string]*float64) {
	p := k.parts[stage]
	op := &wire.ExplainedOperator{Name: stage.Name, Busy: p.Busy}
	if p.Measured {
		op.Profile = p.describe(1)
	}
	return op, k.utilities(stage)
}

// RelayName names the traffic that a relay carries, for people to read.
func RelayName(peers wire.Peers, r *wire.Relay) string {
	a, b := peers.Name(r.A), peers.Name(r.B)
	return fmt.Sprintf("traffic between %s and %s", min(a, b), max(a, b))
}
