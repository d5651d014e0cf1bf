package scheduler

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	leastPriority = 0.001
	viewerLease   = 3 * time.Second
	maxViewers    = 256 // distinct priorities
)

// priorityInputs is what a topology's priority is worked out from, beside its description.
type priorityInputs struct {
	zone    *time.Location
	viewers map[float64]time.Time // by priority: until when
	latest  *float64              // from the operator that the priority follows
}

// Watched notes that someone whose invite has a priority is watching the topology.
func (c *Controller) Watched(now time.Time, priority float64) {
	if c.viewers == nil {
		c.viewers = map[float64]time.Time{}
	}
	maps.DeleteFunc(c.viewers, func(_ float64, until time.Time) bool { return !now.Before(until) })
	if 0 < priority && priority <= topology.MaxPriority && len(c.viewers) < maxViewers {
		c.viewers[priority] = now.Add(viewerLease)
	}
}

// Latest returns the number that `priority.from` last gave this controller, or nil.
func (c *Controller) Latest() *float64 { return c.latest }

// Emitted takes the latest number of the operator that the priority follows.
func (c *Controller) Emitted(n float64) {
	if !math.IsNaN(n) {
		c.latest = new(min(max(n, leastPriority), topology.MaxPriority))
	}
}

// priority returns the highest of the topology's own priority and its viewers', and its cause.
func (c *Controller) priority(s Situation) (value float64, cause string) {
	value, cause = c.ownPriority(s)
	for priority, until := range c.viewers {
		if priority > value && s.Now.Before(until) {
			value, cause = priority, "a viewer's invite"
		}
	}
	return value, cause
}

func (c *Controller) ownPriority(s Situation) (value float64, cause string) {
	p := s.Graph.Topology.Priority
	if p == nil {
		return 1, "the default"
	}
	value, cause = p.Default, "its description"
	latest := c.latest
	if latest == nil && s.Plan != nil {
		latest = s.Plan.Priority
	}
	follows := p.From != "" && latest != nil
	if follows {
		value, cause = *latest, "the latest number from "+p.From
	}
	i := slices.IndexFunc(p.Schedule, func(period topology.Period) bool { return period.Covers(s.Now.In(c.zone)) })
	if i >= 0 && (!follows || p.Schedule[i].Value > value) {
		value, cause = p.Schedule[i].Value, fmt.Sprintf("its schedule, from %s", p.Schedule[i])
	}
	return value, cause
}
