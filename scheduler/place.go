package scheduler

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/internal/optimize"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// place chooses peers for every stage, by stage name. A stage keeps the peers
// that it has, or that adapt last gave it, and one that is lost or stops meeting
// a constraint is replaced by the best of the rest.
//
// It returns nil while a topology's first mapping waits for link reports.
func (c *cycle) place(s Situation) (map[string]load.Assignment, []*wire.Decision) {
	if c.initial != nil {
		c.initial = c.initial.Resume(c.env(s))
	}
	if c.initial != nil && !c.initial.Advance() {
		return nil, nil
	}
	d := c.draft(s, &optimize.Advice{})
	if d.blocked || len(d.changes) == 0 {
		c.initial = nil
	} else if c.initial == nil {
		if c.initial = c.beginMapping(s, d); c.initial != nil && !c.initial.Advance() {
			return nil, nil
		}
	}
	if f := c.initial; f != nil {
		c.initial = nil
		if a := f.Advice(); a != nil {
			d = c.draft(s, a)
		}
	}
	if d.blocked && len(s.Plan.GetInstances()) == 0 {
		return d.choices, nil // nothing starts, so better peers may still come
	}
	var decisions []*wire.Decision
	for _, change := range d.changes {
		if decision := c.change(s, change.stage, change.peers, change.cause); !change.stage.Helper() {
			decisions = append(decisions, decision)
		}
	}
	if d.Relays != nil && s.Graph.Topology.Controller == topology.Ranking {
		decisions = append(decisions, c.setRelays(s, d.Relays, d.Cause)...)
	}
	return d.choices, append(decisions, c.dropRelays(s)...)
}

// A draft is a placement that is worked out, but not yet remembered.
type draft struct {
	*optimize.Advice
	choices map[string]load.Assignment
	changes []change
	blocked bool // some stage can run nowhere
}

type change struct {
	stage *plan.Stage
	peers []*rank.Candidate
	cause string
}

func (d *draft) peersOf(stage *plan.Stage) (ids []string) {
	for _, p := range d.choices[stage.Name].Peers {
		ids = append(ids, p.Id)
	}
	return ids
}

func (c *cycle) draft(s Situation, a *optimize.Advice) *draft {
	scripts := map[string]int{} // by peer, so that the next goes elsewhere
	for _, stage := range s.Graph.Stages {
		for _, id := range c.stage(s, stage).peers {
			if stage.Script() != nil {
				scripts[id]++
			}
		}
	}
	d := &draft{Advice: a, choices: map[string]load.Assignment{}}
	for _, stage := range s.Graph.Stages {
		m, all := c.stage(s, stage), c.judge(s, stage)
		if stage.Each() {
			d.choices[stage.Name] = everywhere(s, stage, all)
			chosen := rank.Among(all, d.peersOf(stage))
			if d.blocked = d.blocked || len(chosen) == 0; len(chosen) > 0 && !sameSet(rank.IDs(chosen), m.peers) {
				d.changes = append(d.changes, change{stage, chosen, "it runs on each peer that matches"})
			}
			continue
		}
		r := request{manual: s.Plan.GetChoices()[stage.Name], held: m.peers, advised: a.Peers[stage.Name], advice: a.Cause, scripts: scripts}
		if r.remote = stage.Remote() != nil; stage.Divided() {
			r.spread = stage.Partitions
		}
		r.fixed = s.Graph.Topology.Controller == topology.Manual || r.remote
		r.near = hosts(s.Plan, stage)
		for _, p := range d.choices[rank.Companion(stage)].Peers {
			r.near = append(r.near, p.Id)
		}
		if stage.Op.Channel() != nil || stage.Remote() != nil { // its readers' sinks are mostly there, and so is its localhost
			r.near = append(r.near, s.Graph.Deploy.GetDeployer())
		}
		chosen := r.choose(all)
		choice := load.Assign(stage, chosen)
		if len(chosen) < int(max(r.manual.GetPeers(), 1)) {
			choice.Reason = rejections(s, stage, all)
		}
		d.choices[stage.Name], d.blocked = choice, d.blocked || len(chosen) == 0
		if len(chosen) == 0 || sameSet(rank.IDs(chosen), m.peers) {
			continue
		}
		for _, k := range chosen {
			if stage.Script() != nil && !slices.Contains(m.peers, k.Id) {
				scripts[k.Id]++
			}
		}
		d.changes = append(d.changes, change{stage, chosen, r.cause(all, chosen)})
	}
	return d
}

// hosts lists the peers on which a plan has a stage.
func hosts(p *wire.Plan, stage *plan.Stage) (ids []string) {
	for _, in := range p.GetInstances() {
		if in.Stage == stage.Name && !slices.Contains(ids, in.Peer) {
			ids = append(ids, in.Peer)
		}
	}
	return ids
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
