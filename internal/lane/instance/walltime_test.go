package instance

import (
	"testing"
	"time"
)

func TestAWallClockNeverGoesBackAndMeetsTheSystemsAgain(t *testing.T) {
	const h = time.Hour
	var c wallClock
	for _, step := range []struct {
		what                    string
		passed, set, lag, ahead time.Duration
	}{
		{"as time passes", 5 * h, 0, 0, 0},
		{"set forward", 0, 9 * h, 0, 0},
		{"set back after a long rest", 99 * h, -3 * h, 0, 3 * h},
		{"later", 10 * h, 0, 0, 2 * h},
		{"set forward by less than that", 0, h, 0, h},
		{"once they have met", 11 * h, 0, 0, 0},
		{"while the system's lags", h, 0, 7 * h, 7 * h},
		{"when that is set", 0, 7 * h, 0, 0},
	} {
		if c.moved(step.passed, step.set, step.lag); c.ahead != step.ahead {
			t.Errorf("%s, it is %v ahead, and not %v", step.what, c.ahead, step.ahead)
		}
	}
}
