package sim

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	seeds = flag.Uint64("seeds", defaultSeeds, "how many seeds to simulate")
	from  = flag.Uint64("seed", 1, "the first seed")
	trace = flag.Bool("trace-messages", false, "print every fault and message")
)

// runMany simulates seeds on all cores, and adds up what happened.
func runMany(t *testing.T, seeds uint64, o Options) Stats {
	o = traced(o)
	var (
		mu    sync.Mutex
		total = Stats{}
		next  atomic.Uint64
		wg    sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for n := next.Add(1); n <= seeds; n = next.Add(1) {
				stats, err := run(*from+n-1, o)
				if err != nil {
					t.Error(err)
				}
				mu.Lock()
				for kind, n := range stats {
					total[kind] += n
				}
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	t.Log(total)
	return total
}

func mustHaveSeen(t *testing.T, total Stats, kinds ...string) {
	for _, kind := range kinds {
		if total[kind] == 0 && *seeds >= 200 {
			t.Errorf("no run had any %s, so nothing is known about it", kind)
		}
	}
}

func TestFaultsChangeNoResult(t *testing.T) {
	mustHaveSeen(t, runMany(t, *seeds, Options{}),
		"crash", "crash of all", "power cut during a sync", "freeze", "partition", "terminate", "recover", "steer", "update", "fix",
		"panic of peer", "panic of keeper", "panic of supervisor", "panic of instance", "stop", "start", "drained", "retry",
		"*wire.Relayed", "*wire.Fenced", "*wire.Probe", "*wire.SnapshotPage", "*wire.Deferred", "*wire.CommitProbe", "undo", "patch", "PART_NAMED", "PART_TIMERS",
	)
}

func TestFaultsChangeNoResultThatWasInParcels(t *testing.T) {
	mustHaveSeen(t, runMany(t, max(*seeds/5, 1), Options{Wide: true}), "commit with a parcel", "*wire.Retrieved", "*wire.Wanted", "recover")
}

// Rules 4, 5 and 7: watermarks reach every partition, a file is late in the same
// way when it is read again, and a stream waits for its table.
func TestFaultsChangeNoWindowOrJoin(t *testing.T) {
	o, seen := traced(Options{Windows: true}), Stats{}
	for n := range max(*seeds/16, 2) {
		stats, err := run(*from+n, o)
		if err != nil {
			t.Error(err)
		}
		maps.Copy(seen, stats)
	}
	for _, query := range []string{"windows", "totals", "pairs"} {
		if seen["a watermark at "+query] == 0 {
			t.Errorf("%s only ever heard of the end", query)
		}
	}
	if seen["a combined row"] == 0 {
		t.Error("no rows were combined")
	}
}

func traced(o Options) Options {
	if *trace {
		o.Trace = os.Stdout
	}
	return o
}

// run turns a panic into an error that names the seed.
func run(seed uint64, o Options) (_ Stats, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("seed %d: %v\n%s", seed, p, debug.Stack())
		}
	}()
	return Run(seed, o)
}

func TestASeedRepeatsExactly(t *testing.T) {
	for seed := range uint64(3) {
		var first, second bytes.Buffer
		for _, trace := range []*bytes.Buffer{&first, &second} {
			if _, err := Run(seed, Options{Trace: trace}); err != nil {
				t.Fatal(err)
			}
		}
		if first.Len() == 0 || !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Errorf("seed %d gave two different traces", seed)
		}
	}
}
