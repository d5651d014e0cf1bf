package connectortest

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/stdio"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Load returns the surroundings of a source or a sink, from its YAML in a topology file in dir. It skips errors.
func Load(t *testing.T, definitions []connector.Definition, dir, role, settings string) (connector.Env, error) {
	t.Helper()
	registry := &connector.Registry{}
	Must(t, registry.Register(slices.Concat(definitions, stdio.Definitions())...))
	text := "operators: {end: {source: " + settings + "}}"
	if role == topology.RoleSink {
		text = "operators: {in: {source: {type: stdin}}, end: {from: in, sink: " + settings + "}}"
	}
	path := filepath.Join(dir, "t.yaml")
	Must(t, os.WriteFile(path, []byte(text), 0o600))
	top, err := topology.Load(path, registry)
	if err != nil {
		return connector.Env{}, err
	}
	op := top.Operator("end")
	return connector.Env{Spec: cmp.Or(op.Source, op.Sink), Topology: "t", Operator: "end", Incarnation: "x", Instance: 1, SkipErrors: true}, nil
}
