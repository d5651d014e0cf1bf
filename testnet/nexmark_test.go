package testnet_test

import (
	_ "embed" // for nexmarkSQL
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/examples/nexmark"
	"github.com/wlsp2p/wlsp2p/testnet/querytest"
)

//go:embed testdata/nexmark.sql
var nexmarkSQL string

func TestNexmarkAgreesWithDuckDB(t *testing.T) {
	ctx, dir := admitDaemons(t, 5), t.TempDir() // one run at a time, which never waits
	if err := os.CopyFS(dir, nexmark.Files); err != nil {
		t.Fatal(err)
	}
	runQuietly(ctx, t, dir, "generate.yaml")
	answers := querytest.DuckDB(t, dir, []string{"people", "auctions", "bids", "labels"}, strings.Split(nexmarkSQL, ";")[:nexmark.Queries])
	for n, want := range answers {
		got := runQuietly(ctx, t, dir, fmt.Sprintf("q%d.yaml", n))
		if n == 12 { // its windows go by the clock
			got = bidsOfEach(t, got)
		}
		if fault := querytest.Difference(got, want, false); fault != "" || len(want) == 0 {
			t.Errorf("q%d, of %d rows: %s", n, len(want), fault)
		}
	}
}

func bidsOfEach(t *testing.T, windows []string) (totals []string) {
	bids := map[int]int{}
	for _, line := range windows {
		var row struct{ Bidder, Bids int }
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		bids[row.Bidder] += row.Bids
	}
	for bidder, n := range bids {
		totals = append(totals, fmt.Sprintf(`{"bidder":%d,"bids":%d}`, bidder, n))
	}
	return totals
}
