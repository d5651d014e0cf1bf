package worker

import (
	"slices"
	"sync"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/sandbox"
)

// maxChunk is the size at which a source's records leave in mid-turn, in bytes.
const maxChunk = 32 << 10

// An outbox holds a source's records until they are sealed with the state that
// follows them, and sent. Sending blocks while the pipe is full, and so then
// does add: that is the source's backpressure.
type outbox struct {
	dog  *watchdog
	logs *sandbox.Logbook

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

// flush sends the sealed records and the logs, if there are any.
func (o *outbox) flush() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	chunk := frame.Chunk{Records: o.records[:o.sealed], Logs: o.logs.Take(), State: o.state, Ended: o.ended}
	if o.sealed == 0 && len(chunk.Logs) == 0 && !o.ended {
		return nil
	}
	err := o.dog.send(&chunk)
	o.size -= record.Size(chunk.Records)
	o.records, o.sealed = slices.Delete(o.records, 0, o.sealed), 0
	return err
}
