package node_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/node"
)

func runCases(t *testing.T, pattern string, o node.TestOptions) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Errorf("nothing matches %s", pattern)
	}
	for _, path := range paths {
		outcomes, err := node.Test(t.Context(), path, o)
		if err != nil {
			t.Error(err)
		}
		for _, outcome := range outcomes {
			if !outcome.Passed {
				t.Errorf("%s:%d: %s\n%s", path, outcome.Line, outcome.Name, strings.Join(slices.Concat(outcome.Failures, outcome.Notes), "\n"))
			}
		}
	}
}

func TestVirtualTimeAndStandIns(t *testing.T) {
	t.Parallel()
	runCases(t, "testdata/*.test.yaml", node.TestOptions{})
}

func TestEveryExampleHasATestThatPasses(t *testing.T) {
	t.Parallel()
	connectors := node.Connectors()
	announce := connector.Definition{Type: "announce", Doc: "Is examples/embed's own.", Keys: []connector.Key{{Name: "prefix"}}, NewSender: func(connector.Env) (connector.Sender, error) {
		panic("a test has opened a connector")
	}}
	if err := connectors.Register(announce); err != nil {
		t.Fatal(err)
	}
	entries, err := os.ReadDir("../examples")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if entry.IsDir() {
			runCases(t, filepath.Join("../examples", entry.Name(), "*.test.yaml"), node.TestOptions{Connectors: connectors})
		}
	}
}
