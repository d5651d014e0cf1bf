package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
)

const (
	lightRecords = 1_000_000
	lightRounds  = 3
	lightTarget  = 5.0 // times the bare loop's CPU time
)

// light compares the CPU time of `wlsp2p run` with that of a bare Node loop.
func light(ctx context.Context, binary, dir string) error {
	ratios, err := raceBoth(ctx, dir, "wlsp2p run", func(workload string) (time.Duration, error) {
		return cpuTime(ctx, dir, nil, binary, "run", workload+".yaml")
	})
	if err != nil {
		return err
	}
	if ratios["light"] > lightTarget {
		return fmt.Errorf("light misses its target of %g times the loop", lightTarget)
	}
	fmt.Printf("\nThe outputs agree, and light meets its target of %g times the loop.\n", lightTarget)
	return nil
}

// A contender runs a workload from flights.jsonl to out.jsonl, and returns its CPU time.
type contender func(workload string) (time.Duration, error)

// raceBoth prints the table of both workloads, and returns their ratios.
func raceBoth(ctx context.Context, dir, name string, run contender) (map[string]float64, error) {
	if err := prepare(dir, lightRecords); err != nil {
		return nil, err
	}
	input, err := os.Stat(filepath.Join(dir, "flights.jsonl"))
	if err != nil {
		return nil, err
	}
	fmt.Printf("%d records of %d bytes, file to file. CPU µs a record in all processes, median of %d.\n\n",
		lightRecords, input.Size()/lightRecords, lightRounds)
	fmt.Printf("%-8s  %9s  %12s  %6s\n", "workload", "Node loop", name, "ratio")

	ratios := map[string]float64{}
	for _, workload := range []string{"light", "keyed"} {
		if ratios[workload], err = race(ctx, dir, workload, run); err != nil {
			return nil, err
		}
	}
	return ratios, nil
}

// race runs a workload both ways, in turns so that both meet the same noise,
// and prints its row.
func race(ctx context.Context, dir, workload string, run contender) (ratio float64, err error) {
	var bare, ours []time.Duration
	ordered := workload == "light"
	for range lightRounds {
		b, errBare := cpuTime(ctx, dir, nil, "node", "bare.mjs", workload, "flights.jsonl", "bare.jsonl")
		o, errOurs := run(workload)
		if err := errors.Join(errBare, errOurs); err != nil {
			return 0, err
		}
		if err := agree(filepath.Join(dir, "bare.jsonl"), filepath.Join(dir, "out.jsonl"), ordered); err != nil {
			return 0, fmt.Errorf("%s: %w", workload, err)
		}
		bare, ours = append(bare, b), append(ours, o)
	}
	perRecord := func(times []time.Duration) float64 {
		slices.Sort(times)
		return float64(times[len(times)/2].Microseconds()) / lightRecords
	}
	ratio = perRecord(ours) / perRecord(bare)
	fmt.Printf("%-8s  %9.2f  %12.2f  %5.2f×\n", workload, perRecord(bare), perRecord(ours), ratio)
	return ratio, nil
}

// cpuTime runs a program. What the system reports includes the children that it
// has waited for, and `wlsp2p run` waits for each of its workers.
func cpuTime(ctx context.Context, dir string, stdout io.Writer, program string, args ...string) (time.Duration, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TMPDIR="+dir)
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	if err := cmd.Run(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}

// agree checks that two files have the same lines. A query keeps the spelling of
// a number that it only copies, where the loop writes 1.50 as 1.5.
func agree(wantPath, gotPath string, ordered bool) error {
	lines := func(path string) ([]string, error) {
		data, err := os.ReadFile(path)
		lines := slices.Collect(strings.Lines(string(data)))
		if !ordered {
			slices.Sort(lines)
		}
		return lines, err
	}
	want, errWant := lines(wantPath)
	got, errGot := lines(gotPath)
	if err := errors.Join(errWant, errGot); err != nil {
		return err
	}
	if len(got) != len(want) || len(want) == 0 {
		return fmt.Errorf("wlsp2p wrote %d records, and the loop %d", len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] && !sameValue(got[i], want[i]) {
			return fmt.Errorf("wlsp2p wrote\n%sand the loop\n%s", got[i], want[i])
		}
	}
	return nil
}

func sameValue(a, b string) bool {
	var x, y any
	return json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}
