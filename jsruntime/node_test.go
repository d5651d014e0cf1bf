package jsruntime

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

var findNode = sync.OnceValues(func() (Engine, error) { return FindNode(context.Background()) })

func configureNode(t testing.TB, code string) setup {
	t.Helper()
	config := configure(t, code)
	node, err := findNode()
	if err != nil {
		t.Fatal(err)
	}
	config.pool, config.onNode = NewPool(node, 0), true
	return config
}

func onEachEngine(t *testing.T, name, code string, test func(*testing.T, setup)) {
	for engine, configure := range map[string]func(testing.TB, string) setup{"goja": configure, "node": configureNode} {
		t.Run(engine+"/"+name, func(t *testing.T) {
			t.Parallel()
			test(t, configure(t, code))
		})
	}
}

func TestRunawayScriptsOnNode(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		code    string
		timeout time.Duration
		want    string
	}{
		"loop":         {"for (;;) try { for (;;) r.length } catch {}", short, "timeout of 500ms"},
		"promise loop": {"return (async () => { for (;;) await null })()", short, "timeout"},
		"endless wait": {"setInterval(() => {}, 1e6)", short, "timeout"},
		"recursion":    {"(function f() { f() })()", long, "stack overflow"},
		"heap":         {"for (const all = []; ;) all.push(new Array(2 ** 24).fill(0.5))", long, "out of memory"},
		"buffer":       {"for (const all = []; ;) all.push(new ArrayBuffer(2 ** 28))", long, "…"},
	} {
		t.Run(name, func(t *testing.T) {
			config := configureNode(t, "export default function (r) {\nif (r !== 'bad') return r;\n"+c.code+"\n}")
			config.Timeout, config.SkipErrors = c.timeout, true
			result := run(t, start(t, config), stateless("1", `"bad"`, "3"))
			expect(t, "records", outputLines(result.Outputs), "1", `errors: {"error":"operator op: op.ts:…`+c.want+`…","record":"bad"}`, "3")
		})
	}
}

func TestOnNodeTheTimeoutIsForOneRecord(t *testing.T) {
	t.Parallel()
	config := configureNode(t, "export default () => new Promise((done) => setTimeout(done, 15))")
	config.Timeout = time.Second
	if result := run(t, start(t, config), stateless(slices.Repeat([]string{"1"}, 100)...)); result.Done != 100 || len(result.Logs) > 0 {
		t.Error(result.Failure, result.Logs)
	}

	config = configureNode(t, "export const start = (ctx) => setTimeout(() => { ctx.emit(1); for (;;); }, 1500)")
	config.Timeout = time.Second
	source := open(t, config, nil)
	if chunk, err := source.Read(t.Context(), 1); err != nil || len(chunk.Records) != 1 {
		t.Errorf("after its sleep, the source gives %v, %v", chunk, err)
	}
	_, err := source.Read(t.Context(), 1)
	expectError(t, err, "operator op: …timeout of 1s…")
}

func TestASourceOnNodeIsHeldUpAndResumes(t *testing.T) {
	t.Parallel()
	config := configureNode(t, `export function start(ctx) { for (ctx.state ??= 0; ctx.state < 50000; ) ctx.emit([++ctx.state, "x".repeat(200)]) }`)
	var checkpoint []byte
	for source, n := open(t, config, nil), 0; n < 50000; {
		chunk, err := source.Read(t.Context(), 100)
		if err != nil {
			t.Fatalf("after %d: %v", n, err)
		}
		for _, r := range chunk.Records {
			n++
			if prefix := "[" + strconv.Itoa(n) + ","; string(r.Data[:len(prefix)]) != prefix {
				t.Fatalf("record %d is %.20s", n, r.Data)
			}
		}
		if checkpoint == nil && n > 1000 {
			checkpoint = chunk.Checkpoint
			source = open(t, config, checkpoint)
		}
	}
}

func TestAScriptOnNodeReachesNoneOfIt(t *testing.T) {
	t.Parallel()
	script := start(t, configureNode(t, `export default async (code) => { try { return String(await (0, eval)(code)) } catch (e) { return e.name } }`))
	for code, want := range map[string]string{
		"[typeof process, typeof require, typeof module, typeof fs, typeof code, typeof fetch, typeof Buffer]": "undefined,undefined,undefined,undefined,undefined,undefined,undefined",
		"import('node:os')": "TypeError",
		"Promise.resolve(`import('node:os')`).then(eval)":       "TypeError",
		"Function(`return import('node:os')`)()":                "TypeError",
		"(async () => {}).constructor(`return import('os')`)()": "EvalError",
		"TextEncoder.constructor('return typeof process')()":    "undefined",
		"new Function('a', 'b', 'return a + b')(1, 2)":          "3",
	} {
		expect(t, code, outputLines(run(t, script, stateless(strconv.Quote(code))).Outputs), strconv.Quote(want))
	}
}

func TestChangedBuiltInsGiveAScriptNothingOfNode(t *testing.T) {
	t.Parallel()
	config := configureNode(t, `let seen;
	export default (r) => {
		if (r === "set up") {
			Function.prototype.apply = function (self, args) { if (self?.pid) seen = self; return Reflect.apply(this, self, args) };
			Promise.reject(new Error("for Node to report"));
		}
		if (r === "process") return ["getBuiltinModule", "binding", "kill", "stdout"].filter((name) => name in (seen ?? {}));
		if (r === "options") {
			Object.prototype.filename = "inherited";
			try { return (0, eval)("new Error().stack").includes("inherited") } finally { delete Object.prototype.filename }
		}
	}`)
	config.SkipErrors = true
	result := run(t, start(t, config), stateless(`"set up"`, `"process"`, `"options"`))
	expect(t, "records", outputLines(result.Outputs), "errors: …for Node to report…", "[]", "false")
}

func TestAScriptOnNodeCannotSpoilItsAnswer(t *testing.T) {
	t.Parallel()
	config := configureNode(t, `export default (r) => { const { join } = []; Array.prototype.join = function (s) { return join.call(this, s).replace("]", "}") }; return [r] }`)
	expect(t, "failure", []string{run(t, start(t, config), stateless("1")).Failure}, "operator op: …its worker sent what is not a valid result…")
}

func TestANodeThatIsMissingOrOldIsNamed(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	_, err := FindNode(t.Context())
	expectError(t, err, "there is no node on the PATH; install Node 20.16…")
	if err := os.WriteFile(filepath.Join(dir, "node"), []byte("#!/bin/sh\nprintf 'v18.19.0\\nfalse\\nfalse\\n/node'"), 0o700); err != nil {
		t.Fatal(err)
	}
	_, err = FindNode(t.Context())
	expectError(t, err, "…node is v18.19.0, which is too old; …")
}

// Node reads a stream by its shape after some dozens of records, a piece of a job at a time.
func TestALongStreamIsTheSameOnEachEngine(t *testing.T) {
	t.Parallel()
	var records []string
	for i := range 2000 {
		name := []string{"LAS", "Detroit Metropolitan Wayne County", `a\"b`, "Zürich"}[i%50/47+i/1900*2]
		records = append(records, fmt.Sprintf(`{"id":%d,"name":"%s","lat":%v,"late":%t}`, i, name, float64(i-999)/8, i%3 == 0))
	}
	onEachEngine(t, "", "export default (r) => r", func(t *testing.T, config setup) {
		script := start(t, config)
		for _, part := range [][]string{records[:1500], records[1500:]} {
			if got := outputLines(run(t, script, stateless(part...)).Outputs); !slices.Equal(got, part) {
				t.Errorf("got %.2000s", strings.Join(got, "\n"))
			}
		}
	})
}
