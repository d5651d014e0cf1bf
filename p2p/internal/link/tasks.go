package link

import (
	"context"
	"sync"
	"time"
)

// tasks are the goroutines of a Net, which Close cancels and waits for.
type tasks struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu    sync.RWMutex // keeps spawn from adding to group once stop has returned
	group sync.WaitGroup
}

// spawn runs f in a goroutine of the group, unless stop has been called.
func (t *tasks) spawn(f func()) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.ctx.Err() == nil {
		t.group.Go(f)
	}
}

func (t *tasks) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cancel()
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
