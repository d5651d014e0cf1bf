package netsim

// Policies for mapping anew, side by side under the same cross traffic (Figures 4, 6 and 7).

import (
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

type policy struct {
	name  string
	apply func(*topology.Topology)
}

func thresholdOf(share float64) policy {
	return policy{fmt.Sprintf("threshold %g%%", 100*share), threshold(share)}
}

func figure4(t trials, r *Result) error {
	manual := policy{"manual", func(t *topology.Topology) { t.Controller = topology.Manual }}
	return r.contrast(t, true, func(*scene) []policy { return []policy{manual, thresholdOf(0.1), thresholdOf(0)} })
}

func figure6(t trials, r *Result) error {
	return r.contrast(t, false, func(*scene) []policy {
		return []policy{thresholdOf(0.4), thresholdOf(0.2), thresholdOf(0.1), thresholdOf(0)}
	})
}

// figure7 spaces its bounds over the range of the paper's, from a little over the best delay at the start.
func figure7(t trials, r *Result) error {
	return r.contrast(t, false, func(s *scene) (policies []policy) {
		delay := s.problem(s.graph, s.horizon).Score(s.best).Delay
		for _, slack := range []int{25, 15, 5} {
			bound := &topology.Reconfigure{MaxDelay: seconds(delay * float64(100+slack) / 100)}
			policies = append(policies, policy{fmt.Sprintf("bound +%d%%", slack), func(t *topology.Topology) { t.Reconfigure = bound }})
		}
		return append(policies, thresholdOf(0))
	})
}

// contrast runs each policy as if it were alone. Losses are against the last, or else
// against a central planner that maps anew at every change.
func (r *Result) contrast(t trials, central bool, policies func(*scene) []policy) error {
	runs, err := t.run(func(c Config) ([]*Trace, error) {
		s := newScene(newWorld(c), c)
		s.apart = true
		for _, p := range policies(s) {
			if err := s.add(p.name, p.apply); err != nil {
				return nil, err
			}
		}
		s.warmUp()
		if !central {
			s.watch(t.length, nil)
			return s.traces, nil
		}
		planner := &Trace{Name: "central"}
		s.watch(t.length, func() {
			p := s.problem(s.graph, s.horizon)
			s.best, _ = s.central(p, s.graph, s.best)
			planner.Samples = append(planner.Samples, s.sample(p.Score(s.best), 1))
		})
		return append(s.traces, planner), nil
	})
	if err != nil {
		return err
	}
	r.row("POLICY", "RECONFIGURATIONS", "MOVES BY RANK", "LOSS", "DELAY")
	for i, first := range runs[0] {
		r.row(first.Name,
			runs.estimate(func(run []*Trace) float64 { return float64(run[i].Reconfigurations) }),
			runs.estimate(func(run []*Trace) float64 { return float64(run[i].RankMoves) }),
			runs.estimate(func(run []*Trace) float64 { return 100 - 100*run[i].share(run[len(run)-1], always) })+"%",
			runs.estimate(func(run []*Trace) float64 { return run[i].mean(delayMs, always) })+" ms")
	}
	r.draw(runs[0])
	return nil
}
