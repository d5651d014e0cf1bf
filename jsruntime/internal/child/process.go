package child

import (
	"errors"
	"io"
	"os/exec"
	"sync"
	"sync/atomic"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

// A process is one worker.
type process struct {
	pool    *Pool
	company int  // how many copies it may hold
	sources bool // it holds sources, and not operators

	cmd    *exec.Cmd
	stdin  outgoing
	stderr head

	heard   atomic.Uint32 // grows with each message
	evicted atomic.Bool   // the pool has killed it, for its memory
	kill    func()
	killed  chan struct{}
	ended   chan struct{} // closed once it is reaped, and death is set
	garbled error         // why its output could not be read
	death   Death

	// Guarded by pool.mu.
	copies map[int]*Copy
	next   int   // the number of the next copy
	crowd  int   // the most copies that it has held at once
	weight int64 // its memory at the last reading, in bytes
}

func (p *Pool) spawn(company int, sources bool) (*process, error) {
	cmd, err := p.engine.command(p.workerMemory())
	if err != nil {
		return nil, err
	}
	w := &process{
		pool: p, company: company, sources: sources, cmd: cmd, copies: map[int]*Copy{},
		stdin: outgoing{added: make(chan struct{}, 1)}, killed: make(chan struct{}), ended: make(chan struct{}),
	}
	cmd.Stderr = &w.stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	w.kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // it may have exited already
		close(w.killed)
	})
	p.engine.boot(w, p.workerMemory())
	go w.run(stdin, stdout)
	return w, nil
}

// admit adds a copy of s. The caller holds pool.mu.
func (w *process) admit(s *Script) *Copy {
	c := newCopy(s, w, w.next)
	w.copies[c.number] = c
	w.next++
	w.crowd = max(w.crowd, len(w.copies))
	return c
}

// spreads reports whether it has a copy of s, and few other scripts. The caller holds pool.mu.
func (w *process) spreads(s *Script) bool {
	scripts := map[*Script]bool{}
	for _, c := range w.copies {
		scripts[c.script] = true
	}
	return scripts[s] && len(scripts) <= fewScripts
}

// remove unloads a copy. If that was the last, it returns when nothing is left of the worker.
func (w *process) remove(c *Copy) {
	w.pool.mu.Lock()
	delete(w.copies, c.number)
	empty := len(w.copies) == 0
	if empty {
		w.pool.retire(w)
	}
	w.pool.mu.Unlock()
	if !empty {
		w.stdin.send(c.number, &frame.Unload{})
		return
	}
	w.kill()
	<-w.ended
}

// run carries messages both ways until the worker ends, and then reaps it.
func (w *process) run(stdin io.Writer, stdout io.Reader) {
	var writing sync.WaitGroup
	writing.Go(func() { w.stdin.writeTo(stdin, w.killed) })
	if err := w.read(frame.NewReader(stdout)); !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		w.garbled = err
	}
	w.pool.mu.Lock()
	w.pool.retire(w)
	w.pool.mu.Unlock()
	w.kill()
	_ = w.cmd.Wait() // explainExit reads the status
	writing.Wait()
	w.death = w.explainExit()
	close(w.ended)
}

func (w *process) read(stdout *frame.Reader) error {
	for {
		number, m, err := stdout.Read()
		if err != nil {
			return err
		}
		w.heard.Add(1)
		w.pool.mu.Lock()
		c := w.copies[number]
		w.pool.mu.Unlock()
		if c == nil || !c.note(m) {
			continue
		}
		select {
		case c.messages <- m: // only a worker that is not shared can run far enough ahead to wait here
		case <-c.closed:
		case <-w.killed:
			return io.EOF
		}
	}
}

// outgoing is what waits to be written to a worker: one request for each copy at most, and
// a few bytes for each of its answers. So a sender never waits, not even for a frozen worker.
type outgoing struct {
	mu      sync.Mutex
	encoder frame.Encoder
	waiting []byte
	added   chan struct{} // has room for one signal
}

func (o *outgoing) send(script int, m frame.Message) {
	o.add(func(buf []byte) []byte { return o.encoder.Append(buf, script, m) })
}

func (o *outgoing) add(appendTo func([]byte) []byte) {
	o.mu.Lock()
	o.waiting = appendTo(o.waiting)
	o.mu.Unlock()
	select {
	case o.added <- struct{}{}:
	default:
	}
}

func (o *outgoing) writeTo(pipe io.Writer, stop <-chan struct{}) {
	var buf []byte
	for {
		select {
		case <-o.added:
		case <-stop:
			return
		}
		o.mu.Lock()
		buf, o.waiting = o.waiting, frame.Reuse(buf)
		o.mu.Unlock()
		if _, err := pipe.Write(buf); err != nil {
			return // it is gone, which its reader finds too
		}
	}
}
