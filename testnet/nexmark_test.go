package testnet_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

var nexmark = map[string]string{
	"q0": "SELECT * FROM bids",
	"q1": "SELECT auction, bidder, price * 0.908 AS price, time FROM bids",
	"q2": "SELECT auction, price FROM bids WHERE auction % 123 = 0",
	"q3": `SELECT name, city, state, a.id FROM auctions a JOIN people p ON seller = p.id
		WHERE category = 10 AND state IN ('OR', 'ID', 'CA')`,
	"q7": `SELECT auction, bidder, price, time FROM (SELECT *, MAX(price) OVER (PARTITION BY time / 10000) AS top FROM bids)
		WHERE price = top`,
	"q8": `SELECT id, name, strftime('%Y-%m-%dT%H:%M:%fZ', time / 10000 * 10, 'unixepoch') AS window_start FROM people p
		WHERE EXISTS (SELECT 1 FROM auctions a WHERE seller = p.id AND a.time / 10000 = p.time / 10000)`,
}

func TestNexmarkAgreesWithSQLite(t *testing.T) {
	ctx := admitDaemons(t, 5) // one run at a time, which never waits
	sqlite := oracle{t.TempDir(), map[string]string{
		"people": "id name city state time", "auctions": "id seller category time", "bids": "auction bidder price time",
	}}
	example := os.DirFS("../examples/nexmark")
	if err := os.CopyFS(sqlite.dir, example); err != nil {
		t.Fatal(err)
	}
	run := func(name string) []string {
		cmd := exec.CommandContext(ctx, binary, "run", name+".yaml")
		var stderr strings.Builder
		cmd.Dir, cmd.Stderr = sqlite.dir, &stderr
		out, err := cmd.Output()
		if err != nil || strings.Contains(stderr.String(), "warn") {
			t.Fatalf("%s: %v: %s", name, err, &stderr)
		}
		return slices.Collect(strings.Lines(string(out)))
	}
	run("generate")
	for name, sql := range nexmark {
		sqlite.agrees(t, name, sql, run(name))
	}
}
