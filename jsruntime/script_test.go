package jsruntime

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
)

func TestStartErrors(t *testing.T) {
	t.Parallel()
	for code, want := range map[string]string{
		"\nthrow new Error('early')": "operator op: op.ts:2:…: Error: early (while loading)",
		"for (;;);":                  "operator op: op.ts:1:…past its timeout of 2s…(while loading)",
		"export const x = 1":         "operator op: …no default export…",
		"export default () => {}; export const timer = 1": `operator op: …"timer" must be a function…`,
	} {
		config := configure(t, code)
		config.Timeout = time.Millisecond
		_, err := config.pool.Start(t.Context(), config.Config)
		expectError(t, err, want)
	}

	config := configure(t, "")
	config.Code = []byte("//wlsp2p-bundle 2\n")
	_, err := config.pool.Start(t.Context(), config.Config)
	expectError(t, err, "operator op: …upgrade this peer…")

	config.pool = NewPool(Goja("testdata/no-such-program"), 0)
	_, err = config.pool.Start(t.Context(), config.Config)
	expectError(t, err, "operator op: cannot start a worker: …")
}

// A runaway is code that breaks a limit, and the error that it should give.
type runaway struct {
	code    string
	timeout time.Duration
	want    string
}

const short, long = 500 * time.Millisecond, time.Minute

var runaways = map[string]runaway{
	"loop":             {"for (;;) try { for (;;) r.length } catch {}", short, "op.ts:3:…timeout of 500ms"},
	"promise loop":     {"return (async () => { for (;;) await null })()", short, "op.ts:…timeout"},
	"endless wait":     {"setInterval(() => {}, 1e6)", short, "op.ts:1:…timeout"},
	"regex":            {`/^(a+)+\1$/.test("a".repeat(60) + "b")`, short, "op.ts:1:…timeout"},
	"native loop":      {"Array.prototype.indexOf.call({ length: 2 ** 52 }, 1)", short, "op.ts:1:…timeout"},
	"recursion":        {"(function f() { f() })()", long, "op.ts:3:…stack overflow"},
	"native recursion": {`JSON.parse("[".repeat(5e6))`, long, "op.ts:1:…stack overflow"},
	"allocation":       {"for (const all = []; ;) all.push(new ArrayBuffer(2 ** 27))", long, "op.ts:…out of memory"},
	"one allocation":   {"new ArrayBuffer(2 ** 40)", long, "op.ts:1:…out of memory"},
}

func (c runaway) configure(t *testing.T) setup {
	config := configure(t, "export default function (r) {\nif (r !== 'bad') return r;\n"+c.code+"\n}")
	config.Timeout, config.SkipErrors = c.timeout, true
	return config
}

// expectCost expects the script to lose one record. It may be called from any goroutine.
func (c runaway) expectCost(t *testing.T, script *Script) {
	result, err := script.Run(t.Context(), stateless("1", "2", `"bad"`, "3"))
	if err != nil {
		t.Error(err)
	}
	expect(t, "records", outputLines(result.Outputs), "1", "2", `errors: {"error":"operator op: `+c.want+`…","record":"bad"}`, "3")
}

func TestRunawayScripts(t *testing.T) {
	t.Parallel()
	for name, c := range runaways {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := c.configure(t)
			script := start(t, config)
			c.expectCost(t, script)
			if script.Workers() != 1 || config.pool.Workers() != 1 {
				t.Errorf("%d copies in %d workers are left", script.Workers(), config.pool.Workers())
			}
		})
	}
}

func TestRunawayFailsAfterThePrefix(t *testing.T) {
	t.Parallel()
	config := configure(t, "export default (r) => { while (r > 1); return r }")
	config.Timeout = 500 * time.Millisecond
	result := run(t, start(t, config), stateless("0", "1", "2", "3"))
	expect(t, "outcome", append(outputLines(result.Outputs), result.Failure, strconv.Itoa(result.Done)), "0", "1", "…timeout…(on record 2)", "2")
}

