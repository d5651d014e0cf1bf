package worker

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/sandbox"
)

// maxChunk is the size at which a source's records leave in mid-turn, in bytes.
const maxChunk = 32 << 10

// An outbox holds a source's records until they are sealed with the state that
// follows them, and sent. A flush waits while the daemon has not taken the
// earlier ones: that is the source's backpressure.
type outbox struct {
	dog    *watchdog
	logs   *sandbox.Logbook
	window *window

	mu      sync.Mutex
	records []record.Record
	size    int // of records, in bytes
	sealed  int // how many of records state accounts for
	state   []byte
	ended   bool
}

// add reports whether the outbox should now be sealed and flushed.
func (o *outbox) add(r record.Record) (full bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.records = append(o.records, r)
	o.size += r.Size()
	return o.size >= maxChunk
}

func (o *outbox) seal(state []byte, ended bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sealed, o.state, o.ended = len(o.records), state, ended
}

// flush sends the sealed records and the logs, and waits for room if it must.
func (o *outbox) flush() {
	for o.offer() {
		select {
		case <-o.window.widened:
		case <-o.dog.halted:
			return
		}
	}
}

// offer sends the sealed records and the logs, or reports that they are held up.
func (o *outbox) offer() (heldUp bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.sealed == 0 && o.logs.Count() == 0 && !o.ended {
		return false
	}
	if o.window.used.Load() >= frame.Window {
		return true
	}
	o.window.used.Add(1)
	chunk := frame.Chunk{Records: o.records[:o.sealed], Logs: o.logs.Take(), State: o.state, Ended: o.ended}
	_ = o.dog.send(&chunk) // if the daemon is gone, Serve is returning
	o.size -= record.Size(chunk.Records)
	o.records, o.sealed = slices.Delete(o.records, 0, o.sealed), 0
	return false
}

// A window counts the chunks that the daemon has yet to take.
type window struct {
	used    atomic.Int32
	widened chan struct{} // has room for one signal
}

func (w *window) widen(chunks int) {
	w.used.Add(-int32(chunks))
	select {
	case w.widened <- struct{}{}:
	default:
	}
}
