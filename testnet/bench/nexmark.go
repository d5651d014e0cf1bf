package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/wlsp2p/wlsp2p/examples/nexmark"
)

const (
	eventsPerSecond = 10_000 // of event time
	byTheClock      = 12     // the query whose rows differ from run to run
)

// A scale is a folder with the example and so many of its events.
type scale struct {
	dir    string
	events int
}

// nexmark runs the queries of examples/nexmark beside warm Flink. A cost is what some events take beyond
// fewer, so that neither side's start counts.
func (s *session) nexmark(ctx context.Context) (err error) {
	if err := flink.install(ctx, s); err != nil {
		return err
	}
	var scales []scale
	for _, events := range []int{100, s.records / 10, s.records} {
		at := scale{s.path(fmt.Sprint("nexmark-", len(scales))), events}
		if err := s.generateEvents(ctx, at); err != nil {
			return err
		}
		scales = append(scales, at)
	}
	header("Query", "Rows", "CPU µs an event", "Flink's", "Ratio", "Times the CPU for ten times the events", "Peak MB")
	var logs, worst, steepest float64
	for n := range nexmark.Queries {
		ours, rows, err := s.ourNexmark(ctx, n, scales)
		if err != nil {
			return fmt.Errorf("q%d: %w", n, err)
		}
		theirs, theirRows, err := s.flinkNexmark(ctx, n, scales[1], scales[2])
		if err != nil {
			return fmt.Errorf("q%d on Flink: %w", n, err)
		} else if rows != theirRows && n != byTheClock {
			return fmt.Errorf("q%d has %d rows, and on Flink %d", n, rows, theirRows)
		}
		small, large := ours[1].cpu-ours[0].cpu, ours[2].cpu-ours[0].cpu
		each := cost{cpu: large}.perRecord(s.records)
		row(fmt.Sprint("q", n), count(rows), fixed(each, 2), fixed(theirs, 2), fixed(each/theirs, 2), fixed(large/small, 1), fixed(ours[2].mb, 0))
		logs, worst, steepest = logs+math.Log(each/theirs), max(worst, each/theirs), max(steepest, large/small)
	}
	s.wantAtMost("Nexmark: CPU time over warm Flink's, in the geometric mean", math.Exp(logs/nexmark.Queries), 0.5, "×")
	s.wantAtMost("Nexmark: the same for the worst query", worst, 1, "×")
	s.wantAtMost("Nexmark: CPU time for ten times the events, for the worst query", steepest, 11, "×")
	return nil
}

func (s *session) generateEvents(ctx context.Context, at scale) error {
	path := filepath.Join(at.dir, "generate.yaml")
	text, err := nexmark.Files.ReadFile("generate.yaml")
	text = bytes.Replace(text, []byte("events: 10000, perSecond: 50"), fmt.Appendf(nil, "events: %d, perSecond: %d", at.events, eventsPerSecond), 1)
	if err := errors.Join(err, os.CopyFS(at.dir, nexmark.Files), os.WriteFile(path, text, 0o600)); err != nil {
		return err
	}
	_, err = costOf(s.command(ctx, s.binary, "run", path))
	return err
}

// ourNexmark returns a query's median cost at each scale, and its rows at the last.
func (s *session) ourNexmark(ctx context.Context, n int, scales []scale) (medians []cost, rows int, err error) {
	for _, at := range scales {
		var rounds costs
		for range s.rounds {
			out, err := os.Create(s.path("out.jsonl"))
			if err != nil {
				return nil, 0, err
			}
			cmd := s.command(ctx, s.binary, "run", filepath.Join(at.dir, fmt.Sprintf("q%d.yaml", n)))
			cmd.Stdout = out
			spent, err := costOf(cmd)
			if err := errors.Join(err, out.Close()); err != nil {
				return nil, 0, err
			}
			rounds = append(rounds, spent)
		}
		medians = append(medians, rounds.median())
	}
	rows, err = s.takeRows()
	return medians, rows, err
}

// flinkNexmark returns the CPU µs that an event takes in a JVM that has run the query before, and the rows at the large scale.
func (s *session) flinkNexmark(ctx context.Context, n int, small, large scale) (each float64, rows int, err error) {
	var printed strings.Builder
	cmd := s.command(ctx, "java", "-Djava.io.tmpdir="+s.dir, "-cp", flinkJars()+string(filepath.ListSeparator)+"flink",
		"Nexmark", fmt.Sprint(n), fmt.Sprint(runtime.NumCPU()), s.path("out.jsonl"), large.dir, small.dir, large.dir)
	cmd.Stdout = &printed
	if _, err := costOf(cmd); err != nil {
		return 0, 0, err
	}
	var cold, less, more float64
	if _, err := fmt.Sscan(printed.String(), &cold, &less, &more); err != nil {
		return 0, 0, fmt.Errorf("it printed %q", &printed)
	}
	rows, err = s.takeRows()
	return cost{cpu: more - less}.perRecord(large.events - small.events), rows, err
}

// takeRows counts the lines of the output, and removes it.
func (s *session) takeRows() (int, error) {
	if info, err := os.Stat(s.path("out.jsonl")); err != nil || info.IsDir() && s.outputFiles()[0] == s.path("out.jsonl") {
		return 0, os.RemoveAll(s.path("out.jsonl")) // Flink writes no part without a row
	}
	text, err := s.output()
	return strings.Count(text, "\n"), errors.Join(err, os.RemoveAll(s.path("out.jsonl")))
}
