package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// The operator stays with the files, so that only the keepers differ from `run`.
const deployedTopology = `
operators:
  flights: {source: {type: file, path: flights.jsonl}}
  work: {%s, place: {deny: [d2, d3]}}
  out: {from: work, sink: {type: file, path: out.jsonl}}
`

// deployed compares the CPU time of jobs on one daemon and on three with that under `run`, which keeps nothing.
func (s *session) deployed(ctx context.Context) error {
	if err := s.feed(s.records); err != nil {
		return err
	}
	header("CPU µs a record", "`run`", "One daemon", "Three together")
	for _, c := range []struct {
		job          job
		by, operator string
	}{
		{light, "query", fmt.Sprintf("query: %q", queries[light.name])},
		{keyed, "query", fmt.Sprintf("query: %q", queries[keyed.name])},
		{light, "script", "from: flights, script: light.js"},
		{keyed, "script", "from: flights, script: keyed.js, key: origin"},
	} {
		if err := os.WriteFile(s.path("work.yaml"), fmt.Appendf(nil, deployedTopology, c.operator), 0o600); err != nil {
			return err
		}
		var rounds [4]costs // by the number of daemons
		for range s.rounds {
			for _, daemons := range []int{0, 1, 3} {
				spent, err := s.costOn(ctx, daemons)
				if err := errors.Join(err, s.checkLength(c.job, s.records), os.Remove(s.path("out.jsonl"))); err != nil {
					return err
				}
				rounds[daemons] = append(rounds[daemons], spent)
			}
		}
		title := c.job.title + " " + c.by
		run, one, three := rounds[0].median().perRecord(s.records), rounds[1].median().perRecord(s.records), rounds[3].median().perRecord(s.records)
		row(title, fixed(run, 2), fixed(one, 2), fixed(three, 2))
		s.wantAtMost(title+" on one daemon: CPU time over that of `run`", one/run, 1.2, "×")
		s.wantAtMost(title+" on three daemons: CPU time over that of `run`", three/run, 2, "×")
	}
	return nil
}

// costOn returns what work.yaml takes of a new mesh and its workers, or with no daemons, under `run`.
func (s *session) costOn(ctx context.Context, daemons int) (spent cost, err error) {
	if daemons == 0 {
		return costOf(s.command(ctx, s.binary, "run", "work.yaml"))
	}
	err = s.onMesh(ctx, daemons, func(ctx context.Context, m *mesh.Mesh) error {
		before := sum(each(procsOf(m), proc.familyCPU))
		_, err := m.Daemons[0].Run(ctx, "deploy", "--wait", s.path("work.yaml"))
		spent.cpu = sum(each(procsOf(m), proc.familyCPU)) - before
		return err
	})
	return spent, err
}
