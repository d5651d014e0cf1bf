package scheduler

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
)

// A Controller holds one topology's measurements and memory between decisions. It decides nothing:
// its owner passes a Snapshot to Decide, and hands the result to Remember. All that it holds is
// soft, so a new one takes the plan as it finds it. The zero Controller is ready for use.
type Controller struct {
	reports  network.Reports
	measured Measurements // whose view is nil when the reports are newer
	memory   Memory
}

// Measurements are what instances, daemons and viewers have reported.
type Measurements struct {
	gauges  load.Gauges
	view    *network.View
	viewers map[float64]time.Time // by a viewer's priority: until when it counts
	latest  *float64              // from the operator that the priority follows
}

// Snapshot returns all that a decision in a situation rests on. Later reports do not change it.
func (c *Controller) Snapshot(s Situation) Snapshot {
	if c.measured.view == nil {
		c.measured.view = network.NewView(s.Now, c.reports, s.Peers)
	}
	c.measured.gauges.Keep(s.Plan)
	m := c.measured
	m.gauges, m.viewers = maps.Clone(m.gauges), maps.Clone(m.viewers)
	return Snapshot{Situation: s, Measured: m, Memory: c.memory}
}

// ForgetLost drops the measurements of the instances that are not in a surviving plan.
func (c *Controller) ForgetLost(surviving *wire.Plan) { c.measured.gauges.Keep(surviving) }

// Remember keeps the memory that Decide returned. Call it before the next report is taken.
func (c *Controller) Remember(m Memory) { c.memory = m }

// Exclude keeps a stage off the peer of an instance that has failed it, for ten minutes. The
// reason follows the peer's name.
func (c *Controller) Exclude(s Situation, in *wire.Instance, why string) {
	next := newCycle(c.Snapshot(s))
	next.exclude(next.follow(s), s.Graph.Stage(in.Stage), in.Peer, why)
	c.memory = next.Memory
}

// Measure takes an instance's latest report.
func (c *Controller) Measure(now time.Time, r *wire.Report) {
	if r.Meter == nil {
		return
	}
	if c.measured.gauges == nil {
		c.measured.gauges = load.Gauges{}
	}
	compared, flowing := c.measured.gauges.Take(now, r)
	if c.memory.active = c.memory.active || compared; flowing {
		c.memory.flowed, c.memory.watchUntil = now, now.Add(watchFor)
	}
}

// TakeLinkReport takes a daemon's link report, unless it is not sound. It reports whether that
// was the last one that a mapping waited for, so that a decision should follow at once.
func (c *Controller) TakeLinkReport(now time.Time, daemon string, r *wire.LinkReport) (proceed bool) {
	if !c.memory.subscriptions.Has(daemon) || !hierarchy.SoundLinkReport(r) {
		return false
	}
	c.reports.Take(now, daemon, r)
	c.measured.view = nil
	c.memory.subscriptions, c.memory.outdated, c.memory.active = c.memory.subscriptions.Answered(daemon), true, true
	return c.memory.descending() && !c.memory.subscriptions.Awaited(now)
}

// Watched notes that someone whose invite has a priority is watching the topology.
func (c *Controller) Watched(now time.Time, priority float64) {
	if c.measured.viewers == nil {
		c.measured.viewers = map[float64]time.Time{}
	}
	maps.DeleteFunc(c.measured.viewers, func(_ float64, until time.Time) bool { return !now.Before(until) })
	if 0 < priority && priority <= topology.MaxPriority && len(c.measured.viewers) < maxViewers {
		c.measured.viewers[priority] = now.Add(viewerLease)
	}
}

// Latest returns the number that `priority.from` last gave this controller, or nil.
func (c *Controller) Latest() *float64 { return c.measured.latest }

// Emitted takes the latest number of the operator that the priority follows.
func (c *Controller) Emitted(n float64) {
	if !math.IsNaN(n) {
		c.measured.latest = new(min(max(n, leastPriority), topology.MaxPriority))
	}
}

// Wake returns when the next decision is due, or zero while nothing could come of it.
func (c *Controller) Wake() time.Time {
	mem := &c.memory
	if !mem.active && !mem.loads.Moving() && !mem.descending() {
		return mem.subscriptions.Wake()
	}
	return wire.Earliest(mem.sampled.Add(load.SampleEvery), mem.subscriptions.Wake())
}

// Bottleneck returns the operator that holds the sources back although the
// controller has done what it can, and why it can do no more.
func (c *Controller) Bottleneck(g *plan.Graph) (operator, why string) {
	for _, stage := range slices.Backward(g.Stages) { // those before it wait for it
		if m := c.memory.stages[stage.Name]; m != nil && m.bottleneck != "" {
			return stage.Name, m.bottleneck
		}
	}
	return "", ""
}
