package main

// Turns results into what a timeline draws.

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
)

// These stay apart for readers who are colour-blind.
const blue, orange, green, pink, sky, grey, red = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#8a8f98", "#d55e00"

var (
	kinds            = []string{laptop.Kind, desktop.Kind, phone.Kind, tablet.Kind}
	deviceColors     = map[string]string{laptop.Kind: sky, desktop.Kind: green, phone.Kind: orange, tablet.Kind: pink}
	controllerColors = map[string]string{"ranking": blue, "random": grey, "reverse": red}
)

func throughput(r *lab.Result, window float64) series {
	s := series{color: blue}
	for i, rate := range r.Throughputs(0, r.End(), window, window) {
		s.points = append(s.points, point{(float64(i) + 0.5) * window, rate})
	}
	return s
}

func worstLatency(r *lab.Result, window float64) series {
	s := series{color: red}
	for at := 0.0; at < r.Load.Seconds(); at += window {
		if latencies := r.Latencies(at, at+window); len(latencies) > 0 {
			s.points = append(s.points, point{at + window/2, slices.Max(latencies)})
		}
	}
	return s
}

// inUse stacks the workers by kind of device, and draws the number of peers over them.
func inUse(r *lab.Result) (all []series) {
	for n := len(kinds); n > 0; n-- { // the tallest first, for the others to cover
		all = append(all, series{color: deviceColors[kinds[n-1]], filled: true, points: steps(r, func(u lab.Usage) (total int) {
			for peer, workers := range u.Workers {
				if slices.Contains(kinds[:n], kind(peer)) {
					total += workers
				}
			}
			return total
		})})
	}
	return append(all, series{color: ink, points: steps(r, func(u lab.Usage) int { return len(u.Workers) })})
}

func steps(r *lab.Result, count func(lab.Usage) int) (points []point) {
	var level float64
	for _, u := range r.Usage {
		at := min(u.At, r.End())
		points = append(points, point{at, level}, point{at, float64(count(u))})
		level = float64(count(u))
	}
	return append(points, point{r.End(), level})
}
