package query_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestResultsDoNotDependOnWhereRowsAreCombined(t *testing.T) {
	const aggregates = `COUNT(*) AS n, SUM(v) AS s, AVG(v * 3) AS a, FIRST(o.x) AS f, LAST(w) AS l, MIN(w) AS m, STDDEV(v) AS d, COUNT(DISTINCT w) AS c, ARRAY_AGG(w) AS ws`
	for _, text := range []string{
		`SELECT k, ` + aggregates + ` FROM s WHERE k <> 3 GROUP BY k EMIT FINAL`,
		`SELECT COUNT(*) AS n FROM s EMIT FINAL`,
		`SELECT k, window_start, ` + aggregates + ` FROM s GROUP BY k WINDOW TUMBLING 1m`,
		`SELECT window_end, ` + aggregates + ` FROM s WINDOW SLIDING 3m EVERY 1m`,
		`SELECT window_end, ` + aggregates + ` FROM s WINDOW SLIDING 100s EVERY 1m`, // whose panes are of two lengths
		`SELECT e, SUM(s.v) AS v FROM s, UNNEST(s.list) AS e GROUP BY e EMIT FINAL`,
	} {
		run := func(seed uint64, maxJob int) (results []string, combined int) {
			d, r := newDriver(t, text, env, seed), rand.New(rand.NewPCG(1, 0))
			d.maxJob, d.lateness, d.tolerant = maxJob, 5000, true
			for n := range int64(3000) {
				w := []string{`,"w":null`, ``, `,"w":"a,]"`, `,"w":[1, [2]]`, `,"w":1.0`, `,"w":1`}[r.IntN(6)]
				v := fmt.Sprint(r.NormFloat64() * float64(int(1)<<r.IntN(30)))
				if n == 2900 {
					v = `"no number"`
				}
				d.feed("s", fmt.Sprintf(`{"k":%d,"v":%s,"o":{"x":%d},"list":[1,%d]%s}`, r.IntN(4), v, n, r.IntN(3), w), 1000+100*n-r.Int64N(4000))
			}
			d.finish()
			slices.Sort(d.results)
			return append(d.results, d.skipped...), d.combined
		}
		want, _ := run(0, 1)
		for seed := range uint64(5) {
			if got, combined := run(seed, 1000); !slices.Equal(got, want) || (combined == 0) != strings.Contains(text, "100s") {
				t.Errorf("%s\nwith seed %d and %d combined rows gives %.300s\nand not %.300s", text, seed, combined, got, want)
			}
		}
	}
}
