package main

// Figures 6 and 7: the controllers under a load that switches between two rates.

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
	"github.com/wlsp2p/wlsp2p/testnet/internal/plot"
)

const lowRate, highRate = 40, 500

// switching returns some bursts, with lulls between them and 3 s of calm at each end.
func switching(bursts, burst, lull int) lab.Load {
	calm := lab.Phase{Tweets: 3 * lowRate, Rate: lowRate}
	load := lab.Load{calm, {Tweets: burst, Rate: highRate}}
	for range bursts - 1 {
		load = append(load, lab.Phase{Tweets: lull, Rate: lowRate}, load[1])
	}
	return append(load, calm)
}

func runWorkload(ctx context.Context, s *session) error {
	if err := s.lend(ctx, testbed...); err != nil {
		return err
	}
	// The lull of 16 s outlasts the 10 s after which clones are retired and workers end.
	if err := s.compare(ctx, "slow, ", switching(2, s.scaled(3000), s.scaled(640))); err != nil {
		return err
	}
	return s.compare(ctx, "fast, ", switching(s.scaled(3), 500, 500))
}

func drawWorkload(results []*lab.Result) plot.Figure {
	f := plot.Figure{
		Title: "A variable load",
		Note:  fmt.Sprintf("%d tweets a second, and %d where shaded. Latency is the worst of the tweets that were due in each half second.", lowRate, highRate),
	}
	for _, pace := range []string{"slow", "fast"} {
		var rates, latencies, usage []plot.Timeline
		for _, r := range results {
			name, ok := strings.CutPrefix(r.Name, pace+", ")
			if !ok {
				continue
			}
			peers := plot.Timeline{Title: "workers and peers", Bands: bursts(r.Load), Series: inUse(r)}
			rates = append(rates, plot.Timeline{Title: fmt.Sprintf("%s switching, %s", pace, name), Unit: "tweets a second", Bands: peers.Bands, Series: []plot.Series{throughput(r, 0.5)}})
			latencies = append(latencies, plot.Timeline{Title: "latency", Unit: "milliseconds", Log: true, Bands: peers.Bands, Series: []plot.Series{worstLatency(r, 0.5)}})
			usage = append(usage, peers)
		}
		rates, latencies, usage = plot.Alike(rates), plot.Alike(latencies), plot.Alike(usage)
		for i := range rates {
			f.Add(140, rates[i], latencies[i], usage[i])
		}
	}
	for _, kind := range kinds {
		f.Legend = append(f.Legend, plot.Part{Name: kind + " workers", Color: deviceColors[kind]})
	}
	f.Legend = append(f.Legend, plot.Part{Name: "peers in use (line)", Color: plot.Ink})
	return f
}

// bursts returns when a load is at its high rate.
func bursts(load lab.Load) (spans [][2]float64) {
	for i, p := range load {
		if p.Rate == highRate {
			spans = append(spans, [2]float64{load[:i].Seconds(), load[:i+1].Seconds()})
		}
	}
	return spans
}

func sumUpWorkload(results []*lab.Result) error {
	header("Switching, controller", "Throughput in bursts", "Latency: median", "95%", "Worst", "Peers: mean", "Most", "Workers: mean", "Most", "Starts on")
	for _, r := range results {
		var rates []float64
		for _, span := range bursts(r.Load) {
			rates = append(rates, r.Throughput(span[0], span[1]))
		}
		var mostPeers, mostWorkers int
		for _, u := range r.Usage {
			mostPeers, mostWorkers = max(mostPeers, len(u.Workers)), max(mostWorkers, u.Total())
		}
		latencies := r.Latencies(0, math.Inf(1))
		peers, workers := r.MeanUsage()
		row("%s | %.0f–%.0f/s | %.0f ms | %.0f ms | %.0f ms | %.1f | %d | %.1f | %d | %s", r.Name, slices.Min(rates), slices.Max(rates),
			lab.Quantile(latencies, 0.5), lab.Quantile(latencies, 0.95), slices.Max(latencies),
			peers, mostPeers, workers, mostWorkers, kind(peersUsed(r)[0]))
	}
	return nil
}
