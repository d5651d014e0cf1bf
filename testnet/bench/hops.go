package main

import (
	"context"
	"fmt"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// Every record takes both hops, whole. A query needs no worker, so the daemons do all the work.
const hopsTopology = `
operators:
  flights: {source: {type: file, path: flights.jsonl}}
  same: {query: "STREAM * FROM flights", place: {allow: [%s]}}
  out: {from: same, sink: {type: file, path: out.jsonl}, place: {allow: [%s]}}
`

// hops compares the CPU time of one topology on one daemon and across three. It has
// the same three keepers either way, so the difference is that of the two hops.
func (s *session) hops(ctx context.Context) error {
	if err := need("node"); err != nil {
		return err
	}
	return s.onMesh(ctx, 3, func(ctx context.Context, m *mesh.Mesh) error {
		var bare, together, apart costs
		for round := range s.rounds {
			b, err := s.attempt(ctx, loop, light, s.records)
			if err != nil {
				return err
			}
			t, err := s.copyAcross(ctx, m, fmt.Sprint("together-", round), "d1", "d1")
			if err != nil {
				return err
			}
			a, err := s.copyAcross(ctx, m, fmt.Sprint("apart-", round), "d2", "d3")
			if err != nil {
				return err
			}
			bare, together, apart = append(bare, b), append(together, t), append(apart, a)
		}
		b, t, a := bare.median().perRecord(s.records), together.median().perRecord(s.records), apart.median().perRecord(s.records)
		header("CPU µs a record", "On one daemon", "Across three", "Each hop", "The light loop")
		row(count(s.records)+" records", fixed(t, 2), fixed(a, 2), fixed((a-t)/2, 2), fixed(b, 2))
		s.wantAtMost("A hop between daemons: CPU time over the light loop's", (a-t)/2/b, 0.5, "×")
		return nil
	})
}

// copyAcross copies the input from the first daemon, by way of one daemon to another.
func (s *session) copyAcross(ctx context.Context, m *mesh.Mesh, name, via, to string) (cost, error) {
	before := sum(each(procsOf(m), proc.cpu))
	if err := s.deploy(ctx, m.Daemons[0], name, fmt.Sprintf(hopsTopology, via, to), "--wait"); err != nil {
		return cost{}, err
	}
	spent := cost{cpu: sum(each(procsOf(m), proc.cpu)) - before}
	return spent, hasLines(s.outputFiles(), s.records)
}
