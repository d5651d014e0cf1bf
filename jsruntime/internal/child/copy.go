package child

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

// maxSilence is how many beats a worker may miss before it is taken for
// frozen. They are counted in ticks, which a stopped daemon misses too.
const maxSilence = 15

// A Copy is a script that is loaded in a worker, with module variables of its
// own. Its methods are for one goroutine at a time.
type Copy struct {
	script *Script
	worker *process
	number int // in that worker

	messages chan frame.Message
	closed   chan struct{}
	closing  sync.Once

	job    *frame.Job // the last that it was sent
	opened bool       // it is a source, which may rest for ever
	taken  int        // chunks that the worker has not been told of

	tick     time.Duration
	patience int32         // the ticks of silence after which its worker is killed
	timeout  time.Duration // that patience stands for
	resting  atomic.Bool   // the script is not being timed
	respite  int32         // the patience meanwhile
	timedOut bool
}

func newCopy(s *Script, w *process, number int) *Copy {
	c := &Copy{
		script: s, worker: w, number: number, tick: frame.BeatInterval, patience: maxSilence,
		messages: make(chan frame.Message, frame.Window+1), // and a Fault
		closed:   make(chan struct{}),
	}
	c.resting.Store(!s.pool.engine.timesScript())
	return c
}

// note takes from a message whether the script is at work, and reports whether it is for Receive.
func (c *Copy) note(m frame.Message) bool {
	switch m.(type) {
	case *frame.Beat:
		c.resting.Store(false)
		return false
	case *frame.Rest:
		c.resting.Store(true)
		return false
	case *frame.Begin:
		c.resting.Store(false)
	case *frame.Result:
		c.resting.Store(!c.script.pool.engine.timesScript())
	}
	return true
}

// Send sends m, without waiting. If the worker is gone, the next Receive says why.
func (c *Copy) Send(m frame.Message) {
	c.job, _ = m.(*frame.Job)
	_, c.opened = m.(*frame.Open)
	c.worker.stdin.send(c.number, m)
}

// Receive returns the script's next message. The error is ctx's, or a *Death, which closes the copy.
func (c *Copy) Receive(ctx context.Context) (frame.Message, error) {
	m, err := c.await(ctx)
	if err != nil {
		return nil, err
	}
	engine := c.script.pool.engine
	switch m := m.(type) {
	case nil:
		return nil, c.lost()
	case *frame.Fault:
		return nil, c.failed(*m)
	case *frame.Chunk:
		if c.taken++; c.taken == frame.Window/2 && engine.shares() {
			c.worker.stdin.send(c.number, &frame.More{Chunks: c.taken})
			c.taken = 0
		}
	}
	if !engine.accepts(m, c.job) {
		return nil, c.failed(frame.Fault{Call: frame.NoCall, Cause: unsound})
	}
	if _, answered := m.(*frame.Result); answered {
		c.job = nil // which holds its records
	}
	return m, nil
}

// await returns the next message, or nil if the worker has ended. Meanwhile it kills
// the worker if that is frozen, or on Node if the script is past its timeout.
func (c *Copy) await(ctx context.Context) (frame.Message, error) {
	ticker := time.NewTicker(c.tick)
	defer ticker.Stop()
	for heard, silence := c.worker.heard.Load(), int32(0); ; {
		select {
		case m := <-c.messages:
			return m, nil
		case <-c.worker.ended:
			if c.Ready() {
				return <-c.messages, nil
			}
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ticker.C:
		}
		if now := c.worker.heard.Load(); now != heard {
			heard, silence = now, 0
		}
		silence++
		switch resting := c.resting.Load(); {
		case !resting && silence > c.patience:
			c.timedOut = !c.script.pool.engine.timesScript()
			c.worker.kill()
		case resting && !c.opened && silence > c.respite:
			c.worker.kill()
		}
	}
}

// failed closes a copy that has a fault of its own.
func (c *Copy) failed(fault frame.Fault) *Death {
	c.Close()
	c.script.confine(1)
	// Memory is the worker's, so neighbours may have filled it.
	return &Death{Fault: fault, Doubtful: c.crowd() > 1 && fault.Cause == frame.OutOfMemory(c.script.pool.workerMemory())}
}

// lost closes a copy whose worker has ended.
func (c *Copy) lost() *Death {
	c.Close()
	death := c.worker.death
	if c.timedOut {
		death.Killed, death.Cause = false, frame.TimedOut(c.timeout)
	}
	if crowd := c.crowd(); crowd > 1 && (!death.Killed || c.worker.evicted.Load()) {
		c.script.confine(crowd / suspectGroups)
		death.Doubtful = true
	}
	return &death
}

func (c *Copy) crowd() int {
	c.script.pool.mu.Lock()
	defer c.script.pool.mu.Unlock()
	return c.worker.crowd
}

// Ready reports whether a message is waiting for Receive.
func (c *Copy) Ready() bool { return len(c.messages) > 0 }

// Gone reports whether its worker has ended, or is about to.
func (c *Copy) Gone() bool {
	select {
	case <-c.worker.killed:
		return true
	default:
		return false
	}
}

// Close unloads the script, whatever it is doing. If it was its worker's last, Close returns once that is gone.
func (c *Copy) Close() {
	c.closing.Do(func() {
		close(c.closed)
		c.worker.remove(c)
	})
}
