package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A job is a workload: it reads the flights, and writes out.jsonl.
type job struct {
	name, title string // its files have its name
	share       int    // it gets one in so many of --records
	ordered     bool   // whether its output follows its input
	input       string // the loop reads flights.jsonl whatever this is
}

var (
	light = job{"light", "Light", 1, true, "flights.jsonl"}
	keyed = job{"keyed", "Keyed", 1, false, "flights.jsonl"}
	des   = job{"des", "Triple DES", 20, true, "flights.jsonl"}

	keyedCSV     = job{"keyed", "Keyed, from CSV", 1, false, "flights.csv"}
	keyedParquet = job{"keyed", "Keyed, from Parquet", 1, false, "flights.parquet"}

	plainJobs    = []job{light, keyed}
	jobs         = []job{light, keyed, des}
	otherFormats = []job{keyedCSV, keyedParquet}
)

// A contender is one way to run jobs.
type contender struct {
	name    string
	install func(context.Context, *session) error // may be nil
	command func(context.Context, *session, job) *exec.Cmd

	unable    map[job]string // why it cannot do a job
	targets   []bound
	fewer     map[job]int // it is so slow that it gets one in so many of a job's records, once
	once      bool        // it gets one round of every job
	unordered bool        // it does not promise to keep records in order
	stdout    bool        // it writes there, and not to a file
	warms     *contender  // it is that one, on ten times the records, less what that one took
}

// A bound is the most CPU time for a job, as a multiple of another contender's.
type bound struct {
	job   job
	over  *contender
	times float64
}

// records returns the size of its input for a job.
func (c *contender) records(s *session, j job) int {
	if c.warms != nil {
		return 10 * c.warms.records(s, j)
	}
	return s.records / j.share / max(c.fewer[j], 1)
}

// racing returns a benchmark that runs some contenders beside the loop.
func racing(jobs []job, contenders ...*contender) func(*session, context.Context) error {
	return func(s *session, ctx context.Context) (err error) {
		if err := errors.Join(need("node"), s.provideCryptoJS(ctx, jobs...)); err != nil {
			return err
		}
		ready := []*contender{loop}
		for _, c := range contenders {
			if c.install != nil {
				if failure := c.install(ctx, s); failure != nil {
					err = errors.Join(err, fmt.Errorf("%s is left out: %w", c.name, failure))
					continue
				}
			}
			ready = append(ready, c)
		}
		header("Workload", "Run by", "Records", "CPU µs a record", "Times the loop", "Wall s", "Peak MB")
		for _, j := range jobs {
			results, failure := s.race(ctx, j, ready)
			err = errors.Join(err, failure)
			s.printRace(j, ready, results)
		}
		return err
	}
}

// race runs a job on each contender, in turns so that all meet the same noise. The
// loop comes first. One that fails has no costs, and does not stop the others.
func (s *session) race(ctx context.Context, j job, contenders []*contender) (results map[*contender]costs, err error) {
	results = map[*contender]costs{}
	var want string
	for round := range s.rounds {
		for _, c := range contenders {
			if c.unable[j] != "" || len(results[c]) < round || round > 0 && (c.once || c.fewer[j] > 0) {
				continue
			}
			spent, failure := s.attempt(ctx, c, j, c.records(s, j))
			switch {
			case failure != nil:
			case c == loop:
				want, failure = s.output()
			default:
				failure = s.check(c, j, want)
			}
			if failure != nil {
				delete(results, c)
				if err = errors.Join(err, fmt.Errorf("%s, %s: %w", j.title, c.name, failure)); c == loop || ctx.Err() != nil {
					return nil, err
				}
				continue
			}
			progress("%s, %s: %.2f s of CPU", j.title, c.name, spent.cpu)
			results[c] = append(results[c], spent)
		}
	}
	return results, err
}

// attempt runs a job once, on so many records.
func (s *session) attempt(ctx context.Context, c *contender, j job, records int) (cost, error) {
	if err := errors.Join(s.feed(records), s.convert(ctx, j.input), os.RemoveAll(s.path("out.jsonl"))); err != nil {
		return cost{}, err
	}
	cmd := c.command(ctx, s, j)
	if c.stdout {
		out, err := os.Create(s.path("out.jsonl"))
		if err != nil {
			return cost{}, err
		}
		defer out.Close()
		cmd.Stdout = out
	}
	return costOf(cmd)
}

// check compares a contender's output with the loop's.
func (s *session) check(c *contender, j job, want string) error {
	if c.warms != nil {
		return s.checkLength(j, c.records(s, j))
	}
	if c.fewer[j] > 0 { // such a job writes a record for each that it reads
		want = strings.Join(strings.SplitAfter(want, "\n")[:c.records(s, j)], "")
	}
	got, err := s.output()
	if err != nil {
		return err
	}
	return agree(want, got, j.ordered && !c.unordered)
}

// outputFiles lists out.jsonl, or the parts in it if Flink has made it a folder.
func (s *session) outputFiles() []string {
	if parts, _ := filepath.Glob(s.path("out.jsonl/part-*")); parts != nil {
		return parts
	}
	return []string{s.path("out.jsonl")}
}

func (s *session) output() (string, error) {
	var text strings.Builder
	for _, path := range s.outputFiles() {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		text.Write(data)
	}
	return text.String(), nil
}

func (s *session) printRace(j job, contenders []*contender, results map[*contender]costs) {
	yardstick := results[loop].median().perRecord(loop.records(s, j))
	for _, c := range contenders {
		if reason := c.unable[j]; reason != "" && c.warms == nil {
			row(j.title, c.name, "", "n/a: "+reason, "", "", "")
		}
		if results[c] == nil || c.warms != nil && results[c.warms] == nil {
			continue
		}
		spent, records := results[c].median(), c.records(s, j)
		if c.warms != nil {
			cold := results[c.warms].median()
			spent.cpu, spent.wall, records = spent.cpu-cold.cpu, spent.wall-cold.wall, records-c.warms.records(s, j)
		}
		each := spent.perRecord(records)
		row(j.title, c.name, count(records), fixed(each, 2), fixed(each/yardstick, 2), fixed(spent.wall, 1), fixed(spent.mb, 0))
		for _, t := range c.targets {
			if other := results[t.over]; t.job == j && other != nil {
				s.wantAtMost(j.title+", "+c.name+": CPU time over that of "+t.over.name, each/other.median().perRecord(records), t.times, "×")
			}
		}
	}
}
