package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	memberCount = 50
	agreeWithin = 3 * time.Minute
	idleFor     = 20 * time.Second
)

// members measures how soon many daemons agree on who is there and on their clusters, and what an idle one costs.
func members(ctx context.Context, binary, _ string) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, agreeWithin, fmt.Errorf("%d daemons have not agreed in %s", memberCount, agreeWithin))
	defer cancel()
	m, err := mesh.Start(ctx, mesh.Config{Binary: binary}, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Crashes(), m.Close()) }()

	began := time.Now()
	for range memberCount {
		if _, err := m.Add(ctx); err != nil {
			return err
		}
	}
	fmt.Printf("%d daemons started, one after another, in %.1f s.\n", memberCount, time.Since(began).Seconds())
	if err := timeAgreement(ctx, m, "the last had started"); err != nil {
		return err
	}
	if err := idle(ctx, m); err != nil {
		return err
	}
	m.Daemons[0].Kill()
	return timeAgreement(ctx, m, "the founder was killed")
}

func timeAgreement(ctx context.Context, m *mesh.Mesh, event string) error {
	began := time.Now()
	if err := m.AwaitLinks(ctx); err != nil {
		return err
	}
	membership := time.Since(began)
	clusters, err := m.AwaitClusters(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("After %s, all agreed on membership in %.1f s, and on one hierarchy of %d clusters in %.1f s.\n",
		event, membership.Seconds(), len(clusters), time.Since(began).Seconds())
	return nil
}

// idle prints what each daemon uses while nothing happens.
func idle(ctx context.Context, m *mesh.Mesh) error {
	before, _, err := usage(m)
	if err != nil {
		return err
	}
	select {
	case <-time.After(idleFor):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	cpu, mb, err := usage(m)
	if err != nil {
		return err
	}
	for i := range cpu {
		cpu[i] = 100 * (cpu[i] - before[i]) / idleFor.Seconds()
	}
	const row = "%-26s  %6.1f  %6.1f  %6.1f\n"
	fmt.Printf("\n%-26s  %6s  %6s  %6s\n", "an idle daemon", "least", "median", "most")
	fmt.Printf(row, "CPU, percent of a core", slices.Min(cpu), lab.Quantile(cpu, 0.5), slices.Max(cpu))
	fmt.Printf(row+"\n", "resident MB", slices.Min(mb), lab.Quantile(mb, 0.5), slices.Max(mb))
	return nil
}

// usage returns the CPU seconds that each daemon has had, and its resident megabytes.
func usage(m *mesh.Mesh) (cpu, mb []float64, err error) {
	for _, d := range m.Daemons {
		p := &process.Process{Pid: int32(d.Pid())}
		times, err1 := p.Times()
		memory, err2 := p.MemoryInfo()
		if err := errors.Join(err1, err2); err != nil {
			return nil, nil, fmt.Errorf("measuring %s: %w", d.Name, err)
		}
		cpu, mb = append(cpu, times.User+times.System), append(mb, float64(memory.RSS)/1e6)
	}
	return cpu, mb, nil
}
