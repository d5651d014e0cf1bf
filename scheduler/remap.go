package scheduler

// Self-optimization: when a running topology is mapped anew.

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	assessEvery = time.Second      // unless there is news
	livelyFor   = 10 * time.Second // after the last record, until the surveys end
	dormantIn   = 6 * time.Second  // after the last record; long enough for one move by rank
	pressingFor = 2 * sampleEvery  // that is, three samples

	// A topology that is mapped anew again and again waits twice as long each time.
	restlessFor = 20 * time.Second
	maxRestless = 6
)

// An optimizer is what a controller keeps between one look for a better mapping and the next.
type optimizer struct {
	descent    *descent // under way
	assessment *assessment
	trail      trail
	assessed   time.Time
	outdated   bool
	lively     time.Time // until then, it goes on looking
	flowed     time.Time // when it last had a record, or a new graph

	pressing streak
	remapped time.Time
	restless int
}

// remap looks for a better mapping, and takes it if a trigger of `reconfigure:` says so.
func (c *Controller) remap(s Situation) []*wire.Decision {
	if s.Self == "" || c.descent == nil && !c.assessmentIsDue(s) {
		return nil
	}
	if c.descent == nil {
		c.outdated, c.assessed = false, s.Now
		c.descent = c.sketchNow(s).descend(longestDescent)
		c.descent.thorough = true
	}
	d := c.descent
	if !d.advance(s) {
		return nil
	}
	c.descent, c.assessment = nil, d.assess()
	d.reserve()

	v := c.assessment.verdict
	wait := staggered(s.Graph, c.pressing.since, time.Duration(float64(pressingFor)*d.inertiaTowards(v.target)))
	if s.Now.Sub(c.remapped) > restlessFor+wait<<c.restless {
		c.restless = 0
	}
	pressing := v.cause != "" && s.Graph.Topology.Controller == topology.Ranking && !c.dormant(s.Now) && c.steady(s) && !d.overtaken(v.target)
	if !c.pressing.holds(s.Now, pressing, wait<<c.restless) || s.Now.Before(c.calm) {
		c.active = c.active || pressing
		return nil
	}
	c.pressing, c.remapped, c.restless = streak{}, s.Now, min(c.restless+1, maxRestless)
	c.coolDown(s)
	return d.adopt(v.target, v.cause)
}

// dormant reports whether the topology is too idle to gain by a move. Each move costs a
// worker's start, so many idle topologies would make the load that they then flee.
func (c *Controller) dormant(now time.Time) bool { return now.Sub(c.flowed) > dormantIn }

func (c *Controller) assessmentIsDue(s Situation) bool {
	return s.Now.Before(c.lively) && (c.outdated || c.pressing.running() || s.Now.Sub(c.assessed) >= assessEvery)
}

// sketchNow describes the topology as it is to run.
func (c *Controller) sketchNow(s Situation) *sketch {
	return c.sketch(s, func(stage *plan.Stage) []string { return c.memory(s, stage).peers }, func(stage *plan.Stage, _ string) bool {
		return stage.Kind != plan.Source && stage.Kind != plan.Sink && s.Plan.GetChoices()[stage.Name].GetPeer() == ""
	})
}

// steady reports whether every stage is where it should be.
func (c *Controller) steady(s Situation) bool {
	return !slices.ContainsFunc(s.Plan.GetInstances(), (*wire.Instance).GetStandby) && !slices.ContainsFunc(s.Graph.Stages, func(stage *plan.Stage) bool {
		return !sameSet(hosts(s.Plan, stage), c.memory(s, stage).peers)
	})
}

// overtaken reports whether an arrangement has a move that was ruled out while its descent
// waited: to a peer that is no longer fit, or of a stage that has been migrated.
func (k *sketch) overtaken(a arrangement) bool {
	for n, site := range a.at {
		if site != k.present.at[n] && (!k.fitOn(n, site.peer).Allowed || k.Plan.GetChoices()[k.vertices[n].stage.Name].GetPeer() != "") {
			return true
		}
	}
	return false
}

// rearranged voids what rests on where the stages were.
func (c *Controller) rearranged(now time.Time) {
	c.descent, c.assessment, c.pressing = nil, nil, streak{}
	c.outdated, c.active, c.lively = true, true, now.Add(livelyFor)
}

// peersOf lists the peers that an arrangement gives a stage.
func (k *sketch) peersOf(a arrangement, stage *plan.Stage) (ids []string) {
	for n, v := range k.vertices {
		if v.stage == stage {
			ids = append(ids, a.at[n].peer)
		}
	}
	return ids
}

// adopt makes Place choose an arrangement.
func (k *sketch) adopt(a arrangement, cause string) (decisions []*wire.Decision) {
	for n, v := range k.vertices {
		m := k.memory(k.Situation, v.stage)
		if peers := k.peersOf(a, v.stage); a.at[n] != k.present.at[n] && !sameSet(peers, m.peers) {
			decisions = append(decisions, k.change(k.Situation, v.stage, among(v.all, peers), cause))
		}
	}
	return append(decisions, k.setRelays(k.Situation, a.relays, cause)...)
}
