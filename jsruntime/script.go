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

// idleTime is how long a copy of a script is kept without work. Tests shorten it.
var idleTime = 10 * time.Second

var errClosed = errors.New("the script was closed")

// A Script runs one operator's jobs. It loads a copy of itself for each job that runs
// at once and, unless Config.Fixed is set, unloads those that stay idle.
type Script struct {
	config Config
	origin *child.Script
	turns  chan struct{}                   // holds a token for each copy in use
	cost   [work.OnFinish + 1]atomic.Int64 // of a call in the last job, in nanoseconds

	closing context.Context
	cancel  context.CancelFunc
	busy    sync.WaitGroup // jobs, and idle copies being unloaded

	mu     sync.Mutex
	idle   []*idleCopy // the most recently used last, so that spare ones expire
	copies int         // idle or in use
}

type idleCopy struct {
	*child.Copy
	expiry *time.Timer
}

// Start loads a script that has inputs: one copy, or all of them if Config.Fixed
// is set. An error at the script's top level is returned here.
func (p *Pool) Start(ctx context.Context, config Config) (*Script, error) {
	config.Workers = max(config.Workers, 1)
	s := &Script{config: config, origin: p.workers.Script(config.load()), turns: make(chan struct{}, config.Workers)}
	s.closing, s.cancel = context.WithCancel(context.Background())
	first := 1
	if config.Fixed {
		first = config.Workers
	}
	for range first {
		c, err := s.load(ctx)
		if err != nil {
			s.Close()
			return nil, err
		}
		s.release(c)
	}
	return s, nil
}

// Run runs a job, and is safe for concurrent use. What the script does wrong
// is in the Result: an error means that ctx ended, the script was closed, or no
// worker could be started.
func (s *Script) Run(ctx context.Context, job work.Job) (work.Result, error) {
	if !s.enter() {
		return work.Result{}, errClosed
	}
	defer s.busy.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()

	if n := s.worthwhileShards(job); n > 1 {
		return s.spread(ctx, job, n)
	}
	return s.runOnOne(ctx, job)
}

// Workers returns the number of copies that are loaded, each of which can run a job.
func (s *Script) Workers() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.copies
}

// Close ends every Run, and unloads every copy. It waits for the workers that this ends.
func (s *Script) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.busy.Wait()
	for c := s.takeIdle(); c != nil; c = s.takeIdle() {
		s.discard(c)
	}
}

// enter adds to busy, unless the script is closed.
func (s *Script) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing.Err() != nil {
		return false
	}
	s.busy.Add(1)
	return true
}

// acquire returns a copy, to a caller that holds a turn.
func (s *Script) acquire(ctx context.Context) (*child.Copy, error) {
	c := s.takeIdle()
	if c != nil && !c.Gone() {
		return c, nil
	}
	if c != nil { // its worker ended while it was idle, which casts no suspicion on it
		s.discard(c)
	}
	return s.load(ctx)
}

func (s *Script) load(ctx context.Context) (*child.Copy, error) {
	c, err := s.origin.Start(ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.copies++
	return c, nil
}

func (s *Script) takeIdle() *child.Copy {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.idle) - 1
	if last < 0 {
		return nil
	}
	c := s.idle[last]
	s.idle = slices.Delete(s.idle, last, last+1)
	if c.expiry != nil {
		c.expiry.Stop()
	}
	return c.Copy
}

func (s *Script) release(used *child.Copy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &idleCopy{Copy: used}
	if !s.config.Fixed {
		c.expiry = time.AfterFunc(idleTime, func() { s.expire(c) })
	}
	s.idle = append(s.idle, c)
}

// expire unloads c, unless a job took it first.
func (s *Script) expire(c *idleCopy) {
	if !s.enter() {
		return
	}
	defer s.busy.Done()
	s.mu.Lock()
	i := slices.Index(s.idle, c)
	if i >= 0 {
		s.idle = slices.Delete(s.idle, i, i+1)
		s.copies--
	}
	s.mu.Unlock()
	if i >= 0 {
		c.Close()
	}
}

func (s *Script) discard(c *child.Copy) {
	c.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.copies--
}
