package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The bytes of garbage between two collections, at least, while records stream. A
// daemon may be on a small device, and stays there.
const (
	daemonHeadroom = 32 << 20
	runHeadroom    = 64 << 20
)

// paceCollector gives the garbage collector headroom for as long as it runs often.
// Records die young and little else is live, so it would run for every few batches.
// A fixed setting would let an idle daemon's garbage pile up just as high.
func paceCollector(headroom uint64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var collected func(last time.Time)
	await := func() { runtime.AddCleanup(new([32]byte), collected, time.Now()) }
	collected = func(last time.Time) {
		percent := uint64(100)
		if time.Since(last) < time.Second {
			metrics.Read(live)
			percent = max(percent, 100*headroom/max(live[0].Value.Uint64(), 4<<20))
		}
		debug.SetGCPercent(int(percent))
		await()
	}
	await()
}
