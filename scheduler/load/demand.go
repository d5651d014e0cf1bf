package load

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

// A Profile is what has been measured of a stage. It outlasts the stage's instances.
type Profile struct {
	Measured bool
	rate     float64 // records a second that it handles, or that a source makes
	ratio    float64 // records out for each one in
	size     float64 // bytes of one that it emits
	Yield    float64 // the mean Yield of its peers; 0 if unknown

	Throttled bool
}

// Profile returns a stage's earlier profile p, brought up to date.
func (s Reading) Profile(w Workload, p Profile) Profile {
	var rate, handled, emitted, bytes float64
	var gauged, throttled bool
	for _, in := range Active(s.Plan, w.Stage) {
		if g := s.Gauges[in.Id]; g != nil {
			rate, handled, emitted, bytes = rate+g.rate(s.Now, w.Stage), handled+g.handled, emitted+g.emitted, bytes+g.emittedBytes
			gauged, throttled = gauged || g.span > SettleIn.Seconds()/2, throttled || g.meter.Throttled
		}
	}
	if gauged && max(handled, emitted) >= 1 {
		p.Measured, p.ratio = true, emitted/max(handled, 1)
	}
	if gauged && p.Measured {
		p.rate, p.Throttled = rate, throttled
	}
	if emitted >= 1 {
		p.size = bytes / emitted
	}
	if w.tried {
		p.Yield = w.usual
	}
	return p
}

// A flow is so many records a second, and their bytes.
type flow struct{ Records, Bytes float64 }

func (f flow) times(x float64) flow { return flow{f.Records * x, f.Bytes * x} }

// A Demand is what a stage would handle if nothing held its sources back.
type Demand struct {
	Profile
	In, Out flow
	Inputs  []input
}

type input struct {
	From *plan.Stage
	flow
}

// Demands follows the sources' rates through the graph.
func Demands(g *plan.Graph, profiles map[*plan.Stage]Profile) map[*plan.Stage]*Demand {
	all := make(map[*plan.Stage]*Demand, len(g.Stages))
	for _, stage := range g.Stages {
		all[stage] = &Demand{Profile: profiles[stage]}
	}
	for _, stage := range g.Stages {
		d := all[stage]
		d.Out = d.output(stage)
		for reader, port := range stage.Readers() {
			to, f := all[reader], d.Out
			if port != "" && port != plan.AnyPort { // a side output is as busy as its reader
				f = f.times(min(1, to.rate/max(d.rate*d.ratio, 1e-9)))
			}
			to.Inputs = append(to.Inputs, input{stage, f})
			to.In = flow{to.In.Records + f.Records, to.In.Bytes + f.Bytes}
		}
	}
	return all
}

func (d *Demand) output(stage *plan.Stage) flow {
	switch {
	case stage.Kind == plan.Source:
		return flow{1, cmp.Or(d.size, assumedSize)}.times(d.sourceRate(stage))
	case stage.Kind == plan.Sink:
		return flow{}
	case stage.Helper() || !d.Measured:
		return d.In
	}
	return flow{1, d.size}.times(d.In.Records * d.ratio)
}

// sourceRate is the rate at which a source would go. The measured rate of a
// throttled one is only a lower bound.
func (d *Demand) sourceRate(stage *plan.Stage) float64 {
	switch {
	case !d.Measured:
		return cmp.Or(setRate(stage), assumedRate)
	case d.Throttled:
		return cmp.Or(setRate(stage), d.rate*throttledPressure)
	}
	return d.rate
}

func setRate(source *plan.Stage) float64 {
	if source.Op.Source == nil {
		return 0
	}
	return source.Op.Source.Rate
}

// Bulk reports whether a graph only reads files as fast as it can. Then its records
// wait in queues whatever the network, and delay is no reason to move.
func Bulk(g *plan.Graph) bool {
	return !slices.ContainsFunc(g.Stages, func(stage *plan.Stage) bool {
		return stage.Kind == plan.Source && (!stage.Rereadable() || setRate(stage) > 0)
	})
}
