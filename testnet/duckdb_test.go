package testnet_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/testnet/querytest"
)

var (
	querySeed  = flag.Uint64("query-seed", 1, "of the queries that are compared with DuckDB; 0 for a new one")
	queryCount = flag.Int("queries", 120, "how many to compare")
)

func TestGeneratedQueriesAgreeWithDuckDB(t *testing.T) {
	const together = 30 // queries in one topology
	ctx, dir := admitDaemons(t, 5), t.TempDir()
	seed := cmp.Or(*querySeed, rand.Uint64())
	t.Logf("to repeat: go test ./testnet -run GeneratedQueries -query-seed %d -queries %d", seed, *queryCount)
	rng, answered := rand.New(rand.NewPCG(seed, 0)), 0
	write := func(name string, lines ...string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for range *queryCount / together {
		topology := []string{"name: generated", "operators:"}
		data := querytest.Events(rng, 200)
		for _, name := range []string{"a", "b"} {
			write(name+".jsonl", data[name].Rows...)
			topology = append(topology, fmt.Sprintf("  %s: {source: {type: file, path: %[1]s.jsonl, time: {field: t}}}", name))
		}
		var queries []querytest.Query
		var theirs []string
		for i := range together {
			q := querytest.Compose(rng)
			queries, theirs = append(queries, q), append(theirs, q.Theirs)
			topology = append(topology, fmt.Sprintf("  q%d: {query: %q}\n  out%[1]d: {from: q%[1]d, sink: {type: file, path: q%[1]d.jsonl}}", i, q.Ours))
		}
		write("generated.yaml", append(topology, "  rest: {from: [a, b], sink: {type: file, path: rest.jsonl}}")...)
		runQuietly(ctx, t, dir, "generated.yaml")
		for i, want := range querytest.DuckDB(t, dir, []string{"a", "b"}, theirs) {
			got, err := os.ReadFile(filepath.Join(dir, fmt.Sprintf("q%d.jsonl", i)))
			if err != nil {
				t.Fatal(err)
			}
			if fault := querytest.Difference(slices.Collect(strings.Lines(string(got))), want, queries[i].Ordered); fault != "" {
				t.Errorf("%s\nin DuckDB: %s\n%s", queries[i].Ours, theirs[i], fault)
			}
			answered += min(len(want), 1)
		}
	}
	if answered < *queryCount*3/4 {
		t.Errorf("only %d of %d queries had any rows", answered, *queryCount)
	}
}

// runQuietly runs a topology in a folder, and returns what it prints. It must have nothing to warn of.
func runQuietly(ctx context.Context, t *testing.T, dir string, args ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(ctx, binary, append([]string{"run"}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil || strings.Contains(stderr.String(), "warn") {
		t.Fatalf("%s: %v: %s", args, err, &stderr)
	}
	return slices.Collect(strings.Lines(string(out)))
}
