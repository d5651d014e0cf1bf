// How a program keeps to the contract of package work.

package query_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

func program(t *testing.T, s *query.Step, skipErrors bool) *query.Program {
	t.Helper()
	p, err := query.NewProgram(s, "q", skipErrors)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func jobOf(keys []work.KeyState, rows ...string) work.Job {
	job := work.Job{Keys: keys, Watermark: record.Dawn}
	for _, row := range rows {
		job.Calls = append(job.Calls, work.Call{Record: record.Record{Data: []byte(row), Time: 1000}})
	}
	return job
}

func runOn(t *testing.T, s *query.Step, skipErrors bool, keys []work.KeyState, rows ...string) work.Result {
	t.Helper()
	return program(t, s, skipErrors).Run(jobOf(keys, rows...))
}

func outputs(result work.Result) (all []string) {
	for _, o := range result.Outputs {
		all = append(all, string(o.Data))
	}
	return all
}

var oneKey = []work.KeyState{{Key: "1"}}

func TestTheStateOfAKeyIsBounded(t *testing.T) {
	step := lastStep(t, `SELECT s.k FROM s JOIN table t ON s.k = t.k WHERE s.v <= t.v`)
	large := `{"$side":1,"t.v":"` + strings.Repeat("x", 6<<20) + `"}`
	rows := []string{large, large, large, `{"$side":1,"t.v":1}`, `{"$side":0,"s.k":1,"s.v":1}`}

	if r := runOn(t, step, false, oneKey, rows...); r.Done != 2 || !strings.Contains(r.Failure, "the key 1 would pass the limit of 16 MiB; join on") {
		t.Errorf("did %d, and failed with %q", r.Done, r.Failure)
	}
	r := runOn(t, step, true, oneKey, rows...)
	if r.Done != 5 || len(r.Outputs) != 2 || r.Outputs[0].Port != record.ErrorsPort || r.Outputs[0].Call != 2 || len(r.Keys[0].State) > 13<<20 {
		t.Errorf("skipping, it did %d with %d outputs, and failed with %q", r.Done, len(r.Outputs), r.Failure)
	}
}

func TestAResultIsBounded(t *testing.T) {
	step := lastStep(t, `SELECT a, a AS b, a AS c FROM s`)
	row := func(size int) string { return `{"a":"` + strings.Repeat("x", size) + `"}` }
	if r := runOn(t, step, false, nil, slices.Repeat([]string{row(4 << 20)}, 3)...); r.Done != 2 || len(r.Outputs) != 2 || r.Failure != "" {
		t.Errorf("did %d with %d outputs, and failed with %q", r.Done, len(r.Outputs), r.Failure)
	}
	if r := runOn(t, step, false, nil, row(1), row(6<<20)); r.Done != 1 || len(r.Outputs) != 1 || !strings.Contains(r.Failure, "16 MiB for a record") {
		t.Errorf("did %d with %d outputs, and failed with %q", r.Done, len(r.Outputs), r.Failure)
	}
}

func TestWindowsThatDoNotFitInAResultKeepTheirTimer(t *testing.T) {
	p := program(t, lastStep(t, `SELECT MAX(a) FROM s WINDOW SLIDING 40s EVERY 1s`), false)
	keys := p.Run(jobOf(oneKey, `{"a":"`+strings.Repeat("x", 1<<20)+`"}`)).Keys
	windows, jobs := 0, 0
	for ; keys[0].Timer != 0; jobs++ {
		r := p.Run(work.Job{Hook: work.OnTimer, Calls: make([]work.Call, 1), Keys: keys, Watermark: 1e6})
		if r.Done != 1 {
			t.Fatalf("job %d was cut short", jobs)
		}
		keys, windows = r.Keys, windows+len(r.Outputs)
	}
	if windows != 40 || jobs < 2 || keys[0].State != nil {
		t.Errorf("%d windows in %d jobs", windows, jobs)
	}
}

// A change to these is a change to what ledgers hold, and needs a new step.Version.
func TestStoredFormats(t *testing.T) {
	for _, c := range []struct{ text, step, row, state string }{
		{
			text: `SELECT k, COUNT(DISTINCT a) AS n, SUM(a) + MIN(a) AS s FROM s GROUP BY k WINDOW TUMBLING 2s`,
			step: `{"version":2,"group":{"by":["k"],"aggregates":[{"name":"COUNT(DISTINCT a)","expr":"COUNT(DISTINCT a)"},{"name":"SUM(a)","expr":"SUM(a)"},{"name":"MIN(a)","expr":"MIN(a)"}],"size":2000,"slide":2000},"select":[{"name":"k","expr":"k"},{"name":"n","expr":"\"COUNT(DISTINCT a)\""},{"name":"s","expr":"\"SUM(a)\" + \"MIN(a)\""}]}`,
			row:  `{"$key":1,"a":1.5}`, state: "01000ca0fcf51caa5fce73242678f501a01f000103312e3502046e756c6c80808080808080fc3f000203312e35",
		},
		{
			text: `SELECT a.v FROM a LEFT JOIN b ON a.k = b.k WITHIN 1s`,
			step: `{"version":2,"join":{"inputs":[{"name":"a","from":"q:a","hold":"recent","key":["a.k"],"fields":["a.v"]},{"name":"b","from":"q:b","hold":"recent","left":true,"key":["b.k"]}],"within":1000},"select":[{"name":"v","expr":"\"a.v\""}]}`,
			row:  `{"$key":1,"$side":0,"a.v":"x"}`, state: "010104a01fd00f000000000322782200",
		},
	} {
		if got, _ := json.Marshal(lastStep(t, c.text)); string(got) != c.step {
			t.Errorf("%s is stored as\n%s", c.text, got)
		}
		if got := hex.EncodeToString(runOn(t, lastStep(t, c.text), false, oneKey, c.row).Keys[0].State); got != c.state {
			t.Errorf("%s has the state\n%s", c.text, got)
		}
	}
}

func TestWhatIsStoredIsChecked(t *testing.T) {
	for _, text := range []string{
		`{"version":3}`,
		`{"version":2,"tz":"Mars/Olympus"}`,
		`{"version":1,"where":["a +"]}`,
		`{"version":1,"where":["NOPE(a)"]}`,
		`{"version":1,"group":{"size":5}}`,
		`{"version":1,"group":{"aggregates":[{"expr":"a"}]}}`,
		`{"version":1,"join":{"inputs":[]}}`,
	} {
		var s query.Step
		if err := json.Unmarshal([]byte(text), &s); err != nil || s.Check() == nil {
			t.Errorf("%s passes (%v)", text, err)
		}
	}
	step := lastStep(t, `SELECT SUM(a) FROM s`)
	state := runOn(t, step, false, oneKey, `{"a":1}`).Keys[0].State
	for _, bad := range [][]byte{state[:len(state)-1], append([]byte{9}, state[1:]...), []byte(`{"n":1}`)} {
		if r := runOn(t, step, true, []work.KeyState{{Key: "1", State: bad}}, `{"a":1}`); r.Done != 0 || !strings.Contains(r.Failure, "--fresh") {
			t.Errorf("the state %q gives %+v", bad, r)
		}
	}
}

func stored(t *testing.T, text string) (s *query.Step) {
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

const (
	oldWeeks = `{"version":1,"group":{"aggregates":[{"name":"SUM(a)","expr":"SUM(a)"}],"size":604800000,"slide":604800000},"select":[{"name":"s","expr":"\"SUM(a)\""},{"name":"from","expr":"\"$window_start\""}]}`
	oldJoin  = `{"version":1,"join":{"inputs":[{"name":"a","from":"q:a","hold":"latest","key":["a.k"],"fields":["a.v"]},{"name":"b","from":"q:b","hold":"latest","key":["b.k"]}]},"select":[{"name":"v","expr":"\"a.v\""}]}`
)

func TestStepsOfVersion1GoOnAsTheyBegan(t *testing.T) {
	p := program(t, stored(t, oldWeeks), false)
	keys := p.Run(jobOf(oneKey, `{"a":1}`, `{"a":"2"}`, `{"a":"12 kg"}`)).Keys
	got := outputs(p.Run(work.Job{Hook: work.OnFinish, Calls: make([]work.Call, 1), Keys: keys}))
	shuffle := stored(t, `{"version":1,"where":["k > 1 IS NULL"],"route":{"key":["k"],"join":true}}`)
	got = append(got, outputs(runOn(t, shuffle, false, nil, `{"k":"7"}`))...)
	if want := []string{`{"s":1,"from":"1970-01-01T00:00:00.000Z"}`, `{"$key":"7","$side":0}`}; !slices.Equal(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestAnUpdateGoesOnExactlyOrSaysWhyNot(t *testing.T) {
	const weeks, join = `SELECT SUM(a) FROM s WINDOW TUMBLING 1w`, `SELECT a.v FROM a JOIN b ON a.k = b.k`
	const days = `SELECT SUM(a) FROM s WINDOW TUMBLING 1d`
	inTokyo := func(text string) *query.Step {
		s := lastStep(t, text)
		s.Zone = "Asia/Tokyo"
		return s
	}
	for i, c := range []struct {
		old, next *query.Step
		key, want string
	}{
		{stored(t, oldWeeks), lastStep(t, weeks), `[]`, "start on Thursday"},
		{stored(t, strings.ReplaceAll(oldWeeks, "604800000", "86400000")), lastStep(t, days), `[]`, ""},
		{lastStep(t, days), inTokyo(days), `[]`, "in the zone UTC, and would go on in Asia/Tokyo"},
		{lastStep(t, `SELECT COUNT(*) FROM s GROUP BY DATE(t)`), inTokyo(`SELECT COUNT(*) FROM s GROUP BY DATE(t)`), `"2026-01-01"`, "in the zone UTC"},
		{lastStep(t, `SELECT COUNT(*) FROM s WINDOW TUMBLING 1h`), inTokyo(`SELECT COUNT(*) FROM s WINDOW TUMBLING 1h`), `[]`, ""},
		{lastStep(t, days), lastStep(t, `SELECT MAX(a), SUM(a) FROM s WINDOW TUMBLING 1d`), `[]`, "has state from the first release"},
		{stored(t, oldJoin), lastStep(t, join), `7`, ""},
		{stored(t, oldJoin), lastStep(t, join), `"007"`, ""},
		{stored(t, oldJoin), lastStep(t, join), `"7"`, `under the text key "7"`},
	} {
		got := c.old.Strands(c.next, maps.All(map[string][]byte{c.key: {1, 1}}))
		if !strings.Contains(got, c.want) || c.want == "" && (got != "" || !c.next.Continues(c.old)) {
			t.Errorf("case %d: got %q, from %s to %s", i, got, c.old, c.next)
		}
	}
}

func TestAStateWithoutTagsGoesOn(t *testing.T) {
	s := lastStep(t, `SELECT COUNT(DISTINCT a) AS n, SUM(a) + MIN(a) AS s FROM s WINDOW TUMBLING 2s`)
	state, _ := hex.DecodeString("0101a01f000103312e3502046e756c6c80808080808080fc3f000203312e35")
	keys := runOn(t, s, false, []work.KeyState{{Key: "[]", State: state}}, `{"a":1.5}`, `{"a":2}`).Keys
	got := outputs(program(t, s, false).Run(work.Job{Hook: work.OnFinish, Calls: make([]work.Call, 1), Keys: keys}))
	if !slices.Equal(got, []string{`{"n":2,"s":6.5}`}) {
		t.Errorf("got %s", got)
	}
}

func TestAnAddedAggregateKeepsTheOthers(t *testing.T) {
	old := lastStep(t, `SELECT SUM(a) AS s, COUNT(DISTINCT a) AS d FROM s`)
	next := lastStep(t, `SELECT MEDIAN(a) AS m, COUNT(DISTINCT a) AS d, COUNT(*) AS n, SUM(a) AS s FROM s`)
	keys := runOn(t, old, false, oneKey, `{"a":1}`, `{"a":2}`).Keys
	r := runOn(t, next, false, keys, `{"a":2}`)
	if got := outputs(r); !next.Continues(old) || old.Continues(next) || !slices.Equal(got, []string{`{"m":2,"d":2,"n":1,"s":5}`}) {
		t.Errorf("got %s", got)
	}
	if r := runOn(t, old, false, r.Keys, `{"a":2}`); !strings.Contains(r.Failure, "--fresh") {
		t.Errorf("a state with other aggregates gives %+v", r)
	}
}

func TestAQueryMayGainAndLoseItsTTL(t *testing.T) {
	plain, expiring := lastStep(t, `SELECT SUM(a) AS s FROM s`), lastStep(t, `SELECT SUM(a) AS s FROM s`)
	expiring.TTL = 5000
	keys := oneKey
	for i, s := range []*query.Step{plain, expiring, plain} {
		r := runOn(t, s, false, keys, `{"a":1}`)
		if keys = r.Keys; !s.Continues(plain) || !slices.Equal(outputs(r), []string{fmt.Sprintf(`{"s":%d}`, i+1)}) || (keys[0].Timer != 0) != (s == expiring) {
			t.Fatalf("step %d gave %s and %v", i, outputs(r), keys)
		}
	}
}

// A large set is kept from one job to the next, and must not be taken for another that starts alike.
func TestALargeSetGrowsAtItsEnd(t *testing.T) {
	p := program(t, lastStep(t, `SELECT COUNT(DISTINCT a) AS n, SUM(DISTINCT a) AS s FROM s`), false)
	var rows []string
	for i := range 3000 {
		rows = append(rows, fmt.Sprintf(`{"a":%d}`, i))
	}
	base := p.Run(jobOf(oneKey, rows...)).Keys
	for _, a := range []int{5000, 7, 6000, 5000} {
		r := p.Run(jobOf(base, fmt.Sprintf(`{"a":%d}`, a)))
		again := p.Run(jobOf(r.Keys, `{"a":5000}`))
		want := map[int]string{5000: `{"n":3001,"s":4503500}`, 7: `{"n":3001,"s":4503500}`, 6000: `{"n":3002,"s":4509500}`}[a]
		if got := outputs(again); !slices.Equal(got, []string{want}) || !bytes.Contains(r.Keys[0].State, base[0].State[20:3000]) {
			t.Errorf("after %d: %s, want %s", a, got, want)
		}
	}
}

// Whichever records of a job fail after they have changed their key, the rest give
// what they would have given alone.
func TestASkippedRecordLeavesNoTrace(t *testing.T) {
	for text, rows := range map[string][]string{
		`SELECT COUNT(*), SUM(a), LAST(b) * 2 FROM s`: {`{"a":1,"b":1}`, `!{"a":"x","b":2}`, `{"a":2}`, `!{"a":4,"b":"x"}`, `!{"b":"y"}`, `{"a":8}`},
		`SELECT a.v + b.v FROM a LEFT JOIN b ON a.k = b.k WITHIN 1s`: {
			`{"$side":0,"a.v":1}`, `!{"$side":1,"b.v":"x"}`, `{"$side":0,"a.v":2}`, `!{"$side":1,"b.v":"y"}`,
		},
		`SELECT LAG(a) OVER () + b, SUM(a) OVER (ROWS 1 PRECEDING) FROM s`: {`{"a":1,"b":1}`, `!{"a":2,"b":"x"}`, `{"a":4,"b":2}`},
		`SELECT a.v + b.v FROM a JOIN b ON a.k = b.k`:                      {`{"$side":0,"a.v":1}`, `{"$side":1,"b.v":2}`, `!{"$side":0,"a.v":"x"}`, `{"$side":1,"b.v":4}`},
	} {
		var all, good []string
		for _, row := range rows {
			data, bad := strings.CutPrefix(row, "!")
			if all = append(all, data); !bad {
				good = append(good, data)
			}
		}
		got, want := runOn(t, lastStep(t, text), true, oneKey, all...), runOn(t, lastStep(t, text), false, oneKey, good...)
		kept := slices.DeleteFunc(outputs(got), func(o string) bool { return strings.HasPrefix(o, `{"error"`) })
		if len(got.Outputs)-len(kept) != len(all)-len(good) || !slices.Equal(kept, outputs(want)) || !reflect.DeepEqual(got.Keys, want.Keys) {
			t.Errorf("%s gave %s and %v\nwant %s and %v", text, outputs(got), got.Keys, outputs(want), want.Keys)
		}
	}
}

func TestBehind(t *testing.T) {
	job := jobOf(nil, `1`, `2`)
	job.Calls[1].FallBehind(2000)
	if got := outputs(program(t, query.Behind(), false).Run(job)); !slices.Equal(got, []string{"2"}) {
		t.Errorf("got %s", got)
	}
}

func TestJobsRunAtOnceAndKeepTheirOutputs(t *testing.T) {
	p := program(t, lastStep(t, `SELECT 'n' || a AS v FROM s`), false)
	results := make([]work.Result, 64)
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() { results[i] = p.Run(jobOf(nil, fmt.Sprintf(`{"a":%d}`, i))) })
	}
	wg.Wait()
	for i, r := range results {
		if got := outputs(r); !slices.Equal(got, []string{fmt.Sprintf(`{"v":"n%d"}`, i)}) {
			t.Errorf("job %d gave %s", i, got)
		}
	}
}
