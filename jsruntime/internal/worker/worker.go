// Package worker is the process in which scripts run.
//
// A worker answers the messages of package frame. Each script has a sandbox and a
// goroutine of its own, so none sees or waits for another. The worker polices them:
// when a call outlasts its timeout, overflows the stack or takes too much memory, it
// stops that script, and names the call in a Fault. It ends if the script will not
// stop, and as soon as its input closes.
package worker

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

type worker struct {
	out     output
	heap    *heap
	threads int // the most that may run scripts

	mu      sync.Mutex
	scripts map[int]*script // those whose goroutines are running
}

// Serve turns this process into a worker. The process must exit when it
// returns, since scripts may still be running.
func Serve(in io.Reader, out io.Writer) error {
	ignoreSignals()
	requests := frame.NewReader(pollable(in))
	_, m, err := requests.Read()
	if err != nil {
		return unlessClosed(err)
	}
	limit, ok := m.(*frame.Limit)
	if !ok {
		return errors.New("the first message to a worker must limit its memory")
	}
	w := &worker{out: output{to: out}, threads: runtime.GOMAXPROCS(1), scripts: map[int]*script{}}
	if w.heap, err = newHeap(limit.Bytes); err != nil {
		return fmt.Errorf("capping the worker's memory: %w", err)
	}
	ended := make(chan error, 2)
	go func() { ended <- unlessClosed(w.receive(requests)) }()
	go func() { ended <- w.patrol() }()
	return <-ended
}

// unlessClosed drops the error that says that the daemon has finished with this worker, or died.
func unlessClosed(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

func (w *worker) receive(requests *frame.Reader) error {
	for {
		number, m, err := requests.Read()
		if err != nil {
			return err
		}
		if load, ok := m.(*frame.Load); ok {
			w.start(number, load)
			continue
		}
		w.mu.Lock()
		s := w.scripts[number]
		w.mu.Unlock()
		if s != nil { // else it has ended, which the daemon had yet to hear
			s.take(m)
		}
	}
}

func (w *worker) start(number int, load *frame.Load) {
	s := newScript(w, number, load)
	w.change(func() { w.scripts[number] = s })
	go func() {
		_ = s.serve() // only a write can fail, and then the input closes too
		w.change(func() { delete(w.scripts, number) })
	}()
}

// change changes the scripts, and gives each a thread while there are cores. A script
// is one thread, so for one alone a second would only add the cost of waking it.
func (w *worker) change(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
	runtime.GOMAXPROCS(max(min(len(w.scripts), w.threads), 1))
}

// alone reports whether the worker has one script.
func (w *worker) alone() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.scripts) == 1
}

// watchdogs returns those of all the scripts.
func (w *worker) watchdogs(reused []*watchdog) []*watchdog {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(reused)
	dogs := reused[:0]
	for _, s := range w.scripts {
		dogs = append(dogs, s.dog)
	}
	return dogs
}

// An output is the pipe to the daemon, which all scripts share.
type output struct {
	mu      sync.Mutex
	to      io.Writer
	encoder frame.Encoder
	buf     []byte
}

func (o *output) write(script int, m frame.Message) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	buf := o.encoder.Append(o.buf, script, m)
	o.buf = frame.Reuse(buf)
	_, err := o.to.Write(buf)
	return err
}
