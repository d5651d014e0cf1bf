package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

const maxReasons = 6

// Place chooses peers for every stage, by stage name. A stage keeps the peers
// that it has, or that Adapt last gave it, and one that is lost or stops meeting
// a constraint is replaced by the best of the rest.
//
// It returns nil while a topology's first mapping waits for link reports.
func (c *Controller) Place(s Situation) (map[string]load.Assignment, []*wire.Decision) {
	s = c.follow(s)
	if c.initial != nil && !c.initial.advance(s) {
		return nil, nil
	}
	d := c.draft(s, &advice{})
	if d.blocked || len(d.changes) == 0 {
		c.initial = nil
	} else if c.initial == nil {
		if c.initial = c.beginMapping(s, d); c.initial != nil && !c.initial.advance(s) {
			return nil, nil
		}
	}
	if f := c.initial; f != nil {
		c.initial = nil
		if a := f.advice(); a != nil {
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
	if d.relays != nil && s.Graph.Topology.Controller == topology.Ranking {
		decisions = append(decisions, c.setRelays(s, d.relays, d.cause)...)
	}
	return d.choices, append(decisions, c.dropRelays(s)...)
}

// A draft is a placement that the controller has not yet made its own.
type draft struct {
	*advice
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

func (c *Controller) draft(s Situation, a *advice) *draft {
	scripts := map[string]int{} // by peer, so that the next goes elsewhere
	for _, stage := range s.Graph.Stages {
		for _, id := range c.memory(s, stage).peers {
			if stage.Script() != nil {
				scripts[id]++
			}
		}
	}
	d := &draft{advice: a, choices: map[string]load.Assignment{}}
	for _, stage := range s.Graph.Stages {
		m, all := c.memory(s, stage), c.judge(s, stage)
		if stage.Each() {
			d.choices[stage.Name] = everywhere(s, stage, all)
			chosen := rank.Among(all, d.peersOf(stage))
			if d.blocked = d.blocked || len(chosen) == 0; len(chosen) > 0 && !sameSet(rank.IDs(chosen), m.peers) {
				d.changes = append(d.changes, change{stage, chosen, "it runs on each peer that matches"})
			}
			continue
		}
		r := request{manual: s.Plan.GetChoices()[stage.Name], held: m.peers, advised: a.peers[stage.Name], advice: a.cause, scripts: scripts}
		r.remote = stage.Remote() != nil
		r.fixed = s.Graph.Topology.Controller == topology.Manual || r.remote
		r.near = hosts(s.Plan, stage)
		for _, p := range d.choices[companion(stage)].Peers {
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

// companion names the operator that a stage is best off beside, if any. Helpers
// and the steps of a query cost less than sending their input would.
func companion(stage *plan.Stage) string {
	switch {
	case stage.Helper():
		return stage.Op.Name
	case stage.Step() != nil:
		i := slices.IndexFunc(stage.Op.From, func(in topology.Input) bool { return !stage.Table(in.Operator) })
		return stage.Op.From[max(i, 0)].Operator
	}
	return ""
}

// A request is what one stage wants of its peers.
type request struct {
	manual  *wire.Choice
	fixed   bool     // it stays where it is, even on a peer that is strained
	remote  bool     // it talks to a server, so a move would change its address, or repeat records
	held    []string // the peers that it has
	advised []string // those that give the highest utility
	advice  string   // why
	near    []string // those that it would do well to have
	scripts map[string]int
}

// reluctance is a peer's standing, given what it has and what the user has said.
func (r request) reluctance(k *rank.Candidate) filter.Standing {
	held := slices.Contains(r.held, k.Id)
	switch {
	case k.Standing >= filter.Leaving:
		return k.Standing
	case k.Id == r.manual.GetPeer(), held && (r.fixed || k.Standing == filter.Marginal):
		return filter.Fit
	case held && k.Standing == filter.Overloaded:
		return filter.Marginal // only a fit peer is worth the move
	case k.Standing == filter.Marginal:
		return filter.Overloaded
	}
	return k.Standing
}

func (r request) choose(all []*rank.Candidate) []*rank.Candidate {
	preferred := slices.Concat([]string{r.manual.GetPeer()}, r.held, r.advised, r.near)
	preference := func(k *rank.Candidate) int {
		if i := slices.Index(preferred, k.Id); i >= 0 {
			return i
		}
		return len(preferred)
	}
	// Scripts spread over peers that are much alike, and never so far that Adapt would undo it.
	shared := func(k *rank.Candidate) float64 { return k.Rank + clearlyBetter/2/float64(1+r.scripts[k.Id]) }
	able := slices.DeleteFunc(slices.Clone(all), func(k *rank.Candidate) bool { return k.Standing == filter.Ineligible })
	slices.SortStableFunc(able, func(a, b *rank.Candidate) int {
		return cmp.Or(
			cmp.Compare(r.reluctance(a), r.reluctance(b)),
			cmp.Compare(preference(a), preference(b)),
			cmp.Compare(shared(b), shared(a)),
		)
	})

	count := len(r.held)
	if r.manual != nil {
		count = int(r.manual.Peers)
	}
	// The first is taken whatever its standing, since the stage must run somewhere.
	chosen := able[:min(len(able), max(count, 1))]
	for n := 1; n < len(chosen); n++ {
		limit := filter.Marginal
		if r.manual != nil {
			limit = filter.Overloaded
		}
		if r.manual != nil || slices.Contains(r.held, chosen[n].Id) {
			limit = max(limit, r.reluctance(chosen[0]))
		}
		if r.reluctance(chosen[n]) > limit {
			return chosen[:n]
		}
	}
	return chosen
}

// cause says why a stage's peers become the chosen ones.
func (r request) cause(all, chosen []*rank.Candidate) string {
	var causes []string
	for _, id := range r.held {
		switch k := rank.Find(all, id); {
		case k == nil:
			causes = append(causes, "its peer has left the mesh")
		case rank.Find(chosen, id) == nil && r.reluctance(k) != filter.Fit:
			causes = append(causes, k.Name+" "+k.Why)
		}
	}
	switch {
	case len(causes) > 0:
		return enumerate(causes, "; ")
	case r.manual != nil:
		return "an admin asked for it"
	case r.remote && slices.Contains(r.near, chosen[0].Id):
		return "it was deployed there"
	case slices.Contains(r.near, chosen[0].Id) && r.advised == nil:
		return "its input is there"
	}
	able := len(slices.DeleteFunc(slices.Clone(all), func(k *rank.Candidate) bool { return k.Standing == filter.Ineligible }))
	if able == 1 {
		return "no other peer can run it"
	} else if slices.Contains(r.advised, chosen[0].Id) {
		return r.advice
	}
	return fmt.Sprintf("its rank is %.2f, and %d peers can run it", chosen[0].Rank, able)
}

// rejections says why peers cannot run a stage.
func rejections(s Situation, stage *plan.Stage, all []*rank.Candidate) string {
	only := filter.Pinned(s.Graph, stage, s.Plan.GetPins()[stage.Name])
	if only != "" && rank.Find(all, only) == nil {
		return "the peer that has " + filter.Possession(stage.Connector()) + " has left the mesh"
	}
	var reasons []string
	for _, k := range all {
		if k.Standing == filter.Ineligible && (only == k.Id || only == "" && (k.Alive || !k.Browser) && k.View == "") {
			reasons = append(reasons, k.Name+" "+k.Why)
		}
	}
	slices.Sort(reasons)
	if stage.Op.Browser == topology.BrowserOnly && !stage.Helper() && !slices.ContainsFunc(all, func(k *rank.Candidate) bool { return k.Browser && k.Alive && k.View == "" }) {
		return "it runs only in a browser, and none is open; open the link from `wlsp2p invite --url`"
	}
	return enumerate(reasons, "; ")
}

// enumerate joins the first few of some texts, and counts the rest.
func enumerate(texts []string, separator string) string {
	if more := len(texts) - maxReasons; more > 0 {
		texts = append(texts[:maxReasons:maxReasons], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(texts, separator)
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
