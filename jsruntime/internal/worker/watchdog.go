package worker

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/sandbox"
)

const (
	// The watchdog measures time by counting ticks. A process that is stopped
	// and thawed misses them, so the pause is not held against the script.
	tick = 50 * time.Millisecond
	// grace is how many ticks an interrupted script has to stop and show where it
	// was. One inside a regular expression or another native loop never does.
	grace = 4

	resting = frame.NoCall - 1 // in place of a call's index
)

// A watchdog times the script's calls. It also owns the worker's output, so
// that no answer can follow a verdict.
type watchdog struct {
	call  atomic.Int64  // what the script is running
	steps atomic.Uint64 // grows whenever the script makes progress

	// mu is held during a write. So while the daemon is not reading, ticks are
	// not counted either.
	mu      sync.Mutex
	out     *frame.Writer
	box     *sandbox.Sandbox
	timeout time.Duration
	chore   func() error // run on every tick
	verdict *frame.Fault // once set, the only thing left to send
}

func newWatchdog(out io.Writer) *watchdog {
	w := &watchdog{out: frame.NewWriter(out), chore: func() error { return nil }}
	w.rest()
	return w
}

// guard sets the sandbox to interrupt, and the time that a step may take.
func (w *watchdog) guard(box *sandbox.Sandbox, timeout time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.box, w.timeout = box, timeout
}

func (w *watchdog) everyTick(chore func() error) {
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
	return w.out.Write(m)
}

// report sends the worker's last message. If the script was interrupted, f
// adds only its position to the verdict.
func (w *watchdog) report(f frame.Fault) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.verdict != nil {
		f.Call, f.Cause = w.verdict.Call, w.verdict.Cause
	}
	w.verdict = &f
	return w.out.Write(&f)
}

// An observation is what the watchdog knows of the script's latest step.
type observation struct {
	number uint64
	took   time.Duration // since the first tick that saw it
	held   uint64        // bytes of memory at that tick
}

// patrol runs until it has reported a fault, or cannot write.
func (w *watchdog) patrol() error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var step observation
	for ticks := time.Duration(1); ; ticks++ {
		<-ticker.C
		if err := w.doChores(ticks%(frame.BeatInterval/tick) == 0); err != nil {
			return err
		}
		held, overMemory := memoryUse()
		if steps := w.steps.Load(); steps != step.number {
			step = observation{number: steps, held: held}
		} else {
			step.took += tick
		}
		if w.condemn(step, overMemory) {
			for range grace {
				time.Sleep(tick)
			}
			return w.report(frame.Fault{})
		}
	}
}

func (w *watchdog) doChores(beat bool) error {
	w.mu.Lock()
	chore := w.chore
	w.mu.Unlock()
	if err := chore(); err != nil || !beat {
		return err
	}
	return w.send(&frame.Beat{})
}

// condemn reaches a verdict and interrupts the script, if the step that it is
// still at has broken a limit.
func (w *watchdog) condemn(step observation, overMemory bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	call := int(w.call.Load())
	if call == resting || w.verdict != nil {
		return false
	}
	current := w.steps.Load() == step.number
	switch {
	case overMemory && current && step.held < maxMemory/4:
		w.verdict = &frame.Fault{Call: call, Cause: frame.OutOfMemory}
	case overMemory: // earlier calls may have filled it
		w.verdict = &frame.Fault{Call: frame.NoCall, Cause: frame.OutOfMemory}
	case current && step.took-tick >= w.timeout: // one tick may be that which follows a thaw
		w.verdict = &frame.Fault{Call: call, Cause: frame.TimedOut(w.timeout)}
	default:
		return false
	}
	w.box.Interrupt()
	return true
}
