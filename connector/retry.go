package connector

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	shortestPause = 100 * time.Millisecond
	longestPause  = 10 * time.Second
)

// Pause waits before the next try in an outage. Each pause is about half as long
// as the outage so far, and jittered, so that connectors do not return in step.
func Pause(ctx context.Context, outage time.Duration) error {
	pause := min(max(outage/2, shortestPause), longestPause)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause/2 + rand.N(pause/2)):
		return nil
	}
}

// persist calls try until it succeeds, fails for good, or the outage has lasted
// longer than `retry:` allows. Only Health.OK ends an outage.
func (e Env) persist(ctx context.Context, try func() error) error {
	for {
		err := try()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil || IsFatal(err) || IsRejected(err) || errors.Is(err, ErrFenced) {
			return err
		}
		outage, err := e.Endure(err)
		if err != nil {
			return err
		}
		if err := Pause(ctx, outage); err != nil {
			return err
		}
	}
}

// Endure reports a failure that may pass, and returns how long the outage has lasted.
// Its error is Fatal, and says that this is longer than `retry:` allows.
func (e Env) Endure(failure error) (time.Duration, error) {
	outage := e.Health.Trouble(failure)
	if e.Retry != nil && outage >= e.Retry.For {
		return outage, Fatal(fmt.Errorf("%w; gave up after %v, as `retry:` says; deploy again to go on from here", failure, e.Retry.For))
	}
	return outage, nil
}
