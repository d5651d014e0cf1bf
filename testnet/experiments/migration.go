package main

// Figures 1 and 2: throughput while the work is driven between two laptops.

import (
	"context"
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/plot"
)

const (
	migrationRate   = 100
	migrationTweets = 3000
	warmUp          = 2.0 // seconds that the figures leave out, in which the first worker starts
)

// A scenario does something to the laptop that has the work, every so many tweets.
type scenario struct {
	name   string
	every  int
	strike func(context.Context, *mesh.Tab) error
	mend   func(context.Context, *session, *mesh.Tab) error
}

var scenarios = []scenario{
	{name: "static"},
	{
		"low battery", 500,
		func(ctx context.Context, t *mesh.Tab) error { return t.SetBattery(ctx, 10, false) },
		func(ctx context.Context, _ *session, t *mesh.Tab) error { return t.SetBattery(ctx, 100, true) },
	},
	{"killed", 1000, func(ctx context.Context, t *mesh.Tab) error { return t.Kill(ctx) }, replace},
	{"silent", 1000, func(ctx context.Context, t *mesh.Tab) error { return t.Freeze(ctx) }, replace},
}

func replace(ctx context.Context, s *session, t *mesh.Tab) error {
	if s.Tab(t.Name) != nil { // it is frozen
		if err := t.Kill(ctx); err != nil {
			return err
		}
	}
	return s.lend(ctx, laptop)
}

func runMigration(ctx context.Context, s *session) error {
	if err := s.lend(ctx, laptop, laptop); err != nil {
		return err
	}
	for _, c := range scenarios {
		t := lab.Trial{Name: c.name, Load: lab.Load{{Tweets: s.scaled(migrationTweets), Rate: migrationRate}}}
		if err := s.try(ctx, t, func(ctx context.Context, run *lab.Run) error {
			// The first comes half a period in, so that the last has time to show its effect.
			for at := s.scaled(c.every / 2); c.every > 0 && at < t.Load.Tweets(); at += s.scaled(c.every) {
				if err := c.disturb(ctx, s, run, at); err != nil {
					return err
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// disturb strikes at a tweet. It mends only once the stream has recovered, since
// opening a tab takes the processor from the others.
func (c scenario) disturb(ctx context.Context, s *session, run *lab.Run, at int) error {
	if err := run.AwaitStored(ctx, at); err != nil {
		return err
	}
	hosts, err := run.AwaitHosts(ctx, func(hosts []api.Instance) bool { return s.Tab(hosts[0].Peer) != nil })
	if err != nil {
		return err
	}
	victim := s.Tab(hosts[0].Peer)
	if err := c.strike(ctx, victim); err != nil {
		return err
	}
	run.Mark(victim.Name)
	if err := run.AwaitStored(ctx, at+s.scaled(c.every*2/5)); err != nil {
		return err
	}
	return c.mend(ctx, s, victim)
}

// steady returns a trial's throughput in each half second after its start.
func steady(r *lab.Result) []float64 { return r.Throughputs(warmUp, r.Load.Seconds(), 0.5, 0.5) }

func drawMigration(results []*lab.Result) plot.Figure {
	f := plot.Figure{Title: "Migration and recovery", Note: "Tweets stored a second, in each half second. A dashed line marks each disturbance of the laptop that has the work."}
	var lines []plot.Timeline
	spread := plot.Boxes{Title: "Distribution of the throughput", Unit: "tweets a second"}
	for _, r := range results {
		t := plot.Timeline{Title: r.Name, Unit: "tweets a second", Series: []plot.Series{throughput(r, 0.5)}}
		for _, e := range r.Events {
			t.Marks = append(t.Marks, e.At)
		}
		lines = append(lines, t)
		spread.Add(r.Name, blue, steady(r))
	}
	for _, t := range plot.Alike(lines) {
		f.Add(130, t)
	}
	f.Add(190, spread)
	f.Footnote = plot.BoxNote
	return f
}

func sumUpMigration(results []*lab.Result) error {
	header("Scenario", "Events", "Throughput: least", "Median", "Most", "Latency: median", "99%", "Longest pause")
	for _, r := range results {
		rates, latencies := steady(r), r.Latencies(warmUp, r.End())
		if len(rates) == 0 {
			return fmt.Errorf("%s is too short to sum up: raise --scale", r.Name)
		}
		row("%s | %d | %.0f/s | %.0f/s | %.0f/s | %.0f ms | %.0f ms | %.0f ms", r.Name, len(r.Events),
			slices.Min(rates), lab.Quantile(rates, 0.5), slices.Max(rates),
			lab.Quantile(latencies, 0.5), lab.Quantile(latencies, 0.99), 1000*r.LongestPause(warmUp, r.End()))
	}
	return nil
}
