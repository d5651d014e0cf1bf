package worker

import (
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
)

// Amounts of memory, in bytes.
const (
	maxStack = 128 << 20 // of Go stack, for recursion in native code
	// headroom is the garbage that may pile up between collections, for every two threads. A script
	// makes garbage that dies young, so collecting it costs in proportion to how often that is.
	headroom = 24 << 20
	minHeap  = 4 << 20 // the live heap that Go's collector reckons with at least
	minSlack = 2 << 20 // is not worth a collection
)

// minPercent is the least headroom, as a percentage of what is live.
const minPercent = 60

// ignoreSignals keeps a worker through Ctrl-C. That reaches the whole process
// group, and the daemon needs its workers while it hands its work over.
func ignoreSignals() { signal.Ignore(syscall.SIGINT, syscall.SIGTERM) }

// A heap watches the worker's memory, and paces its collector. It belongs to the patrol.
type heap struct {
	limit   int64 // bytes
	busy    int   // threads, at the last tick
	samples []metrics.Sample
	percent int    // as last given to debug.SetGCPercent
	cycles  uint64 // at the last tidy
}

// memoryUse is a reading of the worker's memory, in bytes.
type memoryUse struct {
	held   int64 // from the system
	live   int64 // at the last collection
	slack  int64 // held beyond that, by garbage and free pages
	cycles uint64
}

func newHeap(limit int64) (*heap, error) {
	h := &heap{limit: limit, samples: []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/gc/heap/live:bytes"},
		{Name: "/gc/cycles/total:gc-cycles"},
	}}
	debug.SetMemoryLimit(limit * 3 / 4)
	debug.SetMaxStack(maxStack)
	h.measure()
	return h, capMemory(uint64(limit))
}

// measure reads the worker's memory, and sets the collector's pace to suit.
func (h *heap) measure() memoryUse {
	metrics.Read(h.samples)
	at := func(i int) int64 { return int64(h.samples[i].Value.Uint64()) }
	use := memoryUse{held: at(0) - at(1), live: at(4), slack: at(2) + at(3) - at(4), cycles: uint64(at(5))}
	room := min(headroom*int64(max(h.busy/2, 1)), h.limit/4)
	if percent := int(max(100*room/max(use.live, minHeap), minPercent)); percent != h.percent {
		h.percent = percent
		debug.SetGCPercent(percent)
	}
	return use
}

// exceeded reports whether the worker holds too much. This is the cap that works on every
// system, but only between ticks. Scripts that share a worker are parted well short of
// it, before the kernel's cap could end them all.
func (h *heap) exceeded(use memoryUse, shared bool) bool {
	maxLive := h.limit * 2 / 3 // with more, the collector would run without pause
	if shared {
		maxLive = min(maxLive, max(h.limit/4, 2*headroom))
	}
	return use.held > h.limit || use.live > maxLive
}

// tidy gives slack back to the system, if the collector has had nothing to do since the last
// call. So records that trickle do not take the headroom that a flood needs.
func (h *heap) tidy(use memoryUse) {
	if use.cycles == h.cycles && use.slack > max(use.live/2, minSlack) {
		go debug.FreeOSMemory()
	}
	h.cycles = use.cycles
}
