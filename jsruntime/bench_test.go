//go:build unix

package jsruntime

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
)

const (
	benchBatch   = 1000
	benchOrigins = 200
)

// flights returns a job of records of about 175 bytes, half of them late.
func flights() work.Job {
	records := make([]string, benchBatch)
	for i := range records {
		records[i] = fmt.Sprintf(`{"id":%d,"date":"2001/01/01 00:47","delay":%d,"distance":%d,"origin":"A%02x","destination":"LAS","airport":"Detroit Metropolitan","lat":42.21205889,"lon":-83.34883583}`,
			500_000+i, i*7%101-50, 200+i*13%2000, i%benchOrigins)
	}
	return stateless(records...)
}

func BenchmarkLight(b *testing.B) {
	benchmark(b, flights(), `export default function (r) {
		if (r.delay > 0) { r.perMile = r.delay / r.distance; return r; }
	}`)
}

func BenchmarkLightSpread(b *testing.B) {
	benchmark(b, flights(), `export default function (r) {
		if (r.delay > 0) return { ...r, perMile: r.delay / r.distance };
	}`)
}

func BenchmarkKeyed(b *testing.B) {
	job := flights()
	for i := range benchOrigins {
		job.Keys = append(job.Keys, work.KeyState{Key: fmt.Sprintf(`"A%02x"`, i), State: []byte(`{"n":1200,"sum":9100}`)})
	}
	for i := range job.Calls {
		job.Calls[i].Key = i % benchOrigins
	}
	benchmark(b, job, `export default function (r, ctx) {
		const s = (ctx.state ??= { n: 0, sum: 0 });
		s.n++;
		s.sum += r.delay;
	}`)
}

// BenchmarkOneRecord shows what a job costs, whatever its size.
func BenchmarkOneRecord(b *testing.B) {
	benchmark(b, stateless("1"), "export default (r) => r")
}

func benchmark(b *testing.B, job work.Job, code string) {
	b.Run("goja", func(b *testing.B) { measure(b, job, configure(b, code)) })
	b.Run("node", func(b *testing.B) { measure(b, job, configureNode(b, code)) })
}

// measure reports the CPU time of this process and its worker together.
func measure(b *testing.B, job work.Job, config setup) {
	before := cpuTime(b)
	script := start(b, config)
	for b.Loop() {
		if result := run(b, script, job); result.Done != len(job.Calls) {
			b.Fatal(result.Failure)
		}
	}
	script.Close() // a child's time counts once it is reaped
	b.ReportMetric(float64((cpuTime(b)-before).Microseconds())/float64(b.N*len(job.Calls)), "cpu-µs/record")
}

func cpuTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		if err := syscall.Getrusage(who, &usage); err != nil {
			b.Fatal(err)
		}
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
