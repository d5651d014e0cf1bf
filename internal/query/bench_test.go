package query_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

var workloads = []struct{ name, text string }{
	{"filter", `STREAM * FROM flights WHEN delay > 150`},
	{"light", `STREAM *, delay / distance AS ratio FROM flights WHEN delay > 0`},
	{"keyed", `STREAM origin, COUNT(*) AS n, AVG(delay) AS mean FROM flights GROUP BY origin EMIT FINAL`},
	{"running", `STREAM origin, COUNT(*) AS n, AVG(delay) AS mean FROM flights GROUP BY origin`},
	{"sliding", `STREAM origin, MAX(delay) AS worst FROM flights GROUP BY origin WINDOW SLIDING 1h EVERY 10m`},
	{"text", `STREAM LOWER(origin) || '-' || destination AS route, HOUR(date) AS h FROM flights WHEN tail LIKE 'N1%'`},
	{"latest", `STREAM a.id, b.delay FROM flights a JOIN flights b ON a.origin = b.destination`},
}

// jobs returns the jobs that take 4,096 records of about 175 bytes through a query.
func jobs(t testing.TB, text string) (run func(), records int) {
	rng := rand.New(rand.NewPCG(1, 1))
	outputs := map[string][]work.Call{}
	for i := range 4096 {
		data := fmt.Appendf(nil, `{"id":%d,"date":"2001/01/%02d 08:%02d","delay":%d,"distance":%d,"origin":"A%02X","destination":"A%02X",`+
			`"carrier":"Example Air","tail":"N%05d","gate":"B%d","cancelled":false}`,
			i, 1+i%28, i%60, rng.IntN(200)-40, 100+rng.IntN(2500), rng.IntN(200), rng.IntN(200), rng.IntN(99999), rng.IntN(40))
		outputs["flights"] = append(outputs["flights"], work.Call{Record: record.Record{Data: data, Time: int64(i) * 100}})
	}
	graph, err := query.Compile(text, env)
	if err != nil {
		t.Fatal(err)
	}
	var steps []func()
	for _, part := range graph.Parts {
		program, _ := query.NewProgram(part.Step, part.Name, false)
		job, index := work.Job{Watermark: record.Dawn}, map[string]int{}
		for _, from := range part.From {
			job.Calls = append(job.Calls, outputs[from]...)
		}
		for i := 0; i < len(job.Calls) && part.Key != ""; i++ {
			key := record.Key(job.Calls[i].Data, []string{part.Key})
			if _, known := index[key]; !known {
				index[key], job.Keys = len(job.Keys), append(job.Keys, work.KeyState{Key: key})
			}
			job.Calls[i].Key = index[key]
		}
		result := program.Run(job)
		for _, o := range result.Outputs {
			outputs[part.Name] = append(outputs[part.Name], work.Call{Record: record.Record{Data: o.Data, Time: job.Calls[o.Call].Time}})
		}
		job.Keys = result.Keys
		steps = append(steps, func() { program.Run(job) })
	}
	return func() {
		for _, step := range steps {
			step()
		}
	}, len(outputs["flights"])
}

func BenchmarkSteps(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			run, records := jobs(b, w.text)
			b.ReportAllocs()
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
		})
	}
}

func TestNothingIsAllocatedForARecord(t *testing.T) {
	for _, w := range workloads {
		run, records := jobs(t, w.text)
		// Each of 200 keys has its state, and the race detector makes pools forget.
		if allocations := testing.AllocsPerRun(10, run); allocations > float64(records)/2 {
			t.Errorf("%s: %v allocations for %d records", w.name, allocations, records)
		}
	}
}
