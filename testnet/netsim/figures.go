package netsim

// The figures and tables of the paper's section 5.

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/testnet/internal/plot"
)

// An Experiment repeats one figure.
type Experiment struct {
	Name, Title string
	run         func(trials, *Result) error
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
	Seeds       int          `json:"seeds"`
	Table       [][]string   `json:"table"`
	Comparisons []Comparison `json:"comparisons,omitempty"`
	Traces      []*Trace     `json:"traces,omitempty"`

	figure plot.Figure
}

// SVG returns the plot.
func (r *Result) SVG() []byte { return r.figure.SVG() }

// Run runs the experiment on so many seeds from that of c on, and for so much virtual time if it follows a
// topology through time. Then its table sums up all seeds, and its traces and its plot are the first's.
func (e Experiment) Run(c Config, seeds int, d time.Duration) (*Result, error) {
	r := &Result{Version: 1, Config: c, Seeds: seeds, figure: plot.Figure{
		Title: e.Title, Note: fmt.Sprintf("%d simulated peers, clusters of %d, seed %d.", c.Peers, c.ClusterSize, c.Seed),
	}}
	return r, e.run(trials{c, seeds, d}, r)
}

// trials say how often an experiment is repeated, and for how long.
type trials struct {
	Config
	seeds  int
	length time.Duration
}

// runs holds the traces of each seed.
type runs [][]*Trace

func (t trials) run(one func(Config) ([]*Trace, error)) (runs, error) {
	all := make(runs, t.seeds)
	return all, each(t.seeds, func(i int) (err error) {
		all[i], err = one(Config{t.Peers, t.ClusterSize, t.Seed + uint64(i)})
		return err
	})
}

// estimate gives the mean of a figure over the seeds, and its standard error.
func (rs runs) estimate(of func([]*Trace) float64) string {
	var values, squares []float64
	for _, run := range rs {
		values = append(values, of(run))
	}
	m := mean(values)
	if len(values) == 1 {
		return fmt.Sprintf("%.1f", m)
	}
	for _, v := range values {
		squares = append(squares, (v-m)*(v-m))
	}
	return fmt.Sprintf("%.1f ± %.1f", m, math.Sqrt(mean(squares)/float64(len(values)-1)))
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

func figure3(c trials, r *Result) error {
	seeds, sizes := c.seeds, []int{2, 5, 10}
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
