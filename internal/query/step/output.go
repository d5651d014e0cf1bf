// The outputs of a job, which share one block of memory.

package step

import (
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

const (
	slack     = 256     // bytes by which an object may well be larger than the one before
	maxBlock  = 1 << 20 // bytes
	maxGuess  = 1 << 16 // outputs
	outputFee = 64      // what an output counts for beside its data, so that tiny ones are bounded too
)

type output struct {
	outputs []work.Output
	block   []byte
	latest  int // the size of the last object
	size    int // of the outputs and the states

	call     int
	oversize bool // an output of this call is no record
	before   struct{ outputs, size int }

	// The last job shows what the next will need.
	last    struct{ calls, outputs, written int }
	written int
	guess   int // bytes
}

func (o *output) start(calls int) {
	scale := func(n int) int { return int(int64(n) * int64(calls) / int64(max(o.last.calls, 1)) * 17 / 16) }
	o.outputs = make([]work.Output, 0, min(scale(o.last.outputs), maxGuess))
	o.guess = min(scale(o.last.written), maxBlock)
	o.size, o.written, o.latest = 0, 0, 0
}

func (o *output) finish(calls int) []work.Output {
	if calls > 0 {
		o.last.calls, o.last.outputs, o.last.written = calls, len(o.outputs), o.written
	}
	outputs := o.outputs
	o.outputs, o.block = nil, nil
	return outputs
}

func (o *output) begin(call int) {
	o.call, o.oversize, o.before.outputs, o.before.size = call, false, len(o.outputs), o.size
}

// undo forgets the outputs of the call.
func (o *output) undo() { o.outputs, o.size = o.outputs[:o.before.outputs], o.before.size }

func (o *output) full() bool { return o.size > work.MaxResult }

// crowded reports whether what can wait should. It keeps its timer, and so comes in another result.
func (o *output) crowded() bool { return o.size >= work.MaxResult/4*3 }

// open returns where to append the members of an object, each after a comma.
func (o *output) open() []byte {
	if room := o.latest + slack; cap(o.block) < room { // so that few objects outgrow their block
		o.block = make([]byte, 0, room+min(max(o.guess-o.written, o.written/4), maxBlock))
	}
	return o.block
}

// close emits the object that was begun by open.
func (o *output) close(object []byte, time int64) {
	if len(object) == 0 {
		object = append(object, ',')
	}
	object = append(object, '}')
	object[0] = '{'
	n := len(object)
	o.block, o.written, o.latest = object[n:], o.written+n, n
	o.add(object[:n:n], "", time)
}

func (o *output) add(data []byte, port string, time int64) {
	o.outputs = append(o.outputs, work.Output{})
	out := &o.outputs[len(o.outputs)-1] // filled in place, which is faster than a copy
	out.Call, out.Port, out.Data, out.Time = o.call, port, data, time
	o.size += len(data) + outputFee
	o.oversize = o.oversize || len(data) > record.MaxSize && port == ""
}
