// What is compared with DuckDB in package testnet must not depend on how it is run.

package query_test

import (
	"cmp"
	"math/rand/v2"
	"testing"

	"github.com/wlsp2p/wlsp2p/testnet/querytest"
)

func TestJobsAndWatermarksChangeNoResult(t *testing.T) {
	seed := cmp.Or(*seedFlag, rand.Uint64())
	t.Logf("to repeat: go test ./internal/query -run ChangeNoResult -seed %d -queries %d", seed, *queriesFlag)
	rng := rand.New(rand.NewPCG(seed, 0))
	for range *queriesFlag {
		data, q := querytest.Events(rng, 80), querytest.Compose(rng)
		run := func(maxJob int, lateness int64) []string {
			d := newDriver(t, q.Ours, env, rng.Uint64())
			d.maxJob, d.lateness = maxJob, lateness
			for n := range data["a"].Rows {
				for _, name := range []string{"a", "b"} {
					d.feed(name, data[name].Rows[n], data[name].Times[n])
				}
			}
			if d.finish(); len(d.late) > 0 {
				t.Fatalf("%s: late: %s", q.Ours, d.late[0])
			}
			return d.results
		}
		if fault := querytest.Difference(run(1+rng.IntN(8), querytest.Disorder), run(1000, 1<<40), q.Ordered); fault != "" {
			t.Errorf("%s\n%s", q.Ours, fault)
		}
	}
}
