package jsruntime

import (
	"bufio"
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
func traced(t *testing.T, config *Config) (pids func() []int) {
	file := filepath.Join(t.TempDir(), "pids")
	config.Engine = Goja(append([]string{"sh", "-c", `echo $$ >>"$0"; exec "$@"`, file}, config.Engine.(gojaEngine)...)...)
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
	pool := start(t, config)
	signal(t, pids()[0], syscall.SIGSTOP)
	records := slices.Repeat([]string{"1"}, 50)
	results := make(chan work.Result)
	go func() {
		result, err := pool.Run(t.Context(), stateless(records...))
		if err != nil {
			t.Error(err)
		}
		results <- result
	}()
	waitFor(t, "the job to start", func() bool { return len(pool.turns) == 1 })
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
	for _, m := range []frame.Message{config.load(), &frame.Job{Job: stateless("1"), Announce: true}} {
		if err := frame.NewWriter(stdin).Write(m); err != nil {
			t.Fatal(err)
		}
	}
	for in, begun := bufio.NewReader(stdout), false; !begun; {
		m, err := frame.Read(in)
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
	pool := start(t, configure(t, "const all = []; export default (r) => void all.push(new ArrayBuffer(2 ** 27))"))
	for range 100 {
		if result := run(t, pool, stateless("1")); result.Failure != "" || len(result.Logs) > 0 {
			expect(t, "outcome", append(logLines(result.Logs), result.Failure), "warn: a worker was replaced…out of memory…", "")
			return
		}
	}
	t.Error("a worker holds 12 GB")
}

// BenchmarkMemory reports a worker's peak memory, which must not depend on -benchtime.
func BenchmarkMemory(b *testing.B) {
	pool, job := start(b, configure(b, "export default (r) => r")), flights()
	for b.Loop() {
		run(b, pool, job)
	}
	pool.Close()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MB")
}
