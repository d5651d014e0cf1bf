package jsruntime

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

// traced makes config's workers note their process ids, which pids returns.
func traced(t *testing.T, config *setup) (pids func() []int) {
	file := filepath.Join(t.TempDir(), "pids")
	config.pool = NewPool(Goja(append([]string{"sh", "-c", `echo $$ >>"$0"; exec "$@"`, file}, ownWorker()...)...), 0)
	return func() (pids []int) {
		text, _ := os.ReadFile(file)
		for field := range strings.FieldsSeq(string(text)) {
			pid, _ := strconv.Atoi(field)
			pids = append(pids, pid)
		}
		return pids
	}
}

func signal(t *testing.T, pid int, sig syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, sig); err != nil {
		t.Error(err)
	}
}

// disturb runs a slow job, calls during with its worker's id, and expects the
// job to be unharmed. It returns how many workers that took. The worker is stopped
// until during goes on with it, so that the job cannot be over by then.
func disturb(t *testing.T, during func(pid int)) int {
	config := configure(t, "export default (r) => new Promise((done) => setTimeout(done, 10, r))")
	config.Timeout, config.Fixed = time.Second, true
	pids := traced(t, &config)
	script := start(t, config)
	signal(t, pids()[0], syscall.SIGSTOP)
	records := slices.Repeat([]string{"1"}, 50)
	results := make(chan work.Result)
	go func() {
		result, err := script.Run(t.Context(), stateless(records...))
		if err != nil {
			t.Error(err)
		}
		results <- result
	}()
	waitFor(t, "the job to start", func() bool { return len(script.turns) == 1 })
	during(pids()[0])
	result := <-results
	expect(t, "records", outputLines(result.Outputs), records...)
	expect(t, "logs", logLines(result.Logs))
	return len(pids())
}

func TestKilledWorkerIsRetried(t *testing.T) {
	t.Parallel()
	if n := disturb(t, func(pid int) { signal(t, pid, syscall.SIGKILL) }); n != 2 {
		t.Errorf("it took %d workers", n)
	}
}

func TestWorkerOutlastsSignalsAndPauses(t *testing.T) {
	t.Parallel()
	n := disturb(t, func(pid int) {
		signal(t, pid, syscall.SIGCONT)
		signal(t, pid, syscall.SIGINT)
		signal(t, pid, syscall.SIGTERM)
		time.Sleep(100 * time.Millisecond) // most likely into a call
		signal(t, pid, syscall.SIGSTOP)
		time.Sleep(1500 * time.Millisecond) // longer than the timeout
		signal(t, pid, syscall.SIGCONT)
	})
	if n != 1 {
		t.Errorf("it took %d workers", n)
	}
}

func TestKilledSourceResumes(t *testing.T) {
	t.Parallel()
	config := configure(t, endlessCounter)
	pids := traced(t, &config)
	source := open(t, config, nil)
	next, _ := count(t, source, 0, 1)
	signal(t, pids()[0], syscall.SIGKILL)
	for len(pids()) == 1 {
		next, _ = count(t, source, next, 1)
	}
	count(t, source, next, 1000)
}

func TestWorkerExitsWhenItsInputCloses(t *testing.T) {
	t.Parallel()
	config := configure(t, `export default () => /^(a+)+\1$/.test("a".repeat(60) + "b")`)
	config.Timeout = time.Hour
	worker := exec.CommandContext(t.Context(), os.Args[0], "worker")
	stdin, _ := worker.StdinPipe()
	stdout, _ := worker.StdoutPipe()
	if err := worker.Start(); err != nil {
		t.Fatal(err)
	}
	for _, m := range []frame.Message{&frame.Limit{Bytes: 1 << 30}, config.load(), &frame.Job{Job: stateless("1"), Announce: true}} {
		if _, err := stdin.Write(new(frame.Encoder).Append(nil, 0, m)); err != nil {
			t.Fatal(err)
		}
	}
	for in, begun := frame.NewReader(stdout), false; !begun; {
		_, m, err := in.Read()
		if err != nil {
			t.Fatal(err)
		}
		_, begun = m.(*frame.Begin)
	}
	_ = stdin.Close()
	if err := worker.Wait(); err != nil {
		t.Error(err)
	}
}

func TestLeakAcrossJobsIsNotBlamedOnARecord(t *testing.T) {
	t.Parallel()
	script := start(t, configure(t, "const all = []; export default (r) => void all.push(new ArrayBuffer(2 ** 27))"))
	for range 100 {
		if result := run(t, script, stateless("1")); result.Failure != "" || len(result.Logs) > 0 {
			expect(t, "outcome", append(logLines(result.Logs), result.Failure), "warn: a worker was replaced…out of memory…", "")
			return
		}
	}
	t.Error("a worker holds 12 GB")
}

// BenchmarkMemory reports a worker's peak memory, which must not depend on -benchtime.
func BenchmarkMemory(b *testing.B) {
	script, job := start(b, configure(b, "export default (r) => r")), flights()
	for b.Loop() {
		run(b, script, job)
	}
	script.Close()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MB")
}

func TestWorkersKeepToThePoolsMemoryTogether(t *testing.T) {
	t.Parallel()
	config := configure(t, "const table = new Uint8Array(60 << 20).fill(1); export default () => table[0]")
	config.Workers, config.Fixed, config.pool = 1, true, NewPool(Goja(ownWorker()...), 160<<20)
	var scripts []*Script
	for range 3 {
		script, err := config.pool.Start(t.Context(), config.Config)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(script.Close)
		expect(t, "answer", answer(t, script), "1")
		scripts = append(scripts, script)
	}
	waitFor(t, "a table to be dropped", func() bool {
		return slices.ContainsFunc(scripts, func(s *Script) bool { return s.idle[0].Gone() })
	})
}
