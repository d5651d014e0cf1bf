package worker

import (
	"errors"
	"runtime/debug"
	"time"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

// The patrol measures time by counting ticks. A process that is stopped
// and thawed misses them, so the pause is not held against its scripts.
const tick = 50 * time.Millisecond

var errFull = errors.New("out of memory")

// patrol enforces the limits on time and memory. It returns when the worker must end.
func (w *worker) patrol() error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var dogs []*watchdog
	evicted := false // and its memory is yet to be collected
	for ticks := time.Duration(1); ; ticks++ {
		<-ticker.C
		use := w.heap.measure()
		if ticks%(frame.BeatInterval/tick) == 0 {
			if err := w.out.write(0, &frame.Beat{}); err != nil {
				return err
			}
			w.heap.tidy(use)
		}

		var longest *watchdog // of the running scripts, the one whose step began first
		anyStopping, busy := false, 0
		dogs = w.watchdogs(dogs)
		for _, dog := range dogs {
			switch dog.observe(use.held) {
			case stuck:
				return nil
			case stopping:
				anyStopping = true
			case running:
				busy++
				if longest == nil || dog.step.took > longest.step.took {
					longest = dog
				}
			case idle:
			}
		}

		w.heap.busy = min(busy, w.threads)

		switch shared := len(dogs) > 1; {
		case evicted && !anyStopping:
			debug.FreeOSMemory()
			if evicted = false; w.heap.exceeded(w.heap.measure(), shared) {
				return errFull // it was another's
			}
		case !evicted && longest != nil && w.heap.exceeded(use, shared):
			longest.evict(w.heap.limit)
			evicted = true
		}
	}
}
