package main

// What query says beside its results: warnings, and --explain.

import (
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// warnOfLate tells of the records that a window or a join left out.
func warnOfLate(t *topology.Topology, s api.Status) {
	var late uint64
	for _, op := range t.Operators {
		if op.Step != nil {
			late += s.Operators[op.Name].Late
		}
	}
	if late > 0 {
		note("warning: %s came too late to count; sort the input by time, or allow for its disorder with --lateness NAME=1h", records(late))
	}
}

// A part is an operator of a compiled query, as --explain shows it.
type part struct {
	Name string   `json:"name"`
	From []string `json:"from"`
	Does string   `json:"does"`
}

func (o *options) printParts(t *topology.Topology) error {
	var parts []part
	rows := [][]string{{"OPERATOR", "FROM", "DOES"}}
	for _, op := range t.Operators {
		if op.Sink != nil {
			continue
		}
		p := part{Name: op.Name, From: []string{}, Does: purpose(op)}
		for _, in := range op.From {
			p.From = append(p.From, in.String())
		}
		parts, rows = append(parts, p), append(rows, []string{p.Name, strings.Join(p.From, ", "), p.Does})
	}
	return o.print(parts, func() { table(rows) })
}

func purpose(op *topology.Operator) string {
	switch {
	case op.Step != nil:
		return op.Step.String()
	case op.Script != nil:
		return "calls user-defined functions"
	case op.Channel() != nil:
		return "subscribes to " + op.Channel().Need.String()
	case op.Source.UsesStream():
		return "reads standard input"
	}
	return "reads " + op.Source.Written
}
