package instance

import (
	"testing"
	"time"
)

func TestOnlyASenderThatWaitsForItsAcknowledgementsIsHurried(t *testing.T) {
	const hold = 500 * time.Millisecond
	for name, c := range map[string]struct {
		arrivals []time.Duration // after each confirmation
		want     bool
	}{
		"a broker whose window is full": {[]time.Duration{time.Millisecond, 3 * time.Millisecond}, true},
		"ten a second":                  {[]time.Duration{hold / 10, 3 * hold / 10, hold / 2, 7 * hold / 10, 9 * hold / 10}, false},
		"two a second":                  {[]time.Duration{hold / 3}, false},
	} {
		var u urgency
		now := time.Unix(1, 0)
		for range 10 {
			for _, after := range c.arrivals {
				u.arrive(now.Add(after), false)
			}
			u.confirm(now.Add(hold), now)
			now = now.Add(hold)
		}
		if u.urgent(now) != c.want {
			t.Errorf("%s: want urgent to be %v", name, c.want)
		}
	}
}
