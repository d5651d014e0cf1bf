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
	ctx, cancel := context.WithTimeout(ctx, meshTime)
	defer cancel()
	return s.onMeshWith(ctx, daemons, nil, f)
}

// onMeshWith is onMesh with more flags for the daemons, and for as long as it takes.
func (s *session) onMeshWith(ctx context.Context, daemons int, flags []string, f func(context.Context, *mesh.Mesh) error) error {
	if err := needProc(); err != nil {
		return err
	}
	m, err := mesh.Start(ctx, mesh.Config{Binary: s.binary, Flags: append(flags, "--files", s.dir, "--load-file=")}, daemons)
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

// idleUse is what some processes used while they were watched, with a figure for each.
type idleUse struct {
	load                    []float64 // percent of a core
	proportional, anonymous []float64 // megabytes, the most of a reading each second
}

// watch measures processes for some seconds.
func watch(ctx context.Context, procs []proc, seconds int) (idleUse, error) {
	u := idleUse{each(procs, proc.cpu), make([]float64, len(procs)), make([]float64, len(procs))}
	began := time.Now()
	for range seconds {
		if err := rest(ctx, time.Second); err != nil {
			return u, err
		}
		for i, p := range procs {
			u.proportional[i] = max(u.proportional[i], p.proportional())
			u.anonymous[i] = max(u.anonymous[i], p.anonymous())
		}
	}
	for i, p := range procs {
		u.load[i] = 100 * (p.cpu() - u.load[i]) / time.Since(began).Seconds()
	}
	return u, nil
}

func (s *session) idle(ctx context.Context) error {
	return s.onMesh(ctx, 10, func(ctx context.Context, m *mesh.Mesh) error {
		if err := rest(ctx, settleFor); err != nil {
			return err
		}
		u, err := printIdle(ctx, m)
		if err != nil {
			return err
		}
		s.wantAtMost("The largest idle daemon of ten: proportional memory", slices.Max(u.proportional), 50, " MB")
		s.wantAtMost("The busiest idle daemon of ten: share of a core", slices.Max(u.load), 1, "%")
		return nil
	})
}

// printIdle prints what the daemons use while nothing happens, and returns it.
func printIdle(ctx context.Context, m *mesh.Mesh) (idleUse, error) {
	u, err := watch(ctx, procsOf(m), idleSeconds)
	if err != nil {
		return u, err
	}
	spread := func(title string, figures []float64, decimals int) {
		row(title, fixed(slices.Min(figures), decimals), fixed(median(figures), decimals), fixed(slices.Max(figures), decimals))
	}
	header("An idle daemon", "Least", "Median", "Most")
	spread("CPU, percent of a core", u.load, 2)
	spread("Proportional MB", u.proportional, 1)
	spread("Anonymous MB", u.anonymous, 1)
	return u, nil
}
