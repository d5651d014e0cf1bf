package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/harness"
	"github.com/wlsp2p/wlsp2p/node/testfile"
)

// A recording ends by itself at either of these, so that its case is within the limits of a test file.
const (
	maxRecorded      = 1000
	maxRecordedBytes = 200 << 10
)

var errRecorded = errors.New("enough is recorded")

// recordCase prints a test of an operator's live output, once it is interrupted or has so many records.
func recordCase(ctx context.Context, d api.Daemon, name, operator string, count int) error {
	status, err := d.Status(ctx, name)
	if err != nil {
		return err
	}
	if op, known := status.Operators[operator]; !known || op.Kind == "sink" || op.Of != "" {
		return invalid{fmt.Errorf("--as-test records the main output of an operator, such as a source, and %s is none of %s; `wlsp2p status %[2]s` lists them", operator, name)}
	}
	sources, err := d.Sources(ctx, name) // before anything is recorded in vain
	if err != nil {
		return err
	}
	steps, err := recordSteps(ctx, d, name, operator, count)
	if len(steps) == 0 {
		return errors.Join(errors.New("no record came, so there is no case"), err)
	} else if err != nil {
		note("The recording has ended early: %v", err)
	}
	c := testfile.Case{Name: "recorded on " + time.Now().Format(time.DateTime), Scenario: harness.Scenario{Given: []harness.Given{{Operator: operator, Steps: steps}}}}
	test := api.DraftTest{Draft: api.Draft{Topology: name, Revision: sources.Revision}, Given: map[string][]api.TestStep{operator: steps}}
	result, err := d.TestDraft(context.WithoutCancel(ctx), test)
	switch {
	case err != nil:
	case len(result.Problems) > 0:
		err = errors.New(result.Problems[0].Message)
	case result.Failure != nil:
		err = errors.New(result.Failure.Text)
	}
	for _, end := range endsBehind(status, operator) {
		e := testfile.Expectation{Output: end}
		for _, o := range result.Outputs[end] {
			e.Records = append(e.Records, o.Record)
		}
		c.Expect = append(c.Expect, e)
	}
	if fmt.Print(testfile.Format(c)); err != nil {
		return fmt.Errorf("the case has its records, but what it expects is incomplete, since they could not be tried: %w", err)
	}
	return nil
}

func recordSteps(ctx context.Context, d api.Daemon, name, operator string, count int) (steps []api.TestStep, _ error) {
	var latest, heard time.Time
	size, begun := 0, false
	err := d.Record(ctx, name, operator, func(r api.Recording) error {
		if !begun {
			note("Recording up to %s; interrupt to end sooner.", records(uint64(count)))
		}
		if begun = true; r.Skipped > 0 {
			note("(skipped %s)", records(r.Skipped))
		}
		for _, s := range r.Steps {
			if steps == nil {
				note("The first record has come.")
			}
			if at, _ := time.Parse(time.RFC3339, s.Time); at.After(latest) {
				latest = at
			} else {
				s.Time = "" // a test's clock never goes back
			}
			steps, size, heard = append(steps, s), size+len(s.Record)+len(s.Meta), time.Now()
			if len(steps) == count || size >= maxRecordedBytes {
				return errRecorded
			}
		}
		return nil
	})
	if silence := time.Since(heard).Truncate(time.Second); ctx.Err() != nil && steps != nil && silence > 0 {
		steps = append(steps, api.TestStep{Wait: silence.String()})
	}
	if ctx.Err() != nil || errors.Is(err, errRecorded) {
		err = nil
	}
	return steps, err
}

// endsBehind lists the operators that an operator's records can reach, and that nothing reads.
func endsBehind(status api.Status, operator string) []string {
	reached, read := []string{operator}, map[string]bool{}
	for _, name := range status.Order {
		for _, input := range status.Operators[name].From {
			if _, whole := status.Operators[input]; !whole {
				input, _, _ = strings.Cut(input, ".")
			}
			if read[input] = true; slices.Contains(reached, input) && !slices.Contains(reached, name) {
				reached = append(reached, name)
			}
		}
	}
	return slices.DeleteFunc(reached, func(name string) bool { return read[name] || status.Operators[name].Of != "" })
}
