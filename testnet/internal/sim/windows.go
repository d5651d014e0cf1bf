package sim

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A job with windows runs real queries, behind every kind of stage that a
// watermark must pass:
//
//	readings → tally → (buffer, barrier) → windows → totals     a file, out of order
//	events → (clock) ⋈ calls → (clock)                  two scripts, WITHIN
//	readings → direct, sums                             rows that are combined
//	events ⋈ names                                      a table
const (
	window   = 10_000 // ms
	lateness = 3_000
	within   = 5_000
	outlier  = 50 // the reading that is from the far future
)

var queries = []construct{
	{name: "windows", text: "STREAM id % 3 AS g, COUNT(*) AS n, SUM(id) AS sum FROM relay GROUP BY id % 3 WINDOW TUMBLING 10s"},
	{name: "totals", text: "STREAM SUM(n) AS n, SUM(windows.sum) AS sum FROM windows WINDOW TUMBLING 30s"},
	{name: "direct", text: "STREAM id % 3 AS g, COUNT(*) AS n, SUM(id) AS sum FROM readings GROUP BY id % 3 WINDOW TUMBLING 10s"},
	{name: "sums", text: "STREAM id % 2 AS g, COUNT(*) AS n, SUM(id) AS sum FROM readings GROUP BY id % 2 EMIT FINAL"},
	{name: "pairs", text: "STREAM e.id AS a, c.id AS b FROM events e JOIN calls c ON e.k = c.k WITHIN 5s"},
	{name: "named", text: "STREAM e.id AS a, n.id AS b FROM events e JOIN names n ON e.k = n.id"},
}

func newWindowsJob(r *rand.Rand) *job {
	j := &job{guarantee: topology.ExactlyOnce, records: 70 + r.IntN(50), windows: true, shapes: []uint64{0, 0, 1, 2}}
	j.pace = stormTime / time.Duration(j.records/4)
	j.nodes = []node{{name: "events", kind: scriptSource}, {name: "tally", kind: counter}, {name: "relay", kind: relay}}
	for _, n := range r.Perm(len(constructs))[:2] {
		j.sample = append(j.sample, constructs[n])
	}
	for _, q := range slices.Concat(queries, j.sample) {
		j.nodes = append(j.nodes, node{name: q.name, kind: "query"})
	}
	return j
}

// timeOf is the event time of a source's record. Only readings come late.
func timeOf(source string, id int) int64 {
	t := int64(1_000_000 + 1000*id)
	switch {
	case source == "readings" && id == outlier:
		return t + (10 * 365 * 24 * time.Hour).Milliseconds()
	case source == "readings" && id%11 == 10:
		return t - int64(id%4)*4000
	case id%5 == 4:
		return t - 2500
	}
	return t
}

// describeWindows returns the topology, with a barrier in some shapes, and a buffer too in one.
func (j *job) describeWindows(version int, shape uint64) ([]byte, error) {
	clock := &topology.Time{Field: "t", Format: "ms", Lateness: lateness * time.Millisecond}
	file := func(name string) *topology.Connector {
		return plantest.File("/"+name, name)
	}
	scripted := func(op *topology.Operator, kind string) *topology.Operator {
		op.Script, op.Params, op.Timeout = &topology.Script{Hash: wire.BundleHash(code)}, encode(script{Kind: kind, Version: version}), time.Second
		return op
	}
	t := topology.New("sim",
		&topology.Operator{Name: "readings", Source: file("readings"), OutputSettings: topology.OutputSettings{Time: clock}},
		&topology.Operator{Name: "names", Source: file("names"), OutputSettings: topology.OutputSettings{Table: true}},
		scripted(&topology.Operator{Name: "events", OutputSettings: topology.OutputSettings{Time: clock}}, scriptSource),
		scripted(&topology.Operator{Name: "calls", OutputSettings: topology.OutputSettings{Time: clock}}, scriptSource),
		scripted(&topology.Operator{Name: "tally", From: []topology.Input{{Operator: "readings"}}, KeySettings: topology.KeySettings{Key: "k", Partitions: 3}}, counter),
		scripted(&topology.Operator{Name: "relay", From: []topology.Input{{Operator: "tally"}}, ScriptSettings: topology.ScriptSettings{Deterministic: new(shape == 0)}}, relay),
		&topology.Operator{Name: "late-out", From: []topology.Input{{Operator: "windows", Port: "late"}}, Sink: file("late")},
	)
	if shape == 2 {
		t.Operator("relay").Buffer = &topology.Buffer{Max: 3000}
	}
	for _, q := range slices.Concat(queries, j.sample) {
		t.Operators = append(t.Operators,
			&topology.Operator{Name: q.name, QuerySettings: topology.QuerySettings{Query: q.text}, KeySettings: topology.KeySettings{Partitions: 3}},
			&topology.Operator{Name: q.name + "-out", From: []topology.Input{{Operator: q.name}}, Sink: file(q.name)},
		)
	}
	for _, op := range t.Operators {
		op.Browser = topology.BrowserNever
	}
	if err := t.Expand(nil); err != nil {
		return nil, err
	}
	return t.Encode()
}

// A row is any line that the queries write.
type row struct{ ID, G, N, Sum, A, B int }

// checkWindows compares the files with what one loop over the records gives.
func (j *job) checkWindows(files map[string]*file) error {
	for _, c := range j.sample {
		if err := c.check(j.records, files[c.name+"-out"].lines); err != nil {
			return err
		}
	}
	want := map[string][]row{"sums": {{G: 0}, {G: 1}}}
	windows, totals, high := map[[2]int64]row{}, map[int64]row{}, int64(0)
	for id := range j.records {
		t := timeOf("readings", id)
		if (t/window+1)*window <= high-lateness {
			want["late"] = append(want["late"], row{ID: id})
		} else {
			key := [2]int64{t / window, int64(id % 3)}
			windows[key] = row{G: id % 3, N: windows[key].N + 1, Sum: windows[key].Sum + id}
			totals[key[0]/3] = row{N: totals[key[0]/3].N + 1, Sum: totals[key[0]/3].Sum + id}
		}
		want["sums"][id%2].N++
		want["sums"][id%2].Sum += id
		if id != outlier {
			high = max(high, t)
		}

		key := newItem("events", id).Key
		want["named"] = append(want["named"], row{A: id, B: key})
		for other := range j.records {
			if apart := timeOf("events", id) - timeOf("calls", other); newItem("calls", other).Key == key && max(apart, -apart) <= within {
				want["pairs"] = append(want["pairs"], row{A: id, B: other})
			}
		}
	}
	want["windows"], want["totals"] = slices.Collect(maps.Values(windows)), slices.Collect(maps.Values(totals))
	want["direct"] = want["windows"]

	for _, name := range slices.Sorted(maps.Keys(want)) {
		balance := map[row]int{}
		for _, r := range want[name] {
			balance[r]--
		}
		for _, line := range files[name+"-out"].lines {
			balance[decode[row](line)]++
		}
		if maps.DeleteFunc(balance, func(_ row, n int) bool { return n == 0 }); len(balance) > 0 {
			return fmt.Errorf("%s has these rows too often, or too seldom: %+v", name, balance)
		}
	}
	return nil
}
