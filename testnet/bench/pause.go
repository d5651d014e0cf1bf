package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

const (
	pauseRate    = 2000
	pauseNumbers = 20 * pauseRate // more than a trial needs; the rest go at full speed
	pauseTrials  = 5
	pauseTimeout = 2 * time.Minute

	// The sink is watched for so long after a fault, and then until it next grows.
	// As long again passes before the fault, for the start to die down.
	aftermath = 2 * time.Second
)

// A cast gives each role a daemon of its own. The first three are the keepers.
type cast struct{ supervisor, stateless, keyed, home *mesh.Daemon }

// A disturbance is a row of the table.
type disturbance struct {
	name     string
	target   time.Duration // 0 for none
	idleKeys int
	cause    func(context.Context, cast) error
}

var disturbances = []disturbance{
	{"nothing", 0, 0, func(context.Context, cast) error { return nil }},
	{"stateless host killed", 500 * time.Millisecond, 0, func(_ context.Context, c cast) error { c.stateless.Kill(); return nil }},
	{"keyed host killed", 1500 * time.Millisecond, 0, func(_ context.Context, c cast) error { c.keyed.Kill(); return nil }},
	{"keyed host silent", 1500 * time.Millisecond, 0, func(_ context.Context, c cast) error { return c.keyed.Freeze() }},
	{"supervisor killed", 3 * time.Second, 0, func(_ context.Context, c cast) error { c.supervisor.Kill(); return nil }},
	{"100,000 keys moved", 100 * time.Millisecond, 100_000, func(ctx context.Context, c cast) error { return c.move(ctx, "totals", c.stateless) }},
}

// pause measures the longest that a sink's file stands still, after each
// disturbance of a mesh of four daemons on loopback.
func pause(ctx context.Context, binary, dir string) error {
	const row = "%-22s  %8s  %8s  %8s  %8s\n"
	fmt.Printf("The longest pause at the sink, at %d records a second, in %d trials each:\n\n", pauseRate, pauseTrials)
	fmt.Printf(row, "", "best", "median", "worst", "target")
	var missed []string
	for _, d := range disturbances {
		pauses, err := d.measure(ctx, binary, dir)
		if err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
		slices.Sort(pauses)
		worst, target := pauses[len(pauses)-1], "-"
		if d.target > 0 {
			if target = millis(d.target); worst > d.target {
				missed = append(missed, d.name)
			}
		}
		fmt.Printf(row, d.name, millis(pauses[0]), millis(pauses[len(pauses)/2]), millis(worst), target)
	}
	fmt.Println("\nEvery trial's output was that of a quiet run.")
	if len(missed) > 0 {
		return fmt.Errorf("the worst trial missed its target: %s", strings.Join(missed, ", "))
	}
	return nil
}

func millis(d time.Duration) string { return fmt.Sprint(d.Milliseconds(), " ms") }

func (d disturbance) measure(ctx context.Context, binary, dir string) (pauses []time.Duration, err error) {
	t, err := workload.New(dir, pauseNumbers, 0)
	if err == nil && d.idleKeys > 0 {
		err = t.AddIdleKeys(d.idleKeys)
	}
	if err != nil {
		return nil, err
	}
	quiet, err := t.RunQuietly(ctx, binary)
	if err != nil {
		return nil, err
	}
	for range pauseTrials {
		if err := os.Remove(t.Path("keyed")); err != nil { // or it would stay as it is until the job has finished
			return nil, err
		}
		longest, err := d.trial(ctx, binary, t)
		if err != nil {
			return nil, err
		}
		got, err := t.Output()
		if err == nil {
			err = workload.Compare(quiet, got)
		}
		if err != nil {
			return nil, err
		}
		pauses = append(pauses, longest)
	}
	return pauses, nil
}

// trial runs t to its end on a new mesh.
func (d disturbance) trial(ctx context.Context, binary string, t *workload.Topology) (_ time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, pauseTimeout)
	defer cancel()
	m, err := mesh.Start(ctx, mesh.Config{Binary: binary, Flags: []string{"--cores", "1"}}, 4)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, m.Crashes(), m.Close()) }()
	c := cast{m.Daemons[0], m.Daemons[1], m.Daemons[2], m.Daemons[3]}
	if err := c.prepare(ctx, t, d.idleKeys); err != nil {
		return 0, err
	}
	longest, err := longestPause(ctx, t, func() error { return d.cause(ctx, c) })
	if err != nil {
		return 0, err
	}
	return longest, c.deploy(ctx, t, 0, "--wait")
}

// prepare starts t with everyone in their role, and waits for its idle keys.
func (c cast) prepare(ctx context.Context, t *workload.Topology, idleKeys int) error {
	if err := c.deploy(ctx, t, pauseRate); err != nil {
		return err
	}
	for operator, host := range map[string]*mesh.Daemon{"split": c.stateless, "left": c.stateless, "right": c.stateless, "totals": c.keyed} {
		if err := c.move(ctx, operator, host); err != nil {
			return err
		}
	}
	_, err := c.home.AwaitStatus(ctx, t.Name, func(s api.Status) error {
		if loaded := s.Operators["idle"].Out; s.Supervisor != c.supervisor.Name || loaded < uint64(idleKeys) {
			return fmt.Errorf("%s supervises, and %d idle keys are loaded", s.Supervisor, loaded)
		}
		return nil
	})
	time.Sleep(aftermath)
	return err
}

func (c cast) deploy(ctx context.Context, t *workload.Topology, rate int, flags ...string) error {
	t.SetRate(rate)
	path, err := t.Save()
	if err == nil {
		_, err = c.home.Run(ctx, append([]string{"deploy", path}, flags...)...)
	}
	return err
}

func (c cast) move(ctx context.Context, operator string, to *mesh.Daemon) error {
	_, err := c.home.Run(ctx, "migrate", workload.Name+"/"+operator, to.Name)
	return err
}

// longestPause watches the last sink through a disturbance and its aftermath.
func longestPause(ctx context.Context, t *workload.Topology, cause func() error) (longest time.Duration, err error) {
	size, grew := t.Size("keyed"), time.Now()
	caused := make(chan error, 1)
	go func() { caused <- cause() }()
	tick := time.NewTicker(time.Millisecond)
	defer tick.Stop()
	for end := (time.Time{}); end.IsZero() || grew.Before(end); {
		select {
		case <-ctx.Done():
			return 0, fmt.Errorf("the sink stood still, or the stream ran out: %w", ctx.Err())
		case err := <-caused:
			if err != nil {
				return 0, err
			}
			end = time.Now().Add(aftermath)
		case <-tick.C:
			if now := t.Size("keyed"); now > size {
				size, longest, grew = now, max(longest, time.Since(grew)), time.Now()
			}
		}
	}
	return longest, nil
}
