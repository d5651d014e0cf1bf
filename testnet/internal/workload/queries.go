package workload

// Queries whose answers depend on every record, and on no timing.
//
//	events ─┬→ tumbling, with its late records
//	        ├→ sliding
//	        ├→ pairs ←─ replies
//	        └→ named ←─ names, a table
//
// An event follows the one before by 100 ms, give or take less than the lateness.
// But some are stragglers, too late for any window, and one is from the far future.

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A Time says where an operator's event time comes from.
type Time struct {
	Field    string `json:"field"`
	Lateness string `json:"lateness,omitempty"`
	Idle     string `json:"idle,omitempty"`
}

// Queries names the operators that AddQueries adds.
var Queries = slices.Sorted(maps.Keys(queries))

var queries = map[string]string{
	"tumbling": "STREAM key, COUNT(*) AS count, SUM(n) AS sum, MAX(n) AS n FROM events GROUP BY key WINDOW TUMBLING 2s",
	"sliding":  "STREAM key % 3 AS third, COUNT(*) AS count, SUM(n) AS sum, MAX(n) AS n FROM events GROUP BY key % 3 WINDOW SLIDING 6s EVERY 2s",
	"pairs":    "STREAM e.key, e.n, r.n AS reply FROM events e JOIN replies r ON e.key = r.key WITHIN 2s",
	"named":    "STREAM e.key, e.n, t.name FROM events e LEFT JOIN names t ON e.key = t.key",
}

// answered lists the streams that are written, each by the sink out-NAME.
var answered = map[string]string{
	"tumbling": "tumbling", "sliding": "sliding", "pairs": "pairs", "named": "named",
	"missed": "tumbling.late", "behind": "events.late",
}

// AddQueries adds the queries, over so many events that are read at a rate.
func (t *Topology) AddQueries(events, rate int) error {
	const start = 1_700_000_000_000 // Unix milliseconds
	event := func(n int) string {
		at, straggler := start+100*int64(n)+int64(n*n%11-5)*100, 0
		switch {
		case n > 50 && n%23 == 0:
			at, straggler = at-12_000, 1
		case n == 120:
			at *= 2
		}
		return fmt.Sprintf(`{"key":%d,"n":%d,"at":%d,"straggler":%d}`, n%Keys, n, at, straggler)
	}
	reply := func(n int) string {
		return fmt.Sprintf(`{"key":%d,"n":%d,"at":%d}`, n*5%Keys, n, start+100*int64(n)+30)
	}
	name := func(n int) string { return fmt.Sprintf(`{"key":%d,"name":"name %d"}`, n%(Keys-2), n) } // some keys have two, and some none
	err := errors.Join(t.addSource("events", events, rate, event), t.addSource("replies", events, rate, reply), t.addSource("names", Keys+2, rate, name))

	t.Operators["events"].Time = &Time{Field: "at", Lateness: "2s"}
	t.Operators["replies"].Time = &Time{Field: "at"}
	t.Operators["names"].Table = true
	for name, text := range queries {
		t.Operators[name] = &Operator{Query: text}
	}
	for name, stream := range answered {
		t.Operators["out-"+name] = Sink("out-"+name, stream)
	}
	return err
}

// Answers holds the sorted lines that each query gave, and those of "missed" and
// "behind": the late records of the tumbling window and of the source.
type Answers map[string][]string

// Answers reads the queries' sinks, once the topology has ended.
func (t *Topology) Answers() (Answers, error) {
	answers := Answers{}
	for name := range answered {
		lines, err := t.Lines("out-" + name)
		if err != nil {
			return nil, err
		}
		slices.Sort(lines)
		answers[name] = lines
	}
	return answers, nil
}

// Plus returns the answers of two runs together.
func (a Answers) Plus(b Answers) Answers {
	both := Answers{}
	for name := range answered {
		both[name] = slices.Sorted(slices.Values(slices.Concat(a[name], b[name])))
	}
	return both
}

// CompareAnswers returns an error unless got has the lines of want, each as often.
func CompareAnswers(want, got Answers) (err error) {
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if len(want[name]) == 0 {
			err = errors.Join(err, fmt.Errorf("%s: nothing is expected, which proves nothing", name))
		} else if differs := CompareLines(want[name], got[name]); differs != nil {
			err = errors.Join(err, fmt.Errorf("%s, once sorted: %w", name, differs))
		}
	}
	return err
}
