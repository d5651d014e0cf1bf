// Generated queries over real data must agree with SQLite on the same rows.

package query_test

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/testnet/querytest"
)

var (
	seedFlag    = flag.Uint64("seed", 1, "of the generated queries; 0 for a new one")
	queriesFlag = flag.Int("queries", 100, "how many to generate")
)

func TestAgreesWithSQLite(t *testing.T) {
	const hour = 3600_000
	seed := cmp.Or(*seedFlag, rand.Uint64())
	t.Logf("to repeat: go test ./internal/query -run SQLite -seed %d -queries %d", seed, *queriesFlag)
	rng := rand.New(rand.NewPCG(seed, 0))
	data := querytest.Load(t, rng, "../..")
	queries := make([]querytest.Query, *queriesFlag)
	for i := range queries {
		queries[i] = querytest.Generate(rng, data, false)
	}
	querytest.Compare(t, data, queries, func(q querytest.Query) []string {
		d := newDriver(t, q.Ours, env, rng.Uint64())
		d.maxJob, d.lateness = 1+rng.IntN(200), 30*24*hour
		if strings.Contains(q.Ours, "flights") { // small, so that state expires on the way
			d.lateness = 12 * hour
		}
		names, _ := query.Streams(q.Ours)
		for _, name := range names {
			for n, row := range data[name].Rows {
				d.feed(name, row, data[name].Times[n])
			}
		}
		d.finish()
		if len(d.late) > 0 {
			t.Fatalf("%s: late: %s", q.Ours, d.late[0])
		}
		return d.results
	})
}
