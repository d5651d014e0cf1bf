package worker

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/sandbox"
)

const (
	// grace is how long an interrupted script has to stop and show where it was.
	// One inside a regular expression or another native loop never does.
	grace = 200 * time.Millisecond
	// lastGrace is how long it has before it costs its neighbours their worker.
	lastGrace = 3 * time.Second

	resting = frame.NoCall - 1 // in place of a call's index
)

// A watchdog times one script's calls. It also owns that script's output, so
// that no answer can follow a verdict.
type watchdog struct {
	call   atomic.Int64  // what the script is running
	steps  atomic.Uint64 // grows whenever the script makes progress
	halted chan struct{} // closed with the verdict

	// Only the patrol uses these.
	step    observation
	overdue time.Duration // since the verdict

	// mu is held during a write. So while the daemon is not reading, ticks are
	// not counted either.
	mu       sync.Mutex
	write    func(frame.Message) error
	box      *sandbox.Sandbox
	timeout  time.Duration
	chore    func() (heldUp bool) // run on every tick, which does not count if the daemon holds the script up
	verdict  *frame.Fault         // once set, the only thing left to send
	finished bool                 // nothing is left to send
}

// An observation is what the watchdog knows of the script's latest step.
type observation struct {
	number uint64
	took   time.Duration // since the first tick that saw it
	held   int64         // bytes of the worker's memory at that tick
}

func newWatchdog(write func(frame.Message) error) *watchdog {
	w := &watchdog{write: write, halted: make(chan struct{}), chore: func() bool { return false }}
	w.rest()
	return w
}

// guard sets the sandbox to interrupt, and the time that a step may take.
func (w *watchdog) guard(box *sandbox.Sandbox, timeout time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.verdict != nil && w.box == nil { // it was dismissed while it was being compiled
		box.Interrupt()
	}
	w.box, w.timeout = box, timeout
}

func (w *watchdog) everyTick(chore func() (heldUp bool)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.chore = chore
}

// begin restarts the clock, for a call.
func (w *watchdog) begin(call int) {
	w.steps.Add(1)
	w.call.Store(int64(call))
}

// rest stops the clock.
func (w *watchdog) rest() { w.begin(resting) }

// send writes m, unless there is a verdict.
func (w *watchdog) send(m frame.Message) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.verdict != nil {
		return nil
	}
	return w.write(m)
}

// report sends the script's last message. If the script was interrupted, f
// adds only its position to the verdict.
func (w *watchdog) report(f frame.Fault) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finished {
		return nil
	}
	w.halt(f)
	f.Call, f.Cause, w.finished = w.verdict.Call, w.verdict.Cause, true
	return w.write(&f)
}

// dismiss stops a script that the daemon has no more use for.
func (w *watchdog) dismiss() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.halt(frame.Fault{})
	w.finished = true
}

// halt interrupts the script, unless there is a verdict already. The caller holds mu.
func (w *watchdog) halt(verdict frame.Fault) {
	if w.verdict != nil {
		return
	}
	w.verdict = &verdict
	close(w.halted)
	if w.box != nil {
		w.box.Interrupt()
	}
}

// A condition is what a tick finds a script in.
type condition int

const (
	idle condition = iota
	running
	stopping
	stuck // it has not stopped, and only the worker's end will stop it
)

// observe counts a tick, at which the worker holds so many bytes, and enforces the timeout.
func (w *watchdog) observe(held int64) condition {
	w.mu.Lock()
	chore, halted, loading := w.chore, w.verdict != nil, w.box == nil
	w.mu.Unlock()
	switch {
	case loading:
		return idle
	case halted:
		if w.overdue += tick; w.overdue >= lastGrace {
			return stuck
		} else if w.overdue >= grace {
			_ = w.report(frame.Fault{}) // if the daemon is gone, Serve is returning
		}
		return stopping
	}
	heldUp := chore()
	if steps := w.steps.Load(); steps != w.step.number {
		w.step = observation{number: steps, held: held}
	} else if !heldUp {
		w.step.took += tick
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	call := int(w.call.Load())
	switch {
	case call == resting:
		return idle
	case w.steps.Load() == w.step.number && w.step.took-tick >= w.timeout: // one tick may be that which follows a thaw
		w.halt(frame.Fault{Call: call, Cause: frame.TimedOut(w.timeout)})
		return stopping
	}
	return running
}

// evict stops the script for want of memory, of which the worker may use so many bytes.
func (w *watchdog) evict(limit int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	call := int(w.call.Load())
	if w.steps.Load() != w.step.number || call == resting || w.step.held >= limit/4 { // earlier calls may have filled it
		call = frame.NoCall
	}
	w.halt(frame.Fault{Call: call, Cause: frame.OutOfMemory(limit)})
}
