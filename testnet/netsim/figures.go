package netsim

// The figures and tables of the paper's section 5.

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/testnet/internal/plot"
)

// An Experiment repeats one figure.
type Experiment struct {
	Name, Title string
	run         func(c Config, d time.Duration, r *Result) error
}

// Experiments are those of Figures 3 to 8.
var Experiments = []Experiment{
	{"central", "The hierarchy against a central planner (Figure 3)", figure3},
	{"reconfigure", "With and without reconfiguration (Figure 4)", figure4},
	{"inject", "A topology of priority 3 arrives (Figure 5)", figure5},
	{"threshold", "Thresholds on utility (Figure 6 and Table 1)", figure6},
	{"bound", "Bounds on delay (Figure 7 and Table 2)", figure7},
	{"policy", "Priorities that follow the viewers (Figure 8)", figure8},
}

// A Result is an experiment's data.
type Result struct {
	Version int `json:"version"`
	Config
	Table       [][]string   `json:"table"`
	Comparisons []Comparison `json:"comparisons,omitempty"`
	Traces      []*Trace     `json:"traces,omitempty"`

	figure plot.Figure
}

// SVG returns the plot.
func (r *Result) SVG() []byte { return r.figure.SVG() }

// Run runs the experiment, for so much virtual time if it follows a topology through time.
func (e Experiment) Run(c Config, d time.Duration) (*Result, error) {
	r := &Result{Version: 1, Config: c, figure: plot.Figure{
		Title: e.Title, Note: fmt.Sprintf("%d simulated peers, clusters of %d, seed %d.", c.Peers, c.ClusterSize, c.Seed),
	}}
	return r, e.run(c, d, r)
}

func (r *Result) row(cells ...string) { r.Table = append(r.Table, cells) }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func mean(values []float64) (m float64) {
	for _, v := range values {
		m += v / float64(len(values))
	}
	return m
}

// each calls f for every number below n, on all cores.
func each(n int, f func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error { return f(i) })
	}
	return group.Wait()
}

func figure3(c Config, _ time.Duration, r *Result) error {
	const seeds = 8
	sizes := []int{2, 5, 10}
	r.Comparisons = make([]Comparison, seeds*len(sizes))
	err := each(len(r.Comparisons), func(i int) (err error) {
		r.Comparisons[i], err = Compare(Config{c.Peers, c.ClusterSize, c.Seed + uint64(i)}, sizes[i/seeds])
		return err
	})
	r.row("OPERATORS", "HIERARCHY", "WORST", "FIRST MAPPING", "ALL AT THE SINK", "TRUE OPTIMUM")
	for i, size := range sizes {
		var settled, first, sink []float64
		worst, optimum := 1.0, true
		for _, m := range r.Comparisons[i*seeds:][:seeds] {
			best := cmp.Or(m.CentralUtility, 1) / 100
			settled, first, sink = append(settled, m.Utility/best), append(first, m.FirstUtility/best), append(sink, m.SinkUtility/best)
			worst, optimum = min(worst, m.Utility/best/100), optimum && m.Optimum
		}
		r.row(fmt.Sprint(size), percent(mean(settled)/100), percent(worst), percent(mean(first)/100), percent(mean(sink)/100), fmt.Sprint(optimum))
		boxes := plot.Boxes{Title: fmt.Sprintf("%d operators", size), Unit: "% of the central planner's utility"}
		boxes.Add("hierarchy", plot.Blue, settled)
		boxes.Add("first mapping", plot.Sky, first)
		boxes.Add("at the sink", plot.Grey, sink)
		r.figure.Add(150, boxes)
	}
	r.figure.Footnote = plot.BoxNote
	return err
}

func manual(t *topology.Topology) { t.Controller = topology.Manual }

func figure4(c Config, d time.Duration, r *Result) error {
	return r.contrast(c, d, []policy{{"manual", manual}, {"threshold 10%", threshold(0.1)}, {"threshold 0%", threshold(0)}})
}

func figure6(c Config, d time.Duration, r *Result) error {
	var policies []policy
	for _, share := range []float64{0, 0.05, 0.1, 0.2, 0.4} {
		policies = append(policies, policy{fmt.Sprintf("threshold %g%%", 100*share), threshold(share)})
	}
	return r.contrast(c, d, policies)
}

// figure7 spaces its bounds as the paper does, from a little over the best delay at the start.
func figure7(c Config, d time.Duration, r *Result) error {
	w := newWorld(c)
	g := tenNodes(w, c)
	horizon, best := w.horizon(g)
	delay := w.problem(g, horizon).Score(best).Delay
	var policies []policy
	for _, slack := range []float64{1.05, 1.1, 1.15, 1.2, 1.25} {
		bound := seconds(slack * delay).Round(time.Millisecond)
		policies = append(policies, policy{fmt.Sprint("bound ", bound), func(t *topology.Topology) { t.Reconfigure = &topology.Reconfigure{MaxDelay: bound} }})
	}
	return r.contrast(c, d, policies)
}

func figure5(c Config, d time.Duration, r *Result) error {
	arrival := min(360*time.Second, d*3/5).Truncate(snapshotEvery)
	s := newScene(c)
	if err := s.add("priority 1", threshold(0.1)); err != nil {
		return err
	}
	s.watch(arrival, nil)
	if err := s.add("priority 3", func(t *topology.Topology) { t.Priority = &topology.Priority{Default: 3} }); err != nil {
		return err
	}
	s.running[1].priority = 3
	s.watch(d-arrival, nil)

	alone := newScene(c)
	if err := alone.add("priority 1, alone", threshold(0.1)); err != nil {
		return err
	}
	alone.watch(d, nil)
	r.Traces = slices.Concat(s.traces, alone.traces)
	r.row("TOPOLOGY", "UTILITY SINCE THE ARRIVAL", "DELAY", "RECONFIGURATIONS")
	for _, t := range r.Traces {
		late := func(s Sample) bool { return s.At > arrival.Seconds() }
		r.row(t.Name, fmt.Sprintf("%.3f", t.mean(utility, late)), fmt.Sprintf("%.1f ms", t.mean(delayMs, late)), fmt.Sprint(t.Reconfigurations))
	}
	r.draw(arrival.Seconds())
	return nil
}

func figure8(c Config, d time.Duration, r *Result) error {
	const levels, stay = 5, 2 * time.Minute
	s, viewers := newScene(c), rand.New(rand.NewPCG(c.Seed, 3))
	for _, name := range []string{"first", "second", "third"} {
		if err := s.add(name, threshold(0.1)); err != nil {
			return err
		}
	}
	s.watch(d, func() {
		for _, t := range s.running {
			if viewers.Float64() < snapshotEvery.Seconds()/stay.Seconds() {
				t.priority = float64(1 + viewers.IntN(levels))
			}
		}
	})
	r.Traces = s.traces
	r.row("PRIORITY", "UTILITY", "DELAY")
	all := new(Trace)
	for _, t := range r.Traces {
		all.Samples = append(all.Samples, t.Samples...)
	}
	for level := range levels {
		at := func(s Sample) bool { return s.Priority == float64(level+1) }
		if u := all.mean(utility, at); !math.IsNaN(u) {
			r.row(fmt.Sprint(level+1), fmt.Sprintf("%.3f", u), fmt.Sprintf("%.1f ms", all.mean(delayMs, at)))
		}
	}
	r.draw()
	r.figure.Add(150, r.timeline("Priority", "", func(s Sample) float64 { return s.Priority }))
	return nil
}
