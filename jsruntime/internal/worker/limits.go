package worker

import (
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
)

const (
	maxMemory = 1 << 30           // bytes; frame.OutOfMemory states it
	maxLive   = maxMemory * 2 / 3 // bytes in use; with more, the collector would run without pause
	maxStack  = 128 << 20         // bytes of Go stack, for recursion in native code
	gcPercent = 800               // between jobs, a sweeper collects at half of that
)

// confine sets the process up for one script.
func confine() error {
	// Ctrl-C reaches the whole process group, and the daemon needs its workers
	// while it hands its work over.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM)

	// A script is one thread, and makes garbage that dies young. A second
	// processor would only add the cost of waking it.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(maxMemory * 3 / 4)
	debug.SetMaxStack(maxStack)
	return capMemory()
}

// memoryUse returns the bytes that the process holds, and whether that is too
// much. This is the cap that works on every system, but only between ticks.
func memoryUse() (held uint64, over bool) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/gc/heap/live:bytes"},
	}
	metrics.Read(samples)
	held = samples[0].Value.Uint64() - samples[1].Value.Uint64()
	return held, held > maxMemory || samples[2].Value.Uint64() > maxLive
}