func TestTimeoutIsForOneRecord(t *testing.T) {
	t.Parallel()
	config := configure(t, "export default () => new Promise((done) => setTimeout(done, 15))")
	config.Timeout = time.Second
	if result := run(t, start(t, config), stateless(slices.Repeat([]string{"1"}, 100)...)); result.Done != 100 {
		t.Error(result.Failure)
	}
}

func TestResultIsBounded(t *testing.T) {
	t.Parallel()
	const code = `const big = "x".repeat(7 << 20);
		export default (n, ctx) => { while (n--) ctx.emit(big) }`
	onEachEngine(t, "", code, func(t *testing.T, config setup) {
		script := start(t, config)
		if result := run(t, script, stateless("2", "2", "1", "0")); result.Done != 2 || result.Failure != "" || len(result.Outputs) != 4 {
			t.Errorf("done %d, %d outputs, failure %q", result.Done, len(result.Outputs), result.Failure)
		}
		expect(t, "failure", []string{run(t, script, stateless("5")).Failure}, "…op.ts:2:…limit of 32 MB…(on record 5)")
	})
}

func TestLogsAreBounded(t *testing.T) {
	t.Parallel()
	script := start(t, configure(t, `export default () => { for (let i = 0; i < 5050; i++) console.log("x".repeat(1e4)) }`))
	logs := run(t, script, stateless("1")).Logs
	if len(logs) != 5001 || logs[0].Text != strings.Repeat("x", 4096)+"…" {
		t.Fatalf("%d lines, the first of %d bytes", len(logs), len(logs[0].Text))
	}
	expect(t, "last line", logLines(logs[5000:]), "warn: 50 more log lines were dropped…")
}

func TestEvalReadsNoSourceMap(t *testing.T) {
	t.Parallel()
	dir := project(t, "x.map", `{"version":3,"sources":["leaked"],"mappings":"AAAA,CAAC;AACD"}`)
	script := start(t, configure(t, `export default (path) => (0, eval)("new Error().stack\n//# sourceMappingURL=" + path)`))
	got := outputLines(run(t, script, stateless(strconv.Quote(dir+"/x.map"))).Outputs)
	if len(got) != 1 || strings.Contains(got[0], "leaked") {
		t.Errorf("got %q", got)
	}
}

func TestWorkersComeAndGo(t *testing.T) {
	defer func(was time.Duration) { idleTime = was }(idleTime)
	idleTime = 20 * time.Millisecond
	config := configure(t, "export default (r) => r ? r : new Promise((done) => setTimeout(done, 1e6))")
	config.Workers = 2
	script := start(t, config)
	config.Fixed = true
	fixed := start(t, config)

	ctx, cancel := context.WithCancel(t.Context())
	var jobs sync.WaitGroup
	for range 3 {
		jobs.Go(func() {
			if _, err := script.Run(ctx, stateless("0")); !errors.Is(err, context.Canceled) {
				t.Errorf("a cancelled job returned %v", err)
			}
		})
	}
	waitFor(t, "two workers", func() bool { return script.Workers() == 2 })
	cancel()
	jobs.Wait()

	for range 2 {
		expect(t, "records", outputLines(run(t, script, stateless("1")).Outputs), "1")
		waitFor(t, "no workers", func() bool { return script.Workers() == 0 })
	}
	if fixed.Workers() != 2 {
		t.Errorf("a fixed script has %d workers", fixed.Workers())
	}
}

func TestCloseEndsJobs(t *testing.T) {
	t.Parallel()
	script := start(t, configure(t, "export default () => { for (;;); }"))
	failed := make(chan error)
	go func() {
		_, err := script.Run(t.Context(), stateless("1"))
		failed <- err
	}()
	waitFor(t, "the job to start", func() bool { return len(script.turns) == 1 })
	script.Close()
	if err := <-failed; err == nil || script.Workers() != 0 {
		t.Errorf("error %v, %d workers", err, script.Workers())
	}
	if _, err := script.Run(t.Context(), stateless("1")); !errors.Is(err, errClosed) {
		t.Errorf("a closed script returned %v", err)
	}
}

