package mesh

import (
	"context"
	"fmt"
	"time"
)

// The pause between tries grows, so that a long wait leaves the CPU to the daemons.
const (
	minPause = 5 * time.Millisecond
	maxPause = 100 * time.Millisecond
)

// Await calls unmet until it returns nil. If ctx ends first, the error says
// what was last amiss.
func Await(ctx context.Context, unmet func() error) error {
	var last error
	for pause := minPause; ; pause = min(pause+minPause, maxPause) {
		err := unmet()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil { // else it says only that time is up
			last = err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), last)
		}
	}
}
