package scheduler

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
)

// What is assumed of a stream until it has been measured.
const (
	assumedRate = 10  // records a second
	assumedSize = 200 // bytes
)

// A profile is what has been measured of a stage. It outlasts the stage's instances.
type profile struct {
	measured bool
	rate     float64 // records a second that it handles, or that a source makes
	ratio    float64 // records out for each one in
	size     float64 // bytes of one that it emits
	yield    float64 // see workload; 0 if unknown

	throttled bool
}

// learn brings the profile of a stage up to date.
func (c *Controller) learn(s Situation, w workload) profile {
	p := &c.memory(s, w.stage).profile
	var rate, handled, emitted, bytes float64
	var gauged, throttled bool
	for _, in := range active(s.Plan, w.stage) {
		if g := c.gauges[in.Id]; g != nil {
			rate, handled, emitted, bytes = rate+g.rate(s.Now, w.stage), handled+g.handled, emitted+g.emitted, bytes+g.emittedBytes
			gauged, throttled = gauged || g.span > settleIn.Seconds()/2, throttled || g.meter.Throttled
		}
	}
	if gauged && max(handled, emitted) >= 1 {
		p.measured, p.ratio = true, emitted/max(handled, 1)
	}
	if gauged && p.measured {
		p.rate, p.throttled = rate, throttled
	}
	if emitted >= 1 {
		p.size = bytes / emitted
	}
	if w.tried {
		p.yield = w.usual
	}
	return *p
}

// A flow is so many records a second, and their bytes.
type flow struct{ records, bytes float64 }

func (f flow) times(x float64) flow { return flow{f.records * x, f.bytes * x} }

// A demand is what a stage would handle if nothing held its sources back.
type demand struct {
	profile
	in, out flow
	inputs  []input
}

type input struct {
	from *plan.Stage
	flow
}

// demands follows the sources' rates through the graph.
func demands(g *plan.Graph, profiles map[*plan.Stage]profile) map[*plan.Stage]*demand {
	all := make(map[*plan.Stage]*demand, len(g.Stages))
	for _, stage := range g.Stages {
		all[stage] = &demand{profile: profiles[stage]}
	}
	for _, stage := range g.Stages {
		d := all[stage]
		d.out = d.output(stage)
		for reader, port := range stage.Readers() {
			to, f := all[reader], d.out
			if port != "" && port != plan.AnyPort { // a side output is as busy as its reader
				f = f.times(min(1, to.rate/max(d.rate*d.ratio, 1e-9)))
			}
			to.inputs = append(to.inputs, input{stage, f})
			to.in = flow{to.in.records + f.records, to.in.bytes + f.bytes}
		}
	}
	return all
}

func (d *demand) output(stage *plan.Stage) flow {
	switch {
	case stage.Kind == plan.Source:
		return flow{1, cmp.Or(d.size, assumedSize)}.times(d.sourceRate(stage))
	case stage.Kind == plan.Sink:
		return flow{}
	case stage.Helper() || !d.measured:
		return d.in
	}
	return flow{1, d.size}.times(d.in.records * d.ratio)
}

// sourceRate is the rate at which a source would go. A throttled one's own says
// only that it would go faster.
func (d *demand) sourceRate(stage *plan.Stage) float64 {
	switch {
	case !d.measured:
		return cmp.Or(setRate(stage), assumedRate)
	case d.throttled:
		return cmp.Or(setRate(stage), d.rate*heldBack)
	}
	return d.rate
}

func setRate(source *plan.Stage) float64 {
	if source.Op.Source == nil {
		return 0
	}
	return source.Op.Source.Rate
}

// bulk reports whether a graph only reads files as fast as it can. Then its records
// wait in queues whatever the network, and delay is no reason to move.
func bulk(g *plan.Graph) bool {
	return !slices.ContainsFunc(g.Stages, func(stage *plan.Stage) bool {
		return stage.Kind == plan.Source && (!stage.Rereadable() || setRate(stage) > 0)
	})
}
