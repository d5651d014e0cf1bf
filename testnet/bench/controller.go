package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
)

const (
	emptyTarget  = 3.0 // seconds
	dipTarget    = 0.9 // of the source's rate, in every second
	absorbTarget = 3.0 // seconds
	retireTarget = 30.0

	batteryTrials = 3
	batteryRate   = 100

	stepTrials        = 2
	stepWaitMs        = 3 // so that one tab can take half of the high rate at most
	lowRate, highRate = 40, 500
	timely            = 250 // ms; a step is absorbed once no later tweet takes longer
)

// controller measures how soon work leaves a low battery, and how soon clones come and go.
func controller(ctx context.Context, binary, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, labTime)
	defer cancel()
	return lab.With(ctx, binary, func(l *lab.Lab) error {
		var dips, retirements []float64 // by-products of the row before
		return score(ctx, l, []measure{
			{"low battery emptied, tabs", seconds, atMost(emptyTarget), draining(tabBatteries, &dips)},
			{"slowest second of a move, tabs", percent, atLeast(dipTarget), noted(&dips)},
			{"step from 40 to 500/s absorbed, tabs", seconds, atMost(absorbTarget), stepping(fourTabs, &retirements)},
			{"clones gone after the load, tabs", seconds, atMost(retireTarget), noted(&retirements)},
			{"low battery emptied, daemons", seconds, atMost(emptyTarget), draining(daemonBatteries(dir), &dips)},
			{"slowest second of a move, daemons", percent, atLeast(dipTarget), noted(&dips)},
			{"step from 40 to 500/s absorbed, daemons", seconds, atMost(absorbTarget), stepping(fourDaemons, &retirements)},
			{"clones gone after the load, daemons", seconds, atMost(retireTarget), noted(&retirements)},
		})
	})
}

func noted(figures *[]float64) func(context.Context, *lab.Lab) ([]float64, error) {
	return func(context.Context, *lab.Lab) ([]float64, error) { return *figures, nil }
}

// batteries adds two equal peers to a trial, and returns what sets their charge.
type batteries func(context.Context, *lab.Lab, *lab.Trial) (set func(peer string, percent float64) error, err error)

func tabBatteries(ctx context.Context, l *lab.Lab, _ *lab.Trial) (func(string, float64) error, error) {
	_, err := l.Lend(ctx, oneCore, oneCore)
	return func(peer string, percent float64) error { return l.Tab(peer).SetBattery(ctx, percent, false) }, err
}

func daemonBatteries(dir string) batteries {
	return func(ctx context.Context, l *lab.Lab, t *lab.Trial) (func(string, float64) error, error) {
		files := map[string]string{}
		for i := range 2 {
			file := filepath.Join(dir, fmt.Sprint("battery", i))
			if err := os.WriteFile(file, []byte("100\n"), 0o600); err != nil {
				return nil, err
			}
			d, err := l.Mesh.Add(ctx, "--cores", "1", "--battery-file", file)
			if err != nil {
				return nil, err
			}
			files[d.Name], t.Daemons = file, append(t.Daemons, d.Name)
		}
		set := func(peer string, percent float64) error {
			return os.WriteFile(files[peer], fmt.Appendln(nil, percent), 0o600)
		}
		return set, l.Mesh.AwaitLinks(ctx)
	}
}

// draining drives the work to and fro. For each move it returns how long the low
// peer kept an instance, and notes in dips the lowest throughput of any second
// from just before the move until just after it.
func draining(add batteries, dips *[]float64) func(context.Context, *lab.Lab) ([]float64, error) {
	return func(ctx context.Context, l *lab.Lab) (emptied []float64, err error) {
		t := lab.Trial{Load: lab.Load{endless(batteryRate)}}
		set, err := add(ctx, l, &t)
		if err != nil {
			return nil, err
		}
		run, err := l.Start(ctx, t)
		if err != nil {
			return nil, err
		}
		if err := run.AwaitStored(ctx, 3*batteryRate); err != nil {
			return nil, err
		}
		for range batteryTrials {
			took, err := drain(ctx, run, set)
			if err != nil {
				return nil, fmt.Errorf("%w\n\n%s", err, run.Explain(ctx))
			}
			emptied = append(emptied, took.Seconds())
		}
		result, err := run.Stop(ctx)
		if err != nil {
			return nil, err
		}
		*dips = nil
		for i, e := range result.Events {
			rates := result.Throughputs(e.At-1, e.At+emptied[i]+1.5, 1, 0.05)
			*dips = append(*dips, slices.Min(rates)/batteryRate)
		}
		return emptied, l.CloseTabs(ctx)
	}
}

