package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
)

// byID is keyed, with a key for each record.
var byID = job{name: "by-id", title: "A key for each record", input: "flights.jsonl"}

// sample runs a job for some rounds on each of several setups, in turns, and
// returns the median of each.
func (s *session) sample(ctx context.Context, j job, rounds int, setups ...setup) (medians []cost, err error) {
	results := make([]costs, len(setups))
	for range rounds {
		for i, setup := range setups {
			spent, err := s.attempt(ctx, setup.contender, j, setup.records)
			if err != nil {
				return nil, err
			}
			if err := s.checkLength(j, setup.records); err != nil {
				return nil, fmt.Errorf("%s, %s: %w", j.title, setup.contender.name, err)
			}
			results[i] = append(results[i], spent)
		}
	}
	for _, r := range results {
		medians = append(medians, r.median())
	}
	return medians, nil
}

type setup struct {
	contender *contender
	records   int
}

func (s *session) start(ctx context.Context) error {
	header("Ten records", "Wall ms", "CPU ms")
	for _, c := range []*contender{onGoja, asQuery} {
		spent, err := s.sample(ctx, light, 3*s.rounds, setup{c, 10})
		if err != nil {
			return err
		}
		row(c.name, fixed(spent[0].wall*1e3, 0), fixed(spent[0].cpu*1e3, 0))
		if c == onGoja {
			s.wantAtMost("`run` on ten records, from start to exit", spent[0].wall*1e3, 300, " ms")
		}
	}
	return nil
}

func (s *session) cores(ctx context.Context) error {
	if err := errors.Join(need("taskset"), s.provideCryptoJS(ctx, des)); err != nil {
		return err
	}
	records := onGoja.records(s, des)
	confined := func(cpus string) setup {
		return setup{&contender{name: onGoja.name, command: func(ctx context.Context, s *session, j job) *exec.Cmd {
			return s.command(ctx, slices.Concat([]string{"taskset", "--cpu-list", cpus}, onGoja.command(ctx, s, j).Args)...)
		}}, records}
	}
	spent, err := s.sample(ctx, des, s.rounds, confined("0"), confined("0,1"))
	if err != nil {
		return err
	}
	header("Triple DES on goja, "+count(records)+" records", "Records a second", "Wall s", "CPU s")
	for i, title := range []string{"One core", "Two cores"} {
		row(title, fixed(float64(records)/spent[i].wall, 0), fixed(spent[i].wall, 1), fixed(spent[i].cpu, 1))
	}
	s.wantAtLeast("Two cores against one: throughput of a CPU-bound script", spent[0].wall/spent[1].wall, 1.8, "×")
	return nil
}

// Time is in proportion, and memory flat, if they are within these ratios.
const (
	proportional = 11
	flat         = memoryTarget
)

func (s *session) growth(ctx context.Context) error {
	if err := needProc(); err != nil {
		return err
	}
	header("Ten times the", "Run by", "From", "CPU s", "Wall s", "Peak MB")
	for _, grown := range []struct {
		what  string
		job   job
		small int
	}{{"records", light, s.records / 2}, {"keys", byID, s.records / 20}} {
		for _, c := range []*contender{asQuery, onGoja} {
			spent, err := s.sample(ctx, grown.job, 1, setup{c, grown.small}, setup{c, 10 * grown.small})
			if err != nil {
				return err
			}
			a, b := spent[0], spent[1]
			row(grown.what, c.name, count(grown.small),
				fmt.Sprintf("%.1f → %.1f", a.cpu, b.cpu), fmt.Sprintf("%.1f → %.1f", a.wall, b.wall), fmt.Sprintf("%.0f → %.0f", a.mb, b.mb))
			title := fmt.Sprintf("Ten times the %s, %s: ", grown.what, c.name)
			s.wantAtMost(title+"CPU time", b.cpu/a.cpu, proportional, "×")
			if grown.job == light {
				s.wantAtMost(title+"peak memory", b.mb/a.mb, flat, "×")
			}
		}
	}
	return nil
}
