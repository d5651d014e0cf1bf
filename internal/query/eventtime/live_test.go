package eventtime

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// sensors sends a record from each of some clocks every second, and returns how many were
// late, and how far the watermark ends behind the wall clock. Offsets are in seconds.
func sensors(rule *Rule, c *wire.Clock, from, seconds int64, offsets ...int64) (late int, lag int64) {
	var now int64
	for s := range seconds {
		now = 1000 * (50*year + from + s)
		for _, offset := range offsets {
			if now+1000*offset < c.Reading().At() {
				late++
			}
			rule.SeeLive(c, now+1000*offset, now, time.UnixMilli(now))
		}
	}
	return late, (now - c.Watermark) / 1000
}

func TestALiveLaneWaitsForItsSlowestClockAndIgnoresAFastOne(t *testing.T) {
	for name, c := range map[string]struct {
		lateness time.Duration
		offsets  []int64
		late     int
		lag      int64
	}{
		"in step":                       {0, []int64{0, 0}, 0, 2},
		"a few seconds apart":           {0, []int64{0, -2, -8}, 0, 12},
		"minutes apart":                 {0, []int64{0, -240}, 0, 300},
		"too far apart to wait for":     {0, []int64{0, 0, -600}, 300, 2},
		"one is 25 minutes fast":        {0, []int64{1500, 1500, 0}, 0, 2},
		"likewise, with a lateness":     {time.Second, []int64{1500, 0, 0}, 0, 1},
		"all are a little fast":         {0, []int64{1}, 0, 1},
		"all are fast, and so believed": {0, []int64{1500, 1501}, 0, -1499},
		"a stated lateness is kept to":  {time.Second, []int64{0, 0, -8}, 300, 1},
	} {
		if late, lag := sensors(newRule(t, c.lateness), &wire.Clock{}, 0, 300, c.offsets...); late != c.late || lag != c.lag {
			t.Errorf("%s: %d are late, and the watermark lags by %d s", name, late, lag)
		}
	}
}

func TestAWatermarkStaysBehindTheWallClockForAMinute(t *testing.T) {
	rule, clock := newRule(t, 0), &wire.Clock{}
	sensors(rule, clock, 0, 10, 0)
	if _, lag := sensors(rule, clock, 10, 60, 1500); lag < 0 {
		t.Errorf("it is %d s ahead", -lag)
	}
}

func TestDisorderIsForgotten(t *testing.T) {
	rule, clock := newRule(t, 0), &wire.Clock{}
	sensors(rule, clock, 0, 10, 0, -60)
	_, soon := sensors(rule, clock, 10, hour-20, 0)
	if _, later := sensors(rule, clock, hour, 2*hour, 0); soon != 90 || later != 2 {
		t.Errorf("the watermark lags by %d s, and then by %d s", soon, later)
	}
}

func TestAForecastMakesNothingLateAndKeepsUpWithASortedFile(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		times := make([]int64, rapid.SampledFrom([]int{1, 10, maxBlocks, 3*maxBlocks + 1}).Draw(r, "records"))
		for i := range times {
			times[i] = int64(i)
		}
		index := rapid.IntRange(0, len(times)-1)
		strays := rapid.MapOfN(index, rapid.Int64Range(-1e6, 1e6), 0, 3).Draw(r, "strays")
		sortedFrom := 0
		for i, stray := range strays {
			times[i], sortedFrom = stray, max(sortedFrom, i+1)
		}
		f, clock := NewForecast(), &wire.Clock{}
		for _, t := range times {
			f.Add(t)
		}
		f.Seal()
		for i, t := range times {
			if t < clock.Reading().At() {
				r.Fatalf("record %d is late", i)
			}
			const block = 4
			if f.Pass(clock, t, true); len(strays) == 0 && clock.Watermark != t || i >= sortedFrom+block && i < len(times)-1 && clock.Watermark < t-block {
				r.Fatalf("after record %d the watermark is %d", i, clock.Watermark)
			}
		}
	})
}
