package jsruntime

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

// beside configures code for the pool of another script.
func beside(t *testing.T, other setup, code string) setup {
	t.Helper()
	config := configure(t, code)
	config.pool = other.pool
	return config
}

// counter answers each record with how many its copy has seen.
const counter = "let n = 0; export default () => ++n"

func answer(t *testing.T, script *Script) []string {
	t.Helper()
	result := run(t, script, stateless("0"))
	return append(outputLines(result.Outputs), logLines(result.Logs)...)
}

func TestScriptsShareAWorkerAndNothingElse(t *testing.T) {
	t.Parallel()
	config := configure(t, `let n = 0;
		export default (r, ctx) => {
			const seen = [++n, globalThis.mark, [].mark, TextEncoder.prototype.mark, Intl.mark, new Date(0).getHours()];
			globalThis.mark = Array.prototype.mark = TextEncoder.prototype.mark = Intl.mark = ctx.params;
			return seen;
		}`)
	var scripts []*Script
	for i := range 10 {
		config.Params, config.TZ = []byte(strconv.Itoa(i)), fmt.Sprint("Etc/GMT-", i)
		scripts = append(scripts, start(t, config))
	}
	for i, script := range scripts {
		expect(t, "first call", answer(t, script), fmt.Sprintf("[1,null,null,null,null,%d]", i))
	}
	for i, script := range scripts {
		expect(t, "second call", answer(t, script), fmt.Sprintf("[2,%d,%[1]d,%[1]d,%[1]d,%[1]d]", i))
		if n := config.pool.Workers(); n != 1 {
			t.Errorf("there are %d workers", n)
		}
		script.Close()
	}
	if n := config.pool.Workers(); n != 0 {
		t.Errorf("%d workers are left", n)
	}
}

func TestCopiesTakeAWorkerEachWhileMemoryAllows(t *testing.T) {
	t.Parallel()
	for memory, want := range map[int64]int{0: 3, 64 << 20: 2} {
		config := configure(t, counter)
		config.Workers, config.Fixed, config.pool = 3, true, NewPool(Goja(ownWorker()...), memory)
		if a, b := start(t, config), start(t, config); a.Workers() != 3 || b.Workers() != 3 || config.pool.Workers() != want {
			t.Errorf("with %d bytes, %d and %d copies are in %d workers", memory, a.Workers(), b.Workers(), config.pool.Workers())
		}
	}
}

func TestAScriptWaitsForNoNeighbour(t *testing.T) {
	t.Parallel()
	config := configure(t, counter)
	config.Fixed = true
	neighbour := start(t, config)
	var jobs sync.WaitGroup
	defer jobs.Wait()
	for i, code := range []string{"export default () => { for (;;); }", "export default () => new Promise((done) => setTimeout(done, 1e6))"} {
		config := beside(t, config, code)
		config.Timeout = time.Hour
		endless := start(t, config)
		jobs.Go(func() { _, _ = endless.Run(t.Context(), stateless("0")) })
		waitFor(t, "the job to start", func() bool { return len(endless.turns) == 1 })
		expect(t, "beside it", answer(t, neighbour), strconv.Itoa(2*i+1))
		endless.Close()
		expect(t, "after it", answer(t, neighbour), strconv.Itoa(2*i+2))
	}
}

// The neighbour is in the midst of a job throughout, so it meets whatever befalls the worker.
func TestARunawayCostsItsNeighboursNoRecord(t *testing.T) {
	t.Parallel()
	for name, c := range runaways {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := c.configure(t)
			config.pool = NewPool(Goja(ownWorker()...), 512<<20)
			runaway := start(t, config)
			neighbour := start(t, beside(t, config, "export default (r) => new Promise((done) => setTimeout(done, 10, r))"))
			source := open(t, beside(t, config, "let n = 0; export const start = (ctx) => setInterval(() => ctx.emit(n++), 10)"), nil)

			done := make(chan struct{})
			go func() {
				defer close(done)
				c.expectCost(t, runaway)
			}()
			records := slices.Repeat([]string{"1"}, 10)
			for next, over := 0, false; !over; {
				select {
				case <-done:
					over = true
				default:
				}
				result := run(t, neighbour, stateless(records...))
				expect(t, "the neighbour", append(outputLines(result.Outputs), logLines(result.Logs)...), records...)
				next, _ = count(t, source, next, 1)
			}
		})
	}
}

func TestAnEndlessLoopLeavesItsNeighboursTheirVariables(t *testing.T) {
	t.Parallel()
	config := runaways["loop"].configure(t)
	runaway := start(t, config)
	config = beside(t, config, counter)
	config.Fixed = true
	neighbour := start(t, config)
	expect(t, "before", answer(t, neighbour), "1")
	runaways["loop"].expectCost(t, runaway)
	expect(t, "after", answer(t, neighbour), "2")
}

func TestAScriptThatWillNotStopEndsItsWorker(t *testing.T) {
	t.Parallel()
	config := runaways["native loop"].configure(t)
	runaway := start(t, config)
	config = beside(t, config, counter)
	config.Fixed = true
	neighbour := start(t, config)
	expect(t, "before", answer(t, neighbour), "1")
	runaways["native loop"].expectCost(t, runaway)
	waitFor(t, "a new worker", func() bool { return slices.Equal(answer(t, neighbour), []string{"1"}) })
}

func TestAScriptIsNotBlamedForItsNeighboursMemory(t *testing.T) {
	t.Parallel()
	config := configure(t, `const table = new ArrayBuffer(48 << 20);
		export default (r) => new Promise((done) => setTimeout(done, 200, table.byteLength >> 20))`)
	config.pool, config.Fixed = NewPool(Goja(ownWorker()...), 256<<20), true
	var scripts []*Script
	for range 5 { // which no one worker can hold
		scripts = append(scripts, start(t, config))
	}
	for _, script := range scripts {
		expect(t, "answer", answer(t, script), "48")
	}
}

func TestASourceThatIsHeldUpHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	config := configure(t, endlessCounter)
	held, read := open(t, config, nil), open(t, config, nil)
	count(t, read, 0, 50_000)
	count(t, held, 0, 50_000)
	if n := config.pool.Workers(); n != 1 {
		t.Errorf("there are %d workers", n)
	}
}

func TestARunawaySourceCostsItsNeighboursNoRecord(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"loop", "allocation", "one allocation"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := runaways[name]
			config := configure(t, "export function start(r) {\n\n"+c.code+"\n}")
			config.Timeout, config.pool = c.timeout, NewPool(Goja(ownWorker()...), 512<<20)
			neighbour := open(t, beside(t, config, endlessCounter), nil)
			next, _ := count(t, neighbour, 0, 1)
			_, err := open(t, config, nil).Read(t.Context(), 1)
			expectError(t, err, "operator op: …(as a source)")
			count(t, neighbour, next, 50_000)
		})
	}
}
