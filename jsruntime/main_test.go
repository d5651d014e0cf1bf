package jsruntime

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// TestMain lets the test binary stand in for the worker's program.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "worker" {
		if err := Serve(os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// A setup is a script's configuration, and the pool to run it on.
type setup struct {
	Config
	pool   *Pool
	onNode bool
}

func ownWorker() []string { return []string{os.Args[0], "worker"} }

// configure bundles code as if it were all of the file op.ts, for a pool of its own.
func configure(t testing.TB, code string) setup {
	t.Helper()
	bundle, err := Build(Source{Path: "testdata/op.ts", Code: code, Line: 1})
	if err != nil {
		t.Fatal(err)
	}
	return setup{Config: Config{Operator: "op", Peer: "pi-1", Code: bundle.Code, Timeout: time.Minute}, pool: NewPool(Goja(ownWorker()...), 0)}
}

func start(t testing.TB, config setup) *Script {
	t.Helper()
	script, err := config.pool.Start(t.Context(), config.Config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(script.Close)
	return script
}

func run(t testing.TB, script *Script, job work.Job) work.Result {
	t.Helper()
	result, err := script.Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func stateless(records ...string) work.Job {
	var job work.Job
	for _, data := range records {
		job.Calls = append(job.Calls, work.Call{Record: record.Record{Data: []byte(data)}})
	}
	return job
}

// line shows a record as "data", or "port: data".
func line(port string, data []byte) string {
	if port == "" {
		return string(data)
	}
	return port + ": " + string(data)
}

func outputLines(outputs []work.Output) (lines []string) {
	for _, o := range outputs {
		lines = append(lines, line(o.Port, o.Data))
	}
	return lines
}

func logLines(logs []work.Log) (lines []string) {
	for _, l := range logs {
		lines = append(lines, l.Level+": "+l.Text)
	}
	return lines
}

// expect compares lines with patterns, in which … stands for any text.
func expect(t testing.TB, what string, got []string, want ...string) {
	t.Helper()
	ok := len(got) == len(want)
	for i := 0; ok && i < len(want); i++ {
		ok = regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want[i]), "…", ".*") + "$").MatchString(got[i])
	}
	if !ok {
		t.Errorf("%s:\n got %.2000s\nwant %s", what, strings.Join(got, "\n     "), strings.Join(want, "\n     "))
	}
}

func expectError(t testing.TB, err error, want string) {
	t.Helper()
	expect(t, "error", []string{fmt.Sprint(err)}, want)
}

func waitFor(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
