package clock

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
)

func TestWhichClockIsBelieved(t *testing.T) {
	const h, unset = time.Hour, -500_000 * time.Hour
	type skews = map[peer.ID]time.Duration
	// All are relative to the true time. The daemon last started a day ago, and heard the others an hour ago.
	for name, c := range map[string]struct {
		own               time.Duration
		vouching, doubted []time.Duration
		now, latest, lag  time.Duration
		skews             skews
	}{
		"all are nearly right":    {vouching: []time.Duration{5 * time.Second, -time.Second}},
		"ours is hours behind":    {own: -3 * h, vouching: []time.Duration{0}, skews: skews{"self": -3 * h}},
		"ours is unset":           {own: unset, vouching: []time.Duration{0}, lag: -unset, skews: skews{"self": unset}},
		"ours is unset and alone": {own: unset, now: -23 * h, latest: -23 * h, skews: skews{"self": unset + 23*h}},
		"most are unset":          {doubted: []time.Duration{unset, unset}, skews: skews{"0": unset, "1": unset}},
		"most are hours behind":   {own: -3 * h, vouching: []time.Duration{-3 * h, 0}, now: -3 * h, skews: skews{"1": 3 * h}},
		"one is fast":             {vouching: []time.Duration{0, 9 * h}, latest: 9 * h, skews: skews{"1": 9 * h}},
		"ours is fast":            {own: 9 * h, vouching: []time.Duration{0, 0}, now: 9 * h, latest: 9 * h, skews: skews{"self": 9 * h}},
	} {
		right := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
		clock, run := New(right.Add(-24*h)), time.Duration(0)
		clock.system = func() (time.Time, time.Duration) { return right.Add(c.own + run - h), run }
		for i, off := range append(c.vouching, c.doubted...) {
			clock.Hear(peer.ID(fmt.Sprint(i)), right.Add(off-h), i < len(c.vouching))
		}
		clock.Hear("gone", right.Add(99*h), true)
		clock.Forget("gone")
		run = h

		if now, latest, lag := clock.Now().Sub(right), clock.Latest().Sub(right), clock.Lag(); now != c.now || latest != c.latest || lag != c.lag {
			t.Errorf("%s: now is off by %v, the latest by %v, and the lag is %v", name, now, latest, lag)
		}
		if got := clock.Skews("self"); !maps.Equal(got, c.skews) {
			t.Errorf("%s: the skews are %v", name, got)
		}
	}
}
