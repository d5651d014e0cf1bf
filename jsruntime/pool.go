package jsruntime

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/child"
)

// idleTime is how long a worker is kept without work. Tests shorten it.
var idleTime = 10 * time.Second

var errClosed = errors.New("the script's workers were closed")

// A Pool runs one operator's jobs on worker processes. It starts them on
// demand and, unless Config.Fixed is set, ends those that stay idle.
type Pool struct {
	config Config
	turns  chan struct{}                   // holds a token for each worker in use
	cost   [work.OnFinish + 1]atomic.Int64 // of a call in the last job, in nanoseconds

	closing context.Context
	cancel  context.CancelFunc
	busy    sync.WaitGroup // jobs, and idle workers being ended

	mu      sync.Mutex
	idle    []*idleWorker // the most recently used last, so that spare ones expire
	workers int           // idle or in use
}

type idleWorker struct {
	*child.Process
	expiry *time.Timer
}

// Start starts a pool's first worker, or all of them if Config.Fixed is set.
// An error at the script's top level is returned here.
func Start(ctx context.Context, config Config) (*Pool, error) {
	config.Workers = max(config.Workers, 1)
	p := &Pool{config: config, turns: make(chan struct{}, config.Workers)}
	p.closing, p.cancel = context.WithCancel(context.Background())
	first := 1
	if config.Fixed {
		first = config.Workers
	}
	for range first {
		w, err := p.spawn(ctx)
		if err != nil {
			p.Close()
			return nil, err
		}
		p.release(w)
	}
	return p, nil
}

// Run runs a job, and is safe for concurrent use. What the script does wrong
// is in the Result: an error means that ctx ended, the pool was closed, or no
// worker could be started.
func (p *Pool) Run(ctx context.Context, job work.Job) (work.Result, error) {
	if !p.enter() {
		return work.Result{}, errClosed
	}
	defer p.busy.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.closing, cancel)()

	if n := p.worthwhileShards(job); n > 1 {
		return p.spread(ctx, job, n)
	}
	return p.runOnOne(ctx, job)
}

// Workers returns the number of worker processes.
func (p *Pool) Workers() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.workers
}

// Close ends every worker and every Run, and waits until they are gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.busy.Wait()
	for w := p.takeIdle(); w != nil; w = p.takeIdle() {
		p.discard(w)
	}
}

// enter adds to busy, unless the pool is closed.
func (p *Pool) enter() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closing.Err() != nil {
		return false
	}
	p.busy.Add(1)
	return true
}

// acquire returns a worker, to a caller that holds a turn.
func (p *Pool) acquire(ctx context.Context) (*child.Process, error) {
	if w := p.takeIdle(); w != nil {
		return w, nil
	}
	return p.spawn(ctx)
}

func (p *Pool) spawn(ctx context.Context) (*child.Process, error) {
	w, err := child.Start(ctx, p.config.Engine.workers(), p.config.load())
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.workers++
	return w, nil
}

func (p *Pool) takeIdle() *child.Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	w := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	if w.expiry != nil {
		w.expiry.Stop()
	}
	return w.Process
}

func (p *Pool) release(process *child.Process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := &idleWorker{Process: process}
	if !p.config.Fixed {
		w.expiry = time.AfterFunc(idleTime, func() { p.expire(w) })
	}
	p.idle = append(p.idle, w)
}

// expire ends w, unless a job took it first.
func (p *Pool) expire(w *idleWorker) {
	if !p.enter() {
		return
	}
	defer p.busy.Done()
	p.mu.Lock()
	i := slices.Index(p.idle, w)
	if i >= 0 {
		p.idle = slices.Delete(p.idle, i, i+1)
		p.workers--
	}
	p.mu.Unlock()
	if i >= 0 {
		w.Kill()
	}
}

func (p *Pool) discard(w *child.Process) {
	w.Kill()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.workers--
}
