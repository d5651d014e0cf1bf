package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	cmap "github.com/orcaman/concurrent-map"
)

const (
	shrinkEvery = 5 * time.Second
	quietBytes  = 2 << 20 // allocated in that time, at most; heartbeats alone take a tenth of it
)

// protoactor makes its registry of 1,024 maps, of which we keep one. With 32 shards
// in each, making them would take half as much as an idle daemon's heap.
func init() { cmap.SHARD_COUNT = 1 }

// shrinkWhenQuiet gives memory back once work has stopped, until ctx ends. The
// runtime would keep the last burst's garbage for two minutes, and its pages for longer.
func shrinkWhenQuiet(ctx context.Context) {
	heap := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var s shrinker
	for tick := time.Tick(shrinkEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if metrics.Read(heap); s.due(heap[0].Value.Uint64(), heap[1].Value.Uint64()) {
			shrink()
		}
	}
}

// shrink collects twice, since what is in a sync.Pool outlives one collection. libp2p's
// pool holds the buffers of all the mail that has waited to be read in a burst.
func shrink() {
	runtime.GC()
	debug.FreeOSMemory()
	unmapProgram()
}

// A shrinker holds the bytes that had been allocated when it last looked, and last shrank.
type shrinker struct{ looked, shrank uint64 }

// due waits for half the garbage that would start a collection anyway. So a large
// state is not scanned after every small burst.
func (s *shrinker) due(allocated, live uint64) bool {
	quiet := allocated-s.looked <= quietBytes
	if s.looked = allocated; !quiet || allocated-s.shrank < live/2 {
		return false
	}
	s.shrank = allocated
	return true
}
