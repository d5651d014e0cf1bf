package netsim

// Topologies that are followed through time, under cross traffic.

import (
	"fmt"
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

// A scene is copies of one graph, which so compete for the same peers and links.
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

func newScene(c Config) *scene {
	s := &scene{world: newWorld(c)}
	s.graph, s.frozen = tenNodes(s.world, c), false
	s.horizon, s.best = s.world.horizon(s.graph)
	s.run(snapshotEvery - time.Millisecond)
	s.began = s.now
	return s
}

func (s *scene) add(name string, policy func(*topology.Topology)) error {
	t, err := s.deploy(s.graph, s.horizon, reportEvery, policy)
	s.running, s.traces = append(s.running, t), append(s.traces, &Trace{Name: name})
	return err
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
				trace.Samples, trace.Reconfigurations = append(trace.Samples, s.sample(t.score(s.running), t.priority)), t.moves
			}
		}
		if then != nil {
			then()
		}
	}
}

type policy struct {
	name  string
	apply func(*topology.Topology)
}

// contrast runs each policy under the same cross traffic, and a central planner that maps anew at every change.
func (r *Result) contrast(c Config, d time.Duration, policies []policy) error {
	planner := &Trace{Name: "central"}
	r.Traces = make([]*Trace, len(policies)+1)
	err := each(len(r.Traces), func(i int) error {
		s := newScene(c)
		if i == len(policies) {
			r.Traces[i] = planner
			s.watch(d, func() {
				p := s.problem(s.graph, s.horizon)
				s.best, _ = s.central(p, s.graph, s.best)
				planner.Samples = append(planner.Samples, s.sample(p.Score(s.best), 1))
			})
			return nil
		}
		if err := s.add(policies[i].name, policies[i].apply); err != nil {
			return err
		}
		s.watch(d, nil)
		r.Traces[i] = s.traces[0]
		return nil
	})
	if err != nil {
		return err
	}
	r.row("POLICY", "RECONFIGURATIONS", "UTILITY", "LOSS", "DELAY")
	for _, t := range r.Traces[:len(policies)] {
		u := t.mean(utility, always)
		r.row(t.Name, fmt.Sprint(t.Reconfigurations), fmt.Sprintf("%.3f", u), percent(1-u/planner.mean(utility, always)), fmt.Sprintf("%.1f ms", t.mean(delayMs, always)))
	}
	r.draw()
	return nil
}

func (r *Result) color(i int) string {
	if r.Traces[i].Name == "central" {
		return plot.Ink
	}
	return []string{plot.Orange, plot.Blue, plot.Green, plot.Pink, plot.Sky}[i]
}

func (r *Result) draw(marks ...float64) {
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
