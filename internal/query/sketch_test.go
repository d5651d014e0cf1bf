// The approximate aggregates keep to the errors and the sizes that the manual states.

package query_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// estimates returns the last row of a query over values, and the most state that it had.
func estimates(t *testing.T, text string, n int, next func() float64) (row struct{ Exact, Approx float64 }, state int) {
	d := newDriver(t, text, env, 1)
	d.maxJob = 5000
	for i := range n {
		d.feed("s", fmt.Sprintf(`{"v":%v}`, next()), int64(i%3)*1000)
	}
	d.settle()
	for _, key := range d.nodes[1].keys {
		state = max(state, len(key.State))
	}
	if d.finish(); json.Unmarshal([]byte(d.results[0]), &row) != nil {
		t.Fatal(d.results)
	}
	return row, state
}

func TestApproxCountDistinct(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{500, 700, 5000, 12_000, 60_000} {
		next := func() float64 { return float64(rng.IntN(4 * n)) }
		row, _ := estimates(t, `SELECT COUNT(DISTINCT v) AS exact, APPROX_COUNT_DISTINCT(v) AS approx FROM s EMIT FINAL`, n, next)
		if off := math.Abs(row.Approx/row.Exact - 1); off > 3*0.016 || row.Exact <= 512 && off != 0 {
			t.Errorf("%v values are estimated as %v", row.Exact, row.Approx)
		}
	}
	if _, state := estimates(t, `SELECT APPROX_COUNT_DISTINCT(v) AS approx FROM s EMIT FINAL`, 20_000, rng.Float64); state > 4200 {
		t.Errorf("its state has %d bytes", state)
	}
}

func TestApproxPercentile(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, fraction := range []float64{0, 0.01, 0.5, 0.95, 1} {
		text := fmt.Sprintf(`SELECT PERCENTILE(v, %v) AS exact, APPROX_PERCENTILE(v, %[1]v) AS approx FROM s EMIT FINAL`, fraction)
		row, _ := estimates(t, text, 5001, func() float64 { return math.Exp(2*rng.NormFloat64()) - 3 })
		if math.Abs(row.Approx/row.Exact-1) > 0.008 {
			t.Errorf("at %v, %v is estimated as %v", fraction, row.Exact, row.Approx)
		}
	}
	wide := func() float64 { return math.Pow(10, 200*rng.Float64()-100) }
	if row, state := estimates(t, `SELECT APPROX_PERCENTILE(v, 1) AS approx FROM s EMIT FINAL`, 20_000, wide); state > 3*4096 || row.Approx < 8e99 {
		t.Errorf("over 200 powers of ten, its state has %d bytes, and the greatest value is %v", state, row.Approx)
	}
}
