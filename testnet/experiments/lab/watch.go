package lab

// Follows a run from outside: the sink's file, and the topology's status.

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	readEvery = 2 * time.Millisecond
	askEvery  = 100 * time.Millisecond
)

type moment[T any] struct {
	at   time.Time
	what T
}

type watch struct {
	cancel context.CancelFunc
	group  errgroup.Group

	mu        sync.Mutex  // not needed after stop
	stored    []time.Time // by tweet
	instances []moment[[]api.Instance]
}

func startWatch(ctx context.Context, d *mesh.Daemon, topology, output string) *watch {
	w := &watch{}
	ctx, w.cancel = context.WithCancel(ctx)
	w.group.Go(func() error { return w.read(ctx, output) })
	w.group.Go(func() error { w.ask(ctx, d, topology); return nil })
	return w
}

func (w *watch) stop() error {
	w.cancel()
	return w.group.Wait()
}

// read notes when each line appears. It reads once more after ctx has ended.
func (w *watch) read(ctx context.Context, output string) error {
	f, err := os.Open(output)
	if err != nil {
		return err
	}
	defer f.Close()
	for last := false; !last; time.Sleep(readEvery) {
		last = ctx.Err() != nil
		text, err := io.ReadAll(f)
		if err != nil {
			return err
		}
		now := time.Now()
		w.mu.Lock()
		for range bytes.Count(text, []byte("\n")) {
			w.stored = append(w.stored, now)
		}
		w.mu.Unlock()
	}
	return nil
}

// ask notes the instances. Before the deploy there is no status, which is no error.
func (w *watch) ask(ctx context.Context, d *mesh.Daemon, topology string) {
	for ; ctx.Err() == nil; time.Sleep(askEvery) {
		if status, err := d.Status(ctx, topology); err == nil && !status.Ended() {
			w.mu.Lock()
			w.instances = append(w.instances, moment[[]api.Instance]{time.Now(), status.Operators[operator].Instances})
			w.mu.Unlock()
		}
	}
}

func (w *watch) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.stored)
}

func (w *watch) hosts() []api.Instance {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.instances) == 0 {
		return nil
	}
	return w.instances[len(w.instances)-1].what
}
