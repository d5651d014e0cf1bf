package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	settleFor   = 20 * time.Second // before idling is measured
	idleSeconds = 20
	meshTime    = 5 * time.Minute // after which a mesh is taken to be stuck
)

// onMesh calls f with a mesh whose daemons may use the session's files. Unlike
// those of a test, they read the machine's load, since that has a cost.
func (s *session) onMesh(ctx context.Context, daemons int, f func(context.Context, *mesh.Mesh) error) error {
	if err := needProc(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, meshTime)
	defer cancel()
	m, err := mesh.Start(ctx, mesh.Config{Binary: s.binary, Flags: []string{"--files", s.dir, "--load-file="}}, daemons)
	if err != nil {
		return err
	}
	return errors.Join(f(ctx, m), m.Crashes(), m.Close())
}

func procsOf(m *mesh.Mesh) (daemons []proc) {
	for _, d := range m.Daemons {
		daemons = append(daemons, proc(d.Pid()))
	}
	return daemons
}

// watch waits for some seconds. It returns the percentage of a core that each process
// took meanwhile, and the most megabytes that it had resident at any of them.
func watch(ctx context.Context, procs []proc, seconds int) (load, mb []float64, err error) {
	load, mb = each(procs, proc.cpu), make([]float64, len(procs))
	began := time.Now()
	for range seconds {
		if err := rest(ctx, time.Second); err != nil {
			return nil, nil, err
		}
		for i, p := range procs {
			mb[i] = max(mb[i], p.resident())
		}
	}
	for i, p := range procs {
		load[i] = 100 * (p.cpu() - load[i]) / time.Since(began).Seconds()
	}
	return load, mb, nil
}

func (s *session) idle(ctx context.Context) error {
	return s.onMesh(ctx, 10, func(ctx context.Context, m *mesh.Mesh) error {
		if err := rest(ctx, settleFor); err != nil {
			return err
		}
		load, mb, err := printIdle(ctx, m)
		if err != nil {
			return err
		}
		s.wantAtMost("The largest idle daemon of ten: resident memory", slices.Max(mb), 50, " MB")
		s.wantAtMost("The busiest idle daemon of ten: share of a core", slices.Max(load), 1, "%")
		return nil
	})
}

// printIdle prints what the daemons use while nothing happens, and returns their loads and resident megabytes.
func printIdle(ctx context.Context, m *mesh.Mesh) (load, mb []float64, err error) {
	daemons := procsOf(m)
	if load, mb, err = watch(ctx, daemons, idleSeconds); err != nil {
		return nil, nil, err
	}
	spread := func(title string, figures []float64, decimals int) {
		row(title, fixed(slices.Min(figures), decimals), fixed(median(figures), decimals), fixed(slices.Max(figures), decimals))
	}
	header("An idle daemon", "Least", "Median", "Most")
	spread("CPU, percent of a core", load, 2)
	spread("Resident MB", mb, 1)
	spread("Proportional MB", each(daemons, func(p proc) float64 { return p.megabytes("smaps_rollup", "Pss") }), 1)
	spread("Anonymous MB", each(daemons, func(p proc) float64 { return p.megabytes("status", "RssAnon") }), 1)
	return load, mb, nil
}
