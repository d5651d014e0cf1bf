package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The bytes of garbage between two collections, at least, while records stream. A
// daemon's cycles cost more, since it also holds its links and ledgers.
const (
	daemonHeadroom = 32 << 20
	runHeadroom    = 12 << 20
)

// paceCollector gives the garbage collector headroom for as long as it runs often.
// Records die young and little else is live, so it would run for every few batches.
// A fixed setting would let a trickle's garbage pile up just as high.
func paceCollector(headroom uint64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const usual, often = 100, 500 * time.Millisecond
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	lull := time.AfterFunc(often, func() { debug.SetGCPercent(usual) })
	var collected func(last time.Time)
	await := func() { runtime.AddCleanup(new([32]byte), collected, time.Now()) }
	collected = func(last time.Time) {
		if time.Since(last) < often {
			metrics.Read(live)
			debug.SetGCPercent(int(max(usual, 100*headroom/max(live[0].Value.Uint64(), 4<<20))))
			lull.Reset(often)
		}
		await()
	}
	await()
}
