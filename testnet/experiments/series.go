package main

// Turns results into what a timeline draws.

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
	"github.com/wlsp2p/wlsp2p/testnet/internal/plot"
)

const blue, orange, green, pink, sky, grey, red = plot.Blue, plot.Orange, plot.Green, plot.Pink, plot.Sky, plot.Grey, plot.Red

var (
	kinds            = []string{laptop.Kind, desktop.Kind, phone.Kind, tablet.Kind}
	deviceColors     = map[string]string{laptop.Kind: sky, desktop.Kind: green, phone.Kind: orange, tablet.Kind: pink}
	controllerColors = map[string]string{"ranking": blue, "random": grey, "reverse": red}
)

func throughput(r *lab.Result, window float64) plot.Series {
	s := plot.Series{Color: blue}
	for i, rate := range r.Throughputs(0, r.End(), window, window) {
		s.Points = append(s.Points, plot.Point{X: (float64(i) + 0.5) * window, Y: rate})
	}
	return s
}

func worstLatency(r *lab.Result, window float64) plot.Series {
	s := plot.Series{Color: red}
	for at := 0.0; at < r.Load.Seconds(); at += window {
		if latencies := r.Latencies(at, at+window); len(latencies) > 0 {
			s.Points = append(s.Points, plot.Point{X: at + window/2, Y: slices.Max(latencies)})
		}
	}
	return s
}

// inUse stacks the workers by kind of device, and draws the number of peers over them.
func inUse(r *lab.Result) (all []plot.Series) {
	for n := len(kinds); n > 0; n-- { // the tallest first, for the others to cover
		all = append(all, plot.Series{Color: deviceColors[kinds[n-1]], Filled: true, Points: steps(r, func(u lab.Usage) (total int) {
			for peer, workers := range u.Workers {
				if slices.Contains(kinds[:n], kind(peer)) {
					total += workers
				}
			}
			return total
		})})
	}
	return append(all, plot.Series{Color: plot.Ink, Points: steps(r, func(u lab.Usage) int { return len(u.Workers) })})
}

func steps(r *lab.Result, count func(lab.Usage) int) (points []plot.Point) {
	var level float64
	for _, u := range r.Usage {
		at := min(u.At, r.End())
		points = append(points, plot.Point{X: at, Y: level}, plot.Point{X: at, Y: float64(count(u))})
		level = float64(count(u))
	}
	return append(points, plot.Point{X: r.End(), Y: level})
}
