package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	leastPriority = 0.001
	viewerLease   = 3 * time.Second
	maxViewers    = 256 // distinct priorities
)

// priority returns the highest of the topology's own priority and its viewers', and its cause.
func (c *cycle) priority(s Situation) (value float64, cause string) {
	value, cause = c.ownPriority(s)
	for priority, until := range c.viewers {
		if priority > value && s.Now.Before(until) {
			value, cause = priority, "a viewer's invite"
		}
	}
	return value, cause
}

func (c *cycle) ownPriority(s Situation) (value float64, cause string) {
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
