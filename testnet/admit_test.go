package testnet_test

// How tests share the machine. A Chromium wants a whole core, in bursts, and two
// starve each other until their tabs miss the product's own deadlines. Daemons
// mostly wait. So each kind has a queue of its own, and daemons fill the time that
// tabs leave. A test that needs all the cores is not parallel, and so runs first.

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"
)

var patience = flag.Duration("patience", 5*time.Minute, "how long a test may take from its admission")

var (
	cores      = int64(runtime.GOMAXPROCS(0))
	tabRoom    = semaphore.NewWeighted(max(cores/2, 1))
	daemonRoom = semaphore.NewWeighted(daemonSeats)
	// A waiting daemon takes about a tenth of a core.
	daemonSeats = 7 * cores
)

// admitTabs waits until there is room for a test with browsers, and returns its context.
func admitTabs(t *testing.T) context.Context { return admit(t, tabRoom, 1) }

// admitDaemons is admitTabs for a test that costs as much as so many daemons, and its own commands.
func admitDaemons(t *testing.T, daemons int) context.Context {
	return admit(t, daemonRoom, min(int64(daemons)+1, daemonSeats))
}

func admit(t *testing.T, room *semaphore.Weighted, seats int64) context.Context {
	t.Helper()
	t.Parallel()
	if err := room.Acquire(t.Context(), seats); err != nil {
		t.Fatal(err)
	}
	admitted := time.Now()
	ctx, cancel := context.WithTimeoutCause(t.Context(), *patience, fmt.Errorf("the test has had its %s", *patience))
	t.Cleanup(func() {
		cancel()
		room.Release(seats)
		t.Logf("ran for %.1f s after its admission", time.Since(admitted).Seconds())
	})
	return ctx
}
