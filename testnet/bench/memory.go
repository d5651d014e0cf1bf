package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/time/rate"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	memoryRecords = 1_000_000 // and ten times as many
	memoryTarget  = 1.25      // the larger run's peak over the smaller one's
	sinkPace      = 8 << 20   // bytes a second, less than one worker makes
)

// memory shows that backpressure bounds memory: with a source that outruns its
// sink, ten times the records take hardly more.
func memory(ctx context.Context, binary, dir string) error {
	if err := needProc(); err != nil {
		return err
	}
	small, err := peaksAt(ctx, binary, dir, memoryRecords)
	if err != nil {
		return err
	}
	large, err := peaksAt(ctx, binary, dir, 10*memoryRecords)
	if err != nil {
		return err
	}
	fmt.Printf("Peak resident MB of each process; of several workers, the largest.\n\n")
	fmt.Printf("%-22s  %10s  %10s  %6s\n", "process", "1 million", "10 million", "ratio")
	for _, name := range slices.Sorted(maps.Keys(large)) {
		ratio := large[name] / small[name]
		fmt.Printf("%-22s  %10.0f  %10.0f  %5.2f×\n", name, small[name], large[name], ratio)
		if ratio > memoryTarget {
			err = errors.Join(err, fmt.Errorf("%s misses the target of %g times", name, memoryTarget))
		}
	}
	if err == nil {
		fmt.Printf("\nEvery process meets the target of %g times.\n", memoryTarget)
	}
	return err
}

func peaksAt(ctx context.Context, binary, dir string, records int) (peaks, error) {
	dir = filepath.Join(dir, strconv.Itoa(records))
	defer os.RemoveAll(dir)
	if err := errors.Join(copyWorkloads(dir), writeFlights(filepath.Join(dir, "flights.jsonl"), records)); err != nil {
		return nil, err
	}
	p := peaks{}
	if err := slowReader(ctx, binary, dir, p); err != nil {
		return nil, err
	}
	return p, slowPeer(ctx, binary, dir, p)
}

// slowReader runs the light workload into a pipe that is read at sinkPace.
func slowReader(ctx context.Context, binary, dir string, p peaks) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, "run", "pipe.yaml")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TMPDIR="+dir)
	cmd.Stdout, cmd.Stderr = pacedWriter{ctx, rate.NewLimiter(sinkPace, 1<<20)}, &stderr
	if err := p.during(cmd.Run, map[string]string{"pipe.yaml": "run"}); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return nil
}

// slowPeer runs it on two daemons. A daemon has no pipe to write to, so the slow
// end is the script, on one worker across the network.
func slowPeer(ctx context.Context, binary, dir string, p peaks) (err error) {
	m, err := mesh.Start(ctx, mesh.Config{Binary: binary}, 2)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Close()) }()
	return p.during(func() error {
		_, err := m.Daemons[0].Run(ctx, "deploy", "--wait", filepath.Join(dir, "mesh.yaml"))
		return err
	}, map[string]string{m.Daemons[0].Dir: "file daemon", m.Daemons[1].Dir: "script daemon"})
}

// A pacedWriter discards its input, no faster than its limiter allows.
type pacedWriter struct {
	ctx     context.Context
	limiter *rate.Limiter
}

func (w pacedWriter) Write(data []byte) (int, error) {
	return len(data), w.limiter.WaitN(w.ctx, len(data))
}
