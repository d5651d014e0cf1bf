package scheduler

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

const (
	assessEvery  = time.Second          // unless there is news
	watchFor     = 10 * time.Second     // after the last record, until the subscriptions end
	dormantIn    = 6 * time.Second      // after the last record; long enough for one move by rank
	triggeredFor = 2 * load.SampleEvery // that is, three samples

	// A topology that is mapped anew again and again waits twice as long each time.
	backoffWithin = 20 * time.Second
	maxBackoff    = 6
)

// An optimizer is what a controller keeps between one look for a better mapping and the next.
type optimizer struct {
	descent    *descent // under way
	assessment *assessment
	history    searchHistory
	assessed   time.Time
	outdated   bool
	watchUntil time.Time // until then, it goes on looking
	flowed     time.Time // when it last had a record, or a new graph

	triggered streak
	remapped  time.Time
	backoff   int
}

// remap looks for a better mapping, and takes it if a trigger of `reconfigure:` says so.
func (c *Controller) remap(s Situation) []*wire.Decision {
	if s.Self == "" || c.descent == nil && !c.assessmentIsDue(s) {
		return nil
	}
	if c.descent == nil {
		c.outdated, c.assessed = false, s.Now
		c.descent = c.modelNow(s).descend(longestDescent)
		c.descent.thorough = true
	}
	d := c.descent
	if !d.advance(s) {
		return nil
	}
	c.descent, c.assessment = nil, d.assess()
	d.reserve()

	v := c.assessment.verdict
	wait := staggered(s.Graph, c.triggered.since, time.Duration(float64(triggeredFor)*d.inertiaTowards(v.target)))
	if s.Now.Sub(c.remapped) > backoffWithin+wait<<c.backoff {
		c.backoff = 0
	}
	pressing := v.cause != "" && s.Graph.Topology.Controller == topology.Ranking && !c.dormant(s.Now) && c.steady(s) && !d.overtaken(v.target)
	if !c.triggered.holds(s.Now, pressing, wait<<c.backoff) || s.Now.Before(c.coolUntil) {
		c.active = c.active || pressing
		return nil
	}
	c.triggered, c.remapped, c.backoff = streak{}, s.Now, min(c.backoff+1, maxBackoff)
	c.coolDown(s)
	return d.adopt(v.target, v.cause)
}

// dormant reports whether the topology is too idle to gain by a move. Each move costs a
// worker's start, so many idle topologies would make the load that they then flee.
func (c *Controller) dormant(now time.Time) bool { return now.Sub(c.flowed) > dormantIn }

func (c *Controller) assessmentIsDue(s Situation) bool {
	return s.Now.Before(c.watchUntil) && (c.outdated || c.triggered.running() || s.Now.Sub(c.assessed) >= assessEvery)
}

// modelNow describes the topology as it is to run.
func (c *Controller) modelNow(s Situation) *graphModel {
	return c.model(s, func(stage *plan.Stage) []string { return c.memory(s, stage).peers }, func(stage *plan.Stage, _ string) bool {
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
func (k *graphModel) overtaken(a arrangement) bool {
	for n, site := range a.at {
		if site != k.present.at[n] && (!k.fitOn(n, site.Peer).Allowed || k.Plan.GetChoices()[k.vertices[n].Stage.Name].GetPeer() != "") {
			return true
		}
	}
	return false
}

// rearranged discards the search and the assessment, which assumed that stages were where they had been.
func (c *Controller) rearranged(now time.Time) {
	c.descent, c.assessment, c.triggered = nil, nil, streak{}
	c.outdated, c.active, c.watchUntil = true, true, now.Add(watchFor)
}

// peersOf lists the peers that an arrangement gives a stage.
func (k *graphModel) peersOf(a arrangement, stage *plan.Stage) (ids []string) {
	for n, v := range k.vertices {
		if v.Stage == stage {
			ids = append(ids, a.at[n].Peer)
		}
	}
	return ids
}

// adopt makes Place choose an arrangement.
func (k *graphModel) adopt(a arrangement, cause string) (decisions []*wire.Decision) {
	for n, v := range k.vertices {
		m := k.memory(k.Situation, v.Stage)
		if peers := k.peersOf(a, v.Stage); a.at[n] != k.present.at[n] && !sameSet(peers, m.peers) {
			decisions = append(decisions, k.change(k.Situation, v.Stage, rank.Among(v.all, peers), cause))
		}
	}
	return append(decisions, k.setRelays(k.Situation, a.relays, cause)...)
}
