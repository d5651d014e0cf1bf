package eventtime

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	hour = 3600
	day  = 24 * hour
	year = 365 * day
)

func newRule(t *testing.T, lateness time.Duration) *Rule {
	rule, err := NewRule(Setting{Field: "at.s", Format: "s", Lateness: lateness, Adaptive: lateness == 0})
	if err != nil {
		t.Fatal(err)
	}
	return rule
}

// feed gives a finite lane records with times in seconds, and returns those that are late.
func feed(rule *Rule, c *wire.Clock, times ...int64) (late []int64) {
	for _, t := range times {
		r := record.Record{Data: fmt.Appendf(nil, `{"at":{"s":%d}}`, t), Meta: `{"path":"a"}`}
		ms, _ := rule.Read(c, &r, 0)
		if Stamp(&r, ms, c.Reading().At()) && r.Behind() > r.Time {
			late = append(late, r.Time/1000)
		}
		rule.SeeFinite(c, ms)
	}
	return late
}

func TestWhatIsLateAndWhereTheWatermarkEnds(t *testing.T) {
	for name, c := range map[string]struct {
		times, late []int64
		watermark   int64
	}{
		"within the lateness":        {[]int64{0, 20, 15, 30}, nil, 25},
		"beyond it":                  {[]int64{0, 20, 14, 30}, []int64{14}, 25},
		"one from the far future":    {[]int64{0, 1, 70 * year, 2, 3}, nil, -2},
		"the first is":               {[]int64{70 * year, 1, 2, 30}, nil, 25},
		"the second is":              {[]int64{1, 70 * year, 2, 30}, nil, 25},
		"a few are":                  {[]int64{0, 1, 70 * year, 70 * year, 70 * year, 30}, nil, 25},
		"a wrong time zone":          {[]int64{0, 1, 2 * hour, 2, 30}, nil, 25},
		"a pause":                    {[]int64{0, 1, day, day + 1, 2}, []int64{2}, day - 4},
		"a record a day":             {[]int64{0, day, 2 * day, 3 * day, 4 * day}, nil, 4*day - 5},
		"before the epoch":           {[]int64{-year, -year + 10, -year}, []int64{-year}, -year + 5},
		"one after a long pause":     {append(append([]int64{0}, slices.Repeat([]int64{year}, 17)...), 5*year, year+30), nil, year + 25},
		"a record a year":            {slices.Concat(slices.Repeat([]int64{0}, 2), slices.Repeat([]int64{year}, 16), []int64{2 * year, 3 * year}), nil, 2*year - 5},
		"many agree on a long pause": {append([]int64{0, 1}, slices.Repeat([]int64{year}, 16)...), nil, year - 5},
	} {
		clock := &wire.Clock{}
		if late := feed(newRule(t, 5*time.Second), clock, c.times...); !slices.Equal(late, c.late) || clock.Watermark != 1000*c.watermark {
			t.Errorf("%s: %v are late, and the watermark is %d", name, late, clock.Watermark/1000)
		}
	}
}

func TestASilentLaneFollowsTheWallClock(t *testing.T) {
	rule, clock, now := newRule(t, 5*time.Second), &wire.Clock{}, time.Unix(year, 0)
	rule.SeeLive(clock, 100_000, now.UnixMilli(), now)
	if rule.Drift(clock, now, time.Minute); clock.Watermark != 155_000 {
		t.Errorf("after one record, the watermark is %d", clock.Watermark)
	}
	rule.SeeLive(clock, 70_000*year, now.UnixMilli(), now)
	if rule.Drift(clock, now, 2*time.Minute); clock.Watermark != 215_000 {
		t.Errorf("after one from the future, the watermark is %d", clock.Watermark)
	}
}

func TestAWatermarkNeverFallsAndPassesNoRecordUnnoted(t *testing.T) {
	rule := newRule(t, 5*time.Second)
	rapid.Check(t, func(r *rapid.T) {
		clock := &wire.Clock{}
		for _, s := range rapid.SliceOf(rapid.Int64Range(-year, year)).Draw(r, "times") {
			before := clock.Reading().At()
			if late := feed(rule, clock, s); clock.Reading().At() < before || (1000*s < before) != (late != nil) {
				r.Fatalf("%d takes the watermark from %d to %d, and is late: %v", s, before, clock.Watermark, late)
			}
		}
	})
}

func TestABadTimeNamesItsField(t *testing.T) {
	for data, want := range map[string]string{`{"at":1}`: `no field "at.s"`, `{"at":{"s":"soon"}}`: `its time in "at.s"`} {
		if _, err := newRule(t, 0).Read(&wire.Clock{}, &record.Record{Data: []byte(data)}, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", data, err)
		}
	}
}

func TestMergeWaitsOnlyForLanesThatAreNotIdle(t *testing.T) {
	at := func(t int64, idle bool) *wire.Watermark { return &wire.Watermark{Known: true, Time: t, Idle: idle} }
	for want, lanes := range map[int64][]*wire.Watermark{
		record.Dawn: {at(1, false), nil},
		1:           {at(5, false), at(1, false)},
		2:           {at(1, true), at(2, false), {Idle: true}},
		3:           {at(1, true), at(3, true)},
	} {
		if got := Merge(lanes...).At(); got != want {
			t.Errorf("%v give %d", lanes, got)
		}
	}
}
