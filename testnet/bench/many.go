package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	manyTopologies = 200
	manySeconds    = 10 // for which the daemons are watched
)

// A small topology counts what is posted to it, by key.
const smallTopology = `
operators:
  in: {source: {type: http, listen: "127.0.0.1:0"}}
  counts: {from: in, script: count.js, key: key}
  out: {from: counts, sink: {type: file, path: %s.jsonl}}
`

// A footprint is what all the daemons of an idle mesh use.
type footprint struct{ proportional, anonymous, load, workers float64 }

// many measures what topologies cost while they wait for records.
func (s *session) many(ctx context.Context) error {
	return s.onMesh(ctx, 3, func(ctx context.Context, m *mesh.Mesh) error {
		before, err := footprintOf(ctx, m, settleFor/2)
		if err != nil {
			return err
		}
		began := time.Now()
		group, deploying := errgroup.WithContext(ctx)
		group.SetLimit(4 * len(m.Daemons)) // a deploy mostly waits
		for i := range manyTopologies {
			group.Go(func() error { return s.startSmall(deploying, m.Daemons[i%len(m.Daemons)], fmt.Sprint("small-", i)) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		progress("deployed in %.0f s", time.Since(began).Seconds())
		after, err := footprintOf(ctx, m, 2*settleFor)
		if err != nil {
			return err
		}
		header("Three idle daemons together", "Proportional MB", "Anonymous MB", "CPU, percent of a core", "Workers")
		row("With no topology", fixed(before.proportional, 0), fixed(before.anonymous, 0), fixed(before.load, 2), fixed(before.workers, 0))
		row(fmt.Sprint("With ", manyTopologies), fixed(after.proportional, 0), fixed(after.anonymous, 0), fixed(after.load, 2), fixed(after.workers, 0))
		s.wantAtMost("200 small topologies: proportional memory for each, on three daemons together", (after.proportional-before.proportional)/manyTopologies, 2, " MB")
		s.wantAtMost("200 idle topologies: workers", after.workers, 0, "")
		s.wantAtMost("200 idle topologies: share of a core that they add to a daemon", (after.load-before.load)/float64(len(m.Daemons)), 1, "%")
		return nil
	})
}

// startSmall deploys a small topology, and sees one record through it.
func (s *session) startSmall(ctx context.Context, d *mesh.Daemon, name string) error {
	url, err := s.serve(ctx, d, name, fmt.Sprintf(smallTopology, name))
	if err != nil {
		return err
	}
	if err := post(ctx, url, `{"key":"a"}`); err != nil {
		return err
	}
	return mesh.Await(ctx, func() error { return hasLines([]string{s.path(name + ".jsonl")}, 1) })
}

func footprintOf(ctx context.Context, m *mesh.Mesh, settle time.Duration) (footprint, error) {
	if err := rest(ctx, settle); err != nil {
		return footprint{}, err
	}
	daemons := procsOf(m)
	u, err := watch(ctx, daemons, manySeconds)
	workers := each(daemons, func(p proc) float64 { return float64(len(p.children())) })
	return footprint{sum(u.proportional), sum(u.anonymous), sum(u.load), sum(workers)}, err
}
