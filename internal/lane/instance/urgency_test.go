package instance

import (
	"testing"
	"time"
)

func TestOnlyASenderThatIsHeldUpByItsAcknowledgementsIsHurried(t *testing.T) {
	const hold, sync = 500 * time.Millisecond, 5 * time.Millisecond
	// Each sender says what it sends during a commit that takes so long.
	for name, c := range map[string]struct {
		send     func(took time.Duration, chunk func(after time.Duration, records int))
		from, to float64 // the share of the time in which it is hurried
	}{
		"a broker that allows 20 under way": {func(_ time.Duration, chunk func(time.Duration, int)) {
			chunk(time.Millisecond, 20)
		}, 0.8, 1},
		"1,000 a second, behind Nagle's algorithm": {func(took time.Duration, chunk func(time.Duration, int)) {
			chunk(time.Millisecond, int(took.Milliseconds()))
		}, 0, 0.03},
		"evenly": {func(took time.Duration, chunk func(time.Duration, int)) {
			for n := range time.Duration(5) {
				chunk(took/10+n*took/5, 1)
			}
		}, 0, 0},
	} {
		var u urgency
		var hurried time.Duration
		began := time.Unix(1, 0)
		for now := began; now.Sub(began) < 10*time.Minute; {
			took := hold
			if u.urgent(now) {
				took, hurried = sync, hurried+sync
			}
			c.send(took, func(after time.Duration, records int) { u.arrive(now.Add(after), records, false) })
			u.confirm(now.Add(took), now)
			now = now.Add(took)
		}
		if share := hurried.Minutes() / 10; share < c.from || share > c.to {
			t.Errorf("%s is hurried for %.2f of the time, want %v to %v", name, share, c.from, c.to)
		}
	}
}
