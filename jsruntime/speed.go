package jsruntime

import (
	"math"
	"runtime"
	"time"

	"github.com/dop251/goja"
)

// speedTest mixes what operators do: objects, strings, arithmetic and calls.
const speedTest = `(function () {
	const totals = {};
	for (let i = 0; i < 1000; i++) {
		const r = { key: "k" + (i % 37), value: (i * 2654435761) % 1000 };
		totals[r.key] = Math.max(totals[r.key] || 0, r.value / 7);
	}
})()`

// referenceTime is what speedTest takes on a core of a current server.
const referenceTime = 1800 * time.Microsecond

// The test is repeated for testFor. Its first rounds are slow, and a core may be shared for a while: the
// best of five rounds varied by a factor of two on one machine, and partitions are dealt by the score.
const (
	testFor   = 80 * time.Millisecond
	minRounds = 5
)

// Speed scores one core of this machine at running scripts: about 1 on a
// current server, and half that on a core that takes twice as long.
func Speed() float64 {
	program, vm := goja.MustCompile("speed", speedTest, true), goja.New()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The best round is the one that other programs disturbed least.
	best := time.Duration(math.MaxInt64)
	for round, end := 0, time.Now().Add(testFor); round < minRounds || time.Now().Before(end); round++ {
		began := threadTime()
		if _, err := vm.RunProgram(program); err != nil {
			panic(err) // speedTest is a constant
		}
		best = min(best, threadTime()-began)
	}
	const floor = referenceTime / 10 // a coarse clock can read zero
	return float64(referenceTime) / float64(max(best, floor))
}
