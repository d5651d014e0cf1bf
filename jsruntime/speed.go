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

// Speed scores one core of this machine at running scripts: about 1 on a
// current server, and half that on a core that takes twice as long. It works
// for about 10 ms on the former.
func Speed() float64 {
	program, vm := goja.MustCompile("speed", speedTest, true), goja.New()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The best round is the one that other programs disturbed least.
	best := time.Duration(math.MaxInt64)
	for range 5 {
		began := threadTime()
		if _, err := vm.RunProgram(program); err != nil {
			panic(err) // speedTest is a constant
		}
		best = min(best, threadTime()-began)
	}
	const floor = referenceTime / 10 // a coarse clock can read zero
	return float64(referenceTime) / float64(max(best, floor))
}
