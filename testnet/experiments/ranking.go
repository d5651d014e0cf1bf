package main

// Figures 3 to 5: the ranking controller beside its baselines, under a steady load.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
	"github.com/wlsp2p/wlsp2p/testnet/internal/plot"
)

const (
	rankingRate   = 2 * migrationRate
	rankingTweets = 4000
)

func runRanking(ctx context.Context, s *session) error {
	if err := s.lend(ctx, testbed...); err != nil {
		return err
	}
	return s.compare(ctx, "", lab.Load{{Tweets: s.scaled(rankingTweets), Rate: rankingRate}})
}

func drawRanking(results []*lab.Result) plot.Figure {
	f := plot.Figure{Title: "Ranking against random and reverse", Footnote: plot.BoxNote}
	f.Note = fmt.Sprintf("%d tweets a second, on a laptop, a desktop, a phone and three tablets.", rankingRate)
	rates := plot.Boxes{Title: "Throughput, in each second", Unit: "tweets a second"}
	latencies := plot.Boxes{Title: "Latency", Unit: "milliseconds", Log: true}
	used := plot.Bars{Title: "Peers used, each with the most workers that it had", Unit: "workers"}
	for _, r := range results {
		rates.Add(r.Name, controllerColors[r.Controller], r.Throughputs(0, r.End(), 1, 1))
		latencies.Add(r.Name, controllerColors[r.Controller], r.Latencies(0, r.End()))
		most, b := r.MostWorkers(), plot.Bar{Name: r.Name}
		for _, peer := range peersUsed(r) {
			b.Parts = append(b.Parts, plot.Part{Name: kind(peer), Color: deviceColors[kind(peer)], Size: float64(most[peer])})
		}
		used.Bars = append(used.Bars, b)
	}
	height := 70 + 24*float64(len(results))
	f.Add(height, rates)
	f.Add(height, latencies)
	f.Add(height, used)
	return f
}

// peersUsed lists a trial's peers in the order in which they were taken.
func peersUsed(r *lab.Result) (peers []string) {
	for _, u := range r.Usage {
		for _, peer := range slices.Sorted(maps.Keys(u.Workers)) {
			if !slices.Contains(peers, peer) {
				peers = append(peers, peer)
			}
		}
	}
	return peers
}

func sumUpRanking(results []*lab.Result) error {
	header("Controller", "Median throughput", "Latency: median", "95%", "Worst", "Mean peers", "Mean workers", "Peers used, in order")
	for _, r := range results {
		latencies := r.Latencies(0, r.End())
		peers, workers := r.MeanUsage()
		var kinds []string
		for _, peer := range peersUsed(r) {
			kinds = append(kinds, kind(peer))
		}
		row("%s | %.0f/s | %.0f ms | %.0f ms | %.0f ms | %.1f | %.1f | %s", r.Name, lab.Quantile(r.Throughputs(0, r.End(), 1, 1), 0.5),
			lab.Quantile(latencies, 0.5), lab.Quantile(latencies, 0.95), lab.Quantile(latencies, 1), peers, workers, strings.Join(kinds, ", "))
	}
	fmt.Println()
	return errors.Join(
		noWorse(results, "median latency in ms", func(r *lab.Result) float64 { return lab.Quantile(r.Latencies(0, r.End()), 0.5) }),
		noWorse(results, "peers used", func(r *lab.Result) float64 { return float64(len(r.MostWorkers())) }),
	)
}

// noWorse holds the ranking controller to the median random run, in a cost.
func noWorse(results []*lab.Result, name string, cost func(*lab.Result) float64) error {
	costs := map[string][]float64{}
	for _, r := range results {
		costs[r.Controller] = append(costs[r.Controller], cost(r))
	}
	ranking, random := lab.Quantile(costs["ranking"], 0.5), lab.Quantile(costs["random"], 0.5)
	fmt.Printf("In %s, ranking has %g and the median random run %g.\n", name, ranking, random)
	if ranking > random {
		return fmt.Errorf("ranking misses its target: it is worse than the median random run in %s", name)
	}
	return nil
}
