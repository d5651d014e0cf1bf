package main

// Figures 9 and 10 of the paper on utility: a display's feed among four airports.

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/testnet/experiments/airports"
	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
	"github.com/wlsp2p/wlsp2p/testnet/internal/plot"
)

const (
	deployTarget = 0.5 // seconds, in the median
	leaveTarget  = 5.0 // of the congested link
	unloadTarget = 4.0 // of the loaded daemons
)

var (
	trialNames  = map[string]string{"ranking": "self-optimizing", "manual": "static"}
	trialColors = map[string]string{"ranking": blue, "manual": orange}
)

type caseStudy struct {
	Machine string `json:"machine"`
	airports.Data
}

func runAirports(ctx context.Context, o options) (caseStudy, error) {
	data, err := airports.Run(ctx, o.binary, o.scale)
	return caseStudy{machine(), data}, err
}

func (c caseStudy) trials() int { return len(c.Trials) }

// delays returns those of the records that were due between two times, in milliseconds.
func delays(t airports.Trial, from, to float64) (ms []float64) {
	for _, d := range t.Delays {
		if from <= d.At && d.At < to {
			ms = append(ms, float64(d.Ms))
		}
	}
	return ms
}

func inMs(seconds []float64) (ms []float64) {
	for _, s := range seconds {
		ms = append(ms, 1000*s)
	}
	return ms
}

func drawAirports(c caseStudy) plot.Figure {
	f := plot.Figure{Title: "An overhead display, on 13 daemons at four airports", Footnote: plot.BoxNote}
	f.Note = "The first band is congestion on a link that the graph uses. The second is load on the hosts of its two operators."
	const window = 0.5
	delay := plot.Timeline{Title: "Delay from source to display, the worst of each half second", Unit: "milliseconds"}
	for _, t := range c.Trials {
		s := plot.Series{Color: trialColors[t.Controller]}
		for at := 0.0; at < t.Delays[len(t.Delays)-1].At; at += window {
			if ms := delays(t, at, at+window); len(ms) > 0 {
				s.Points = append(s.Points, plot.Point{X: at + window/2, Y: slices.Max(ms)})
			}
		}
		delay.Series, f.Legend = append(delay.Series, s), append(f.Legend, plot.Part{Name: trialNames[t.Controller], Color: s.Color})
	}
	for _, u := range c.Trials[0].Upsets {
		delay.Bands = append(delay.Bands, [2]float64{u.From, u.To})
	}
	f.Add(280, plot.Alike([]plot.Timeline{delay})[0])

	deploys, moves := plot.Boxes{Title: "Deploying a chain", Unit: "milliseconds"}, plot.Boxes{Title: "Moving one of its operators", Unit: "milliseconds"}
	for _, t := range c.Timings {
		deploys.Add(fmt.Sprint(t.Nodes, " nodes"), green, inMs(t.Deploys))
		moves.Add(fmt.Sprint(t.Nodes, " nodes"), pink, inMs(t.Moves))
	}
	f.Add(70+24*float64(len(c.Timings)), deploys, moves)
	return f
}

func sumUpAirports(c caseStudy) (err error) {
	fmt.Printf("%s\n\n", c.Machine)
	header("Graph", "Upset", "Left after", "Delay: median", "Worst")
	for _, t := range c.Trials {
		describe := func(what, left string, from, to float64) {
			ms := delays(t, from, to)
			row("%s | %s | %s | %.0f ms | %.0f ms", trialNames[t.Controller], what, left, lab.Quantile(ms, 0.5), lab.Quantile(ms, 1))
		}
		describe("none yet", "", 0, t.Upsets[0].From)
		for _, u := range t.Upsets {
			left := "never"
			if u.Left != nil {
				left = fmt.Sprintf("%.1f s", *u.Left)
			}
			describe(u.What, left, u.From, u.To)
		}
	}
	fmt.Println()
	header("Nodes", "Deploy: median", "Move: median")
	for _, t := range c.Timings {
		row("%d | %.0f ms | %.0f ms", t.Nodes, lab.Quantile(inMs(t.Deploys), 0.5), lab.Quantile(inMs(t.Moves), 0.5))
	}
	deploy := lab.Quantile(c.Deploys, 0.5)
	fmt.Printf("\nThe display's graph is deployed in %.0f ms in the median, and %.0f at worst.\n", 1000*deploy, 1000*slices.Max(c.Deploys))
	if deploy >= deployTarget {
		err = fmt.Errorf("a deploy misses its target of %g s", deployTarget)
	}
	if left := c.Trials[0].Upsets[0].Left; left == nil || *left > leaveTarget {
		err = errors.Join(err, fmt.Errorf("leaving the congested link misses its target of %g s", leaveTarget))
	}
	if left := c.Trials[0].Upsets[1].Left; left == nil || *left > unloadTarget {
		err = errors.Join(err, fmt.Errorf("leaving the loaded daemons misses its target of %g s", unloadTarget))
	}
	return err
}
