package main

// The table of the benchmarks that run in a lab.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
)

// A measure is a row of the table.
type measure struct {
	name   string
	format func(float64) string
	target target
	take   func(context.Context, *lab.Lab) ([]float64, error)
}

func seconds(s float64) string     { return fmt.Sprintf("%.2f s", s) }
func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// A target is a limit, and whether some figures keep to it.
type target struct {
	words string
	limit float64
	met   func(figures []float64) bool
}

func atMost(limit float64) target {
	return target{"all ≤", limit, func(f []float64) bool { return slices.Max(f) <= limit }}
}

func atLeast(limit float64) target {
	return target{"all ≥", limit, func(f []float64) bool { return slices.Min(f) >= limit }}
}

func medianAtLeast(limit float64) target {
	return target{"median ≥", limit, func(f []float64) bool { return lab.Quantile(f, 0.5) >= limit }}
}

// A trial gives one figure.
type trial func(context.Context, *lab.Lab) (float64, error)

func repeat(times int, t trial) func(context.Context, *lab.Lab) ([]float64, error) {
	return func(ctx context.Context, l *lab.Lab) (figures []float64, err error) {
		for range times {
			figure, err := t(ctx, l)
			if err != nil {
				return nil, err
			}
			figures = append(figures, figure)
		}
		return figures, nil
	}
}

// score takes each measure and prints its row. It fails if any misses its target.
func score(ctx context.Context, l *lab.Lab, measures []measure) error {
	const row = "%-34s  %6v  %8s  %8s  %8s  %s\n"
	fmt.Printf(row, "", "trials", "least", "median", "most", "target")
	var missed []string
	for _, m := range measures {
		figures, err := m.take(ctx, l)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		at := func(share float64) string { return m.format(lab.Quantile(figures, share)) }
		fmt.Printf(row, m.name, len(figures), at(0), at(0.5), at(1), m.target.words+" "+m.format(m.target.limit))
		if !m.target.met(figures) {
			missed = append(missed, m.name)
		}
	}
	fmt.Println("\nEvery trial's output was exact.")
	if len(missed) > 0 {
		return fmt.Errorf("these missed their targets: %s", strings.Join(missed, "; "))
	}
	return nil
}

// endless is a phase that outlasts any benchmark.
func endless(rate int) lab.Phase { return lab.Phase{Tweets: rate * int(labTime.Seconds()), Rate: rate} }
