package netsim

// Topologies that are followed through time, under cross traffic.

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
	"github.com/wlsp2p/wlsp2p/testnet/internal/plot"
)

// reportEvery is how often a controller looks. A real one does so ten times as often.
const reportEvery = snapshotEvery / 2

// A Trace is how one topology did.
type Trace struct {
	Name             string   `json:"name"`
	Reconfigurations int      `json:"reconfigurations"`
	RankMoves        int      `json:"moves_by_rank"` // which are no reconfigurations
	Samples          []Sample `json:"samples"`
}

// A Sample is the truth just before cross traffic next changes.
type Sample struct {
	At       float64 `json:"s"`
	Utility  float64 `json:"utility"`
	DelayMs  float64 `json:"delay_ms"`
	Priority float64 `json:"priority"`
}

func utility(s Sample) float64 { return s.Utility }
func delayMs(s Sample) float64 { return s.DelayMs }
func always(Sample) bool       { return true }

// mean returns NaN if no sample counts.
func (t *Trace) mean(of func(Sample) float64, counts func(Sample) bool) float64 {
	var sum, n float64
	for _, s := range t.Samples {
		if counts(s) {
			sum, n = sum+of(s), n+1
		}
	}
	return sum / n
}

// share returns the trace's utility for each unit of priority, over another's.
func (t *Trace) share(of *Trace, counts func(Sample) bool) float64 {
	each := func(s Sample) float64 { return s.Utility / s.Priority }
	if whole := of.mean(each, counts); whole > 0 {
		return t.mean(each, counts) / whole
	}
	return 1
}

// A scene is copies of one graph, which so compete for the same peers and links unless they are apart.
type scene struct {
	*world
	graph   graph
	horizon float64
	best    mapping.Mapping // at the start
	began   time.Time
	running []*tenant
	traces  []*Trace
}

// tenNodes returns four sources, five operators and a sink.
func tenNodes(w *world, c Config) graph {
	return newGraph(w.network, 5, rand.New(rand.NewPCG(c.Seed, 2)))
}

func newScene(w *world, c Config) *scene {
	s := &scene{world: w, graph: tenNodes(w, c)}
	s.horizon, s.best = s.world.horizon(s.graph)
	s.run(snapshotEvery - time.Millisecond)
	return s
}

func (s *scene) add(name string, policy func(*topology.Topology)) error {
	t, err := s.deploy(s.graph, s.horizon, reportEvery, policy)
	s.running, s.traces = append(s.running, t), append(s.traces, &Trace{Name: name})
	return err
}

// warmUp lets the topologies be measured and mapped anew, uncounted, and then starts the cross traffic.
func (s *scene) warmUp() {
	s.run(settleFor)
	for _, t := range s.running {
		t.moves = moves{}
	}
	s.began, s.frozen = s.now, false
}

func (s *scene) sample(score mapping.Score, priority float64) Sample {
	return Sample{s.now.Sub(s.began).Seconds(), math.Round(1e4*score.Utility) / 1e4, math.Round(1e4*score.Delay) / 10, priority}
}

// watch lets time pass, and calls then, unless it is nil, after each sample.
func (s *scene) watch(d time.Duration, then func()) {
	for range d / snapshotEvery {
		s.run(snapshotEvery)
		for i, t := range s.running {
			if trace := s.traces[i]; t.mapping.At != nil {
				trace.Samples = append(trace.Samples, s.sample(t.score(s.running), t.priority))
				trace.Reconfigurations, trace.RankMoves = t.moves.remappings, t.moves.byRank
			}
		}
		if then != nil {
			then()
		}
	}
}

func (r *Result) color(i int) string {
	if r.Traces[i].Name == "central" {
		return plot.Ink
	}
	return []string{plot.Orange, plot.Blue, plot.Green, plot.Pink, plot.Sky}[i]
}

func (r *Result) draw(traces []*Trace, marks ...float64) {
	r.Traces = traces
	for i, t := range r.Traces {
		r.figure.Legend = append(r.figure.Legend, plot.Part{Name: t.Name, Color: r.color(i)})
	}
	r.figure.Add(300, r.timeline("Utility", "hundredths", func(s Sample) float64 { return 100 * s.Utility }, marks...))
	r.figure.Add(220, r.timeline("Delay", "ms", delayMs, marks...))
}

func (r *Result) timeline(title, unit string, of func(Sample) float64, marks ...float64) plot.Timeline {
	line := plot.Timeline{Title: title, Unit: unit, Marks: marks}
	for i, t := range r.Traces {
		series := plot.Series{Color: r.color(i)}
		for _, s := range t.Samples {
			series.Points = append(series.Points, plot.Point{X: s.At, Y: of(s)})
		}
		line.Series = append(line.Series, series)
	}
	return plot.Alike([]plot.Timeline{line})[0]
}