func TestSpreadChangesNothing(t *testing.T) {
	t.Parallel()
	config := configure(t, `export default function (r, ctx) {
		if (r === ctx.params.bad || r === ctx.params.bad + 1) throw new Error("bad");
		ctx.emit([ctx.key, (ctx.state += r)]);
		return r % 3 ? r : null;
	}`)
	var job work.Job
	for i := range 60 {
		job.Calls = append(job.Calls, stateless(strconv.Itoa(i)).Calls[0])
		job.Calls[i].Key = i * i % 7
	}
	for key := range 7 {
		job.Keys = append(job.Keys, work.KeyState{Key: strconv.Itoa(key), State: []byte("100")})
	}
	for _, bad := range []int{-5, 0, 31} {
		config.Params, config.Workers = fmt.Appendf(nil, `{"bad":%d}`, bad), 3
		script := start(t, config)
		want := run(t, script, job)
		script.cost[work.OnRecord].Store(int64(time.Second))
		if n := script.worthwhileShards(job); n != 3 {
			t.Fatalf("a slow job is worth %d workers", n)
		}
		got := run(t, script, job)
		if len(got.Outputs)+len(want.Outputs) == 0 {
			got.Outputs = want.Outputs // nil or empty
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("bad record %d:\n got %+v\nwant %+v", bad, got, want)
		}
	}
}

func TestMergeIsBounded(t *testing.T) {
	job := work.Job{Calls: []work.Call{{Key: 0}, {Key: 1}, {Key: 2}}, Keys: make([]work.KeyState, 3)}
	shards, big := split(job, 3), make([]byte, work.MaxResult/4)
	for i := range shards {
		shards[i].result = work.Result{Done: 1, Outputs: []work.Output{{Data: big}}, Keys: []work.KeyState{{State: big}}}
	}
	if got := merge(job, shards); got.Done != 2 || len(got.Outputs) != 2 || got.Failure != "" {
		t.Errorf("done %d, %d outputs, failure %q", got.Done, len(got.Outputs), got.Failure)
	}
}

func TestSpeed(t *testing.T) {
	if score := Speed(); score <= 0 || math.IsInf(score, 0) || math.IsNaN(score) {
		t.Errorf("the score is %v", score)
	}
}

func TestMathIsPortable(t *testing.T) {
	t.Parallel()
	script := start(t, configure(t, `export default (code) => String((0, eval)(code))`))
	for code, want := range map[string]string{
		"[parseInt(' -11017626944251101762694425px'), parseInt('0xFFFFFFFFFFFFFFFFF'), parseInt('z', 36), Number.parseInt === parseInt]": "-1.1017626944251103e+25,295147905179352830000,35,true",
		"[Math.log10(1e15), Math.pow(100, 1.5), Math.sin(Math.PI)]":                                                                      "15,1000,1.2246467991473532e-16",
		"[Math.pow(3, 33), Math.pow(1, Infinity), Math.pow(-8, 1 / 3)]":                                                                  "5559060566555523,NaN,NaN",
		"[Math.hypot(), Math.hypot(NaN, -Infinity), Math.hypot(2, '3', 6)]":                                                              "0,Infinity,7",
		"[Math.exp(), 1 / Math.sin(-0), Math.cos.name, Math.atan2.length]":                                                               "NaN,-Infinity,cos,2",
		"[Object.keys(Math).length, Number.isInteger(Math.cbrt(27)), Math.log(0)]":                                                       "0,true,-Infinity",
	} {
		expect(t, code, outputLines(run(t, script, stateless(strconv.Quote(code))).Outputs), strconv.Quote(want))
	}
}