func drain(ctx context.Context, run *lab.Run, set func(string, float64) error) (time.Duration, error) {
	hosts, err := run.AwaitHosts(ctx, func(hosts []api.Instance) bool { return len(hosts) == 1 })
	if err != nil {
		return 0, err
	}
	low, began := hosts[0].Peer, time.Now()
	run.Mark(low)
	if err := set(low, 10); err != nil {
		return 0, err
	}
	_, err = run.AwaitHosts(ctx, func(hosts []api.Instance) bool {
		return !slices.ContainsFunc(hosts, func(in api.Instance) bool { return in.Peer == low })
	})
	took := time.Since(began)
	// The mesh has 2.5 s to hear that it is full again.
	return took, errors.Join(err, set(low, 100), run.AwaitStored(ctx, run.Stored()+batteryRate*5/2))
}

// stepping gives a burst to four tabs, none of which can take it alone. For each
// trial it returns when the last untimely tweet was stored, and notes in
// retirements when one peer was left.
func stepping(add func(context.Context, *lab.Lab) (daemons []string, err error), retirements *[]float64) func(context.Context, *lab.Lab) ([]float64, error) {
	load := lab.Load{{Tweets: 3 * lowRate, Rate: lowRate}, {Tweets: 6 * highRate, Rate: highRate}, endless(lowRate)}
	first, last := load[:1].Tweets(), load[:2].Tweets()
	var daemons []string
	step := func(ctx context.Context, l *lab.Lab) (absorbed float64, err error) {
		run, err := l.Start(ctx, lab.Trial{Load: load, WaitMs: stepWaitMs, Daemons: daemons})
		if err != nil {
			return 0, err
		}
		if err := run.AwaitStored(ctx, last); err != nil {
			return 0, err
		}
		if len(run.Hosts()) < 2 {
			return 0, fmt.Errorf("the burst ended with no clones\n\n%s", run.Explain(ctx))
		}
		patience, cancel := context.WithTimeout(ctx, (retireTarget+1)*time.Second)
		defer cancel()
		if _, err := run.AwaitHosts(patience, func(hosts []api.Instance) bool { return len(hosts) == 1 }); err != nil {
			fmt.Printf("The clones have not gone, so their figure is only how long they were watched.\n\n%s\n", run.Explain(ctx))
		}
		run.Mark("")
		result, err := run.Stop(ctx)
		if err != nil {
			return 0, err
		}
		*retirements = append(*retirements, result.Events[0].At-load.Due(last))
		for tweet := first; tweet < last; tweet++ {
			if result.LatencyMs[tweet] > timely {
				absorbed = result.Stored(tweet) - load.Due(first)
			}
		}
		return absorbed, nil
	}
	return func(ctx context.Context, l *lab.Lab) (_ []float64, err error) {
		*retirements = nil
		if daemons, err = add(ctx, l); err != nil {
			return nil, err
		}
		absorbed, err := repeat(stepTrials, step)(ctx, l)
		return absorbed, errors.Join(err, l.CloseTabs(ctx))
	}
}

func fourTabs(ctx context.Context, l *lab.Lab) ([]string, error) {
	_, err := l.Lend(ctx, oneCore, oneCore, oneCore, oneCore)
	return nil, err
}

func fourDaemons(ctx context.Context, l *lab.Lab) (names []string, err error) {
	for range 4 {
		d, err := l.Mesh.Add(ctx, "--cores", "1")
		if err != nil {
			return nil, err
		}
		names = append(names, d.Name)
	}
	return names, l.Mesh.AwaitLinks(ctx)
}
