// Package child is the daemon's end of a worker process: it starts one, talks
// to it, and tells why it ended.
package child

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

const (
	// maxSilence is how many beats a worker may miss before it is taken for
	// frozen. They are counted in ticks, which a stopped daemon misses too.
	maxSilence = 15
	// maxStarts is how often Start tries, if its workers are killed.
	maxStarts = 5
	// readAhead is how many messages may wait for Receive.
	readAhead = 8
)

// A Process is a worker that has evaluated its script. Kill may be called from
// any goroutine, and the other methods from one at a time.
type Process struct {
	engine Engine
	cmd    *exec.Cmd
	stdin  *frame.Writer
	stderr head

	messages chan frame.Message // closed when the output ends
	silence  atomic.Int32       // in ticks
	garbled  error              // why the output could not be read; set before messages closes
	stop     func()             // kills and reaps, once

	tick     time.Duration
	patience int32 // the ticks of silence after which it is killed

	job      *frame.Job    // the last that it was sent
	timeout  time.Duration // that patience stands for
	resting  atomic.Bool   // its script is not being timed
	respite  int32         // the patience meanwhile
	opened   bool          // it is a source, which may rest for ever
	timedOut bool
}

// Start starts a worker and loads a script into it.
func Start(ctx context.Context, engine Engine, load *frame.Load) (*Process, error) {
	for attempt := 1; ; attempt++ {
		p, err := spawn(engine)
		if err != nil {
			return nil, fmt.Errorf("operator %s: cannot start a worker: %w", load.Operator, err)
		}
		engine.limit(p, max(load.Timeout, frame.MinLoadTime))
		if err = p.Send(ctx, load); err == nil {
			if _, err = p.Receive(ctx); err == nil {
				engine.limit(p, load.Timeout)
				return p, nil
			}
		}
		p.Kill()
		death, died := errors.AsType[*Death](err)
		if !died {
			return nil, err
		}
		if !death.Killed || attempt == maxStarts {
			return nil, errors.New(death.Explain(load.Operator, frame.InModule))
		}
	}
}

func spawn(engine Engine) (*Process, error) {
	cmd, err := engine.command()
	if err != nil {
		return nil, err
	}
	p := &Process{engine: engine, cmd: cmd, messages: make(chan frame.Message, readAhead), tick: frame.BeatInterval, patience: maxSilence}
	p.cmd.Stderr = &p.stderr
	stdin, err := p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.stdin = frame.NewWriter(stdin)
	p.stop = sync.OnceFunc(func() {
		_ = p.cmd.Process.Kill() // it may have exited already
		_ = stdin.Close()
		for range p.messages { // lets the reader finish
		}
		_ = p.cmd.Wait() // explainExit reads the status
	})
	engine.boot(p, stdin)
	go p.read(bufio.NewReader(stdout))
	return p, nil
}

func (p *Process) read(stdout io.Reader) {
	defer close(p.messages)
	for {
		m, err := frame.Read(stdout)
		if err != nil {
			if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
				p.garbled = err
			}
			return
		}
		p.silence.Store(0)
		switch m.(type) {
		case *frame.Beat:
			p.resting.Store(false)
			continue
		case *frame.Rest:
			p.resting.Store(true)
			continue
		case *frame.Begin:
			p.resting.Store(false)
		case *frame.Result:
			p.resting.Store(!p.engine.timesScript())
		}
		p.messages <- m
	}
}

// Send sends m. If the worker is gone, the next Receive says why.
func (p *Process) Send(ctx context.Context, m frame.Message) error {
	p.job, _ = m.(*frame.Job)
	_, p.opened = m.(*frame.Open)
	written := make(chan struct{})
	go func() {
		defer close(written)
		_ = p.stdin.Write(m)
	}()
	_, _, err := await(ctx, p, written)
	if err != nil {
		p.Kill()
		<-written
	}
	return err
}

// Receive returns the worker's next message. The error is ctx's, or a *Death.
func (p *Process) Receive(ctx context.Context) (frame.Message, error) {
	m, open, err := await(ctx, p, p.messages)
	if err != nil {
		return nil, err
	}
	if fault, ok := m.(*frame.Fault); ok {
		p.Kill()
		return nil, &Death{Fault: *fault}
	}
	if !open {
		p.Kill()
		return nil, p.explainExit()
	}
	if !p.engine.accepts(m, p.job) {
		p.Kill()
		return nil, &Death{Fault: frame.Fault{Call: frame.NoCall, Cause: unsound}}
	}
	return m, nil
}

// Ready reports whether a message is waiting for Receive.
func (p *Process) Ready() bool { return len(p.messages) > 0 }

// await receives from c, and meanwhile kills the worker if it is frozen,
// or on Node if its script is past the timeout.
func await[T any](ctx context.Context, p *Process, c <-chan T) (v T, open bool, err error) {
	ticker := time.NewTicker(p.tick)
	defer ticker.Stop()
	for {
		select {
		case v, open = <-c:
			return v, open, nil
		case <-ctx.Done():
			return v, false, ctx.Err()
		case <-ticker.C:
			switch resting := p.resting.Load(); {
			case !resting && p.silence.Add(1) > p.patience:
				p.timedOut = !p.engine.timesScript()
				p.Kill()
			case resting && !p.opened && p.silence.Add(1) > p.respite:
				p.Kill()
			}
		}
	}
}

// Kill ends the worker, and returns when nothing is left of it.
func (p *Process) Kill() { p.stop() }
