package netsim

// Topologies that compete, by priority (Figures 5 and 8).

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// newCrowdedScene has too few good peers for two topologies. Every daemon has one core, and operators may
// run only on those that the central planner chooses for one topology, and on as many others.
func newCrowdedScene(c Config) *scene {
	w := newWorld(c)
	for _, p := range w.peers {
		p.Cores = 1
	}
	s := newScene(w, c)
	var hosts []int
	for v, op := range s.graph {
		if op.node < 0 && !slices.Contains(hosts, s.best.At[v]) {
			hosts = append(hosts, s.best.At[v])
		}
	}
	others := slices.DeleteFunc(rand.New(rand.NewPCG(c.Seed, 4)).Perm(w.nodes), func(node int) bool { return slices.Contains(hosts, node) })
	hosts = append(hosts, others[:min(len(others), len(hosts))]...)
	for v := range s.graph {
		s.graph[v].hosts = hosts
	}
	return s
}

func figure5(t trials, r *Result) error {
	arrival := min(360*time.Second, t.length/2).Truncate(snapshotEvery)
	runs, err := t.run(func(c Config) (traces []*Trace, _ error) {
		for _, rival := range []float64{3, 1, 0} {
			s, name := newCrowdedScene(c), fmt.Sprintf("first, beside priority %g", rival)
			if rival == 0 {
				name = "first, alone"
			}
			if err := s.add(name, threshold(0.1)); err != nil {
				return nil, err
			}
			s.warmUp()
			if s.watch(arrival, nil); rival > 0 {
				if err := s.add(fmt.Sprintf("newcomer of priority %g", rival), func(t *topology.Topology) { t.Priority = &topology.Priority{Default: rival} }); err != nil {
					return nil, err
				}
				s.running[1].priority = rival
			}
			s.running[0].moves = moves{}
			s.watch(t.length-arrival, nil)
			traces = append(traces, s.traces...)
		}
		return traces, nil
	})
	if err != nil {
		return err
	}
	late := func(s Sample) bool { return s.At > arrival.Seconds() }
	r.row("SINCE THE ARRIVAL", "OF THE UTILITY ALONE, FOR EACH UNIT OF PRIORITY", "DELAY", "RECONFIGURATIONS", "MOVES BY RANK")
	for i, first := range runs[0] {
		r.row(first.Name,
			runs.estimate(func(run []*Trace) float64 { return 100 * run[i].share(run[len(run)-1], late) })+"%",
			runs.estimate(func(run []*Trace) float64 { return run[i].mean(delayMs, late) })+" ms",
			runs.estimate(func(run []*Trace) float64 { return float64(run[i].Reconfigurations) }),
			runs.estimate(func(run []*Trace) float64 { return float64(run[i].RankMoves) }))
	}
	r.draw(runs[0], arrival.Seconds())
	return nil
}

func figure8(t trials, r *Result) error {
	const levels, stay = 5, 2 * time.Minute
	runs, err := t.run(func(c Config) ([]*Trace, error) {
		s, viewers := newCrowdedScene(c), rand.New(rand.NewPCG(c.Seed, 3))
		for _, name := range []string{"first", "second", "third"} {
			if err := s.add(name, threshold(0.1)); err != nil {
				return nil, err
			}
			s.running[len(s.running)-1].priority = float64(1 + viewers.IntN(levels))
		}
		s.warmUp()
		s.watch(t.length, func() {
			for _, t := range s.running {
				if viewers.Float64() < snapshotEvery.Seconds()/stay.Seconds() {
					t.priority = float64(1 + viewers.IntN(levels))
				}
			}
		})
		return s.traces, nil
	})
	if err != nil {
		return err
	}
	r.row("PRIORITY", "UTILITY", "DELAY")
	all := new(Trace)
	for _, t := range slices.Concat(runs...) {
		all.Samples = append(all.Samples, t.Samples...)
	}
	for level := range levels {
		at := func(s Sample) bool { return s.Priority == float64(level+1) }
		if u := all.mean(utility, at); !math.IsNaN(u) {
			r.row(fmt.Sprint(level+1), fmt.Sprintf("%.3f", u), fmt.Sprintf("%.1f ms", all.mean(delayMs, at)))
		}
	}
	r.draw(runs[0])
	r.figure.Add(150, r.timeline("Priority", "", func(s Sample) float64 { return s.Priority }))
	return nil
}
