package scheduler

import (
	"math"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/internal/optimize"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

const (
	assessEvery  = time.Second          // unless a link report or a move comes sooner
	watchFor     = 10 * time.Second     // after the last record, until the subscriptions end
	dormantIn    = 6 * time.Second      // after the last record; long enough for one move by rank
	triggeredFor = 2 * load.SampleEvery // that is, three samples

	// A topology that is mapped anew again and again waits twice as long each time, unless
	// the last mapping is still as good as it promised, and a better one has merely been found.
	backoffWithin = 20 * time.Second
	maxBackoff    = 6
)

// An optimizer is what a controller keeps between one look for a better mapping and the next.
type optimizer struct {
	descent    *optimize.Descent // under way
	assessment *optimize.Assessment
	assessed   time.Time
	outdated   bool      // a link report or a move has come since then
	watchUntil time.Time // assessments end then, unless more records flow
	flowed     time.Time // when it last had a record, or a new graph

	triggered streak // of assessments that call for a new mapping
	remapped  time.Time
	promised  float64  // the utility that the last new mapping was to have
	scale     *float64 // the FirstNetworkDelay behind that; utilities on two scales cannot be compared
	backoff   int      // how many times the wait is doubled
}

// remap looks for a better mapping, and takes it if a trigger of `reconfigure:` says so.
func (c *cycle) remap(s Situation) []*wire.Decision {
	if s.Self == "" || c.descent == nil && !c.assessmentIsDue(s) {
		return nil
	}
	if c.descent == nil {
		c.outdated, c.assessed = false, s.Now
		c.descent = c.modelNow(s).Reassess(longestDescent, c.assessment)
	} else {
		c.descent = c.descent.Resume(c.env(s))
	}
	d := c.descent
	if !d.Advance() {
		return nil
	}
	scale := c.search.FirstNetworkDelay // which Assess may change
	c.descent, c.assessment = nil, d.Assess()
	d.Reserve()

	v := c.assessment.Verdict
	wait := staggered(s.Graph, c.triggered.since, time.Duration(float64(triggeredFor)*d.InertiaTowards(v.Target)))
	if s.Now.Sub(c.remapped) > backoffWithin+wait<<c.backoff {
		c.backoff = 0
	}
	triggered := v.Cause != "" && s.Graph.Topology.Controller == topology.Ranking && c.steady(s) && !d.Overtaken(v.Target)
	if c.assessment.Cut { // it may look idle only because nothing gets through
		c.watchUntil = s.Now.Add(watchFor)
	} else if c.dormant(s.Now) {
		triggered = false
	}
	if !c.triggered.holds(s.Now, triggered, wait<<c.backoff) || s.Now.Before(c.coolUntil) {
		c.active = c.active || triggered
		return nil
	}
	if c.remapped.IsZero() || c.scale == scale && c.assessment.Utility < c.promised-mapping.Tolerance*math.Abs(c.promised) {
		c.backoff = min(c.backoff+1, maxBackoff)
	}
	c.triggered, c.remapped, c.promised, c.scale = streak{}, s.Now, d.UtilityOf(v.Target), scale
	c.coolDown(s)
	return c.adopt(s, d.Moves(v.Target), v.Target.Relays, v.Cause)
}

// dormant reports whether the topology is too idle to gain by a move. Each move costs a
// worker's start, so many idle topologies would cause the very load that makes them move.
func (mem *Memory) dormant(now time.Time) bool { return now.Sub(mem.flowed) > dormantIn }

func (mem *Memory) assessmentIsDue(s Situation) bool {
	return s.Now.Before(mem.watchUntil) && (mem.outdated || mem.triggered.running() || s.Now.Sub(mem.assessed) >= assessEvery)
}

// steady reports whether every stage is where it should be.
func (mem *Memory) steady(s Situation) bool {
	return !slices.ContainsFunc(s.Plan.GetInstances(), (*wire.Instance).GetStandby) && !slices.ContainsFunc(s.Graph.Stages, func(stage *plan.Stage) bool {
		return !sameSet(hosts(s.Plan, stage), mem.stage(s, stage).peers)
	})
}

// rearranged discards the search and the assessment, which assumed that stages were where they had been.
func (mem *Memory) rearranged(now time.Time) {
	mem.descent, mem.assessment, mem.triggered = nil, nil, streak{}
	mem.outdated, mem.active, mem.watchUntil = true, true, now.Add(watchFor)
}

// adopt remembers a new mapping, so that place carries it out.
func (mem *Memory) adopt(s Situation, moves []optimize.Move, relays []*wire.Relay, cause string) (decisions []*wire.Decision) {
	for _, m := range moves {
		if !sameSet(m.IDs, mem.stage(s, m.Stage).peers) {
			decisions = append(decisions, mem.change(s, m.Stage, m.Peers, cause))
		}
	}
	return append(decisions, mem.setRelays(s, relays, cause)...)
}

// lastAssessment returns the latest assessment for use in this pass, or nil.
func (c *cycle) lastAssessment(s Situation) *optimize.Assessment {
	if c.assessment == nil {
		return nil
	}
	return c.assessment.In(c.env(s))
}

// networkFirst reports whether rank must wait, since the network has yet to be looked at, is being
// searched, or is about to move the topology. Each move by rank would make that begin again.
func (mem *Memory) networkFirst() bool {
	if mem.assessment == nil {
		return mem.descent != nil
	}
	return !mem.assessment.OnLAN && (mem.triggered.running() || mem.search.Scouting)
}
