package actors

import (
	"context"
	"time"
)

// watchClock calls set within a second of each jump of the system's clock, or of the time by which it is
// known to lag, until ctx ends. Go's timers count the time that passes, and so know nothing of either.
func watchClock(ctx context.Context, lag func() time.Duration, set func()) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for last, lagged := time.Now(), lag(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now, lags := time.Now(), lag()
		jump := now.Round(0).Sub(last.Round(0)) - now.Sub(last)
		if jump.Abs()+(lags-lagged).Abs() > time.Second {
			set()
		}
		last, lagged = now, lags
	}
}
