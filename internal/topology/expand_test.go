package topology

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query"
)

const queried = `operators:
  flights:
    source: {type: file, path: flights.csv, time: {field: date, lateness: 1d12h}}
  airports:
    source: {type: file, path: airports.csv}
    table: true
  daily:
    query: |
      STREAM a.city, COUNT(*) AS n
      FROM flights f JOIN airports a ON f.origin = a.iata
      GROUP BY a.city WINDOW TUMBLING 1d
    partitions: 3
    place: {deny: pi}
    view: {type: table}
  out: {from: daily, sink: {type: stdout}}
`

func twice(string) ([]string, error) { return []string{"default", "twice"}, nil }

func expand(name, text string) (*Topology, error) {
	t, err := parse(name, []byte(text), Builtin, nil)
	if err != nil {
		return nil, err
	}
	return t, t.Expand(twice)
}

// mustExpand also checks that another peer would accept the result.
func mustExpand(t *testing.T, text string) *Topology {
	t.Helper()
	topo, err := expand("t.yaml", text)
	must(t, err)
	data, err := topo.Encode()
	must(t, err)
	_, err = Decode(data)
	must(t, err)
	return topo
}

func TestAQueryBecomesItsParts(t *testing.T) {
	topo := mustExpand(t, queried)
	if got := topo.Operator("flights").Time; *got != (Time{Field: "date", Lateness: 36 * time.Hour}) {
		t.Errorf("the time is %+v", got)
	}
	keyed := 0
	for _, op := range topo.Operators {
		last := op.Name == "daily"
		if op.Step != nil && (op.Place.Deny == nil || last != (op.View != nil) || last != (op.Query != "") || last == (op.Of == "daily")) {
			t.Errorf("a part is %+v", op)
		}
		if op.Key != "" && op.Partitions == 3 {
			keyed++
		}
	}
	if keyed != 2 {
		t.Errorf("%d parts have 3 partitions, want the join and the window, in %s", keyed, graph(topo))
	}
}

func TestSideOutputs(t *testing.T) {
	topo := mustExpand(t, strings.Replace(queried, "partitions: 3", "on_error: skip", 1)+`
  script: {from: flights, code: x, time: {field: t}}
  sides: {from: [flights.late, script.late], code: x}
  missed: {from: daily.late, code: x}
  skipped: {from: daily.errors, code: x}`)
	if got, want := topo.Operator("sides").From, []Input{{"flights.late", ""}, {"script", "late"}, {"script.late", ""}}; !slices.Equal(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
	for _, op := range topo.Operators {
		if op.Of != "daily" && op.Name != "daily" {
			continue
		}
		if reads := slices.Contains(topo.Operator("missed").From, Input{op.Name, "late"}); reads != op.Step.Timed() {
			t.Errorf("the late port of %s (%v) is read: %v", op.Name, op.Step, reads)
		}
		if !slices.Contains(topo.Operator("skipped").From, Input{op.Name, "errors"}) {
			t.Errorf("nothing reads the errors of %s", op.Name)
		}
	}
}

func TestOneChannelCoversAllItsReaders(t *testing.T) {
	texts := []string{"STREAM a FROM other.op WHEN b > 1 AND c = 2", "STREAM d FROM other.op WHEN b > 1"}
	need := func(topo *Topology) query.Selection { return topo.Operator("other.op").Channel().Need }
	both := mustExpand(t, fmt.Sprintf("operators: {x: {query: %q}, y: {query: %q}, z: {from: other.op.bad, code: x}}", texts[0], texts[1]))
	for _, text := range texts {
		if alone := need(mustExpand(t, fmt.Sprintf("operators: {x: {query: %q}}", text))); !need(both).Covers(alone) {
			t.Errorf("%v does not cover %v", need(both), alone)
		}
	}
	if got := need(both); len(got.Filter) != 1 || !slices.Equal(got.Fields, []string{"a", "b", "c", "d"}) {
		t.Errorf("the need is %+v", got)
	}
	if got := both.Operator("other.op.bad").Channel(); got.Topology != "other" || got.Input != (Input{"op", "bad"}) {
		t.Errorf("the side output's channel is %+v", got)
	}
	all := mustExpand(t, fmt.Sprintf("operators: {x: {query: %q}, y: {from: other.op, code: x}}", texts[0]))
	if got := need(all); got.Filter != nil || got.Fields != nil {
		t.Errorf("a script gets only %+v", got)
	}
}

func TestMistakesAroundQueries(t *testing.T) {
	const join = "  j: {query: 'STREAM * FROM %s x JOIN %s y ON x.k = y.k'}\n  out:"
	for _, c := range []struct {
		old, new string
		line     int
		want     string
	}{
		{"partitions: 3", "from: flights", 12, "remove `from:`"},
		{"partitions: 3", "browser: allow", 12, "means nothing on a query"},
		{"partitions: 3", "code: x", 8, "both a query and a script"},
		{"table: true", "functions: f.js", 6, "is for a query"},
		{"airports.csv}", "airports.csv, table: true}", 6, "both inside"},
		{"field: date, ", "", 3, "names no field"},
		{"1d12h", "1w", 3, "with its unit"},
		{"1d12h", "999999999d", 3, "with its unit"},
		{"from: daily", "from: airports.late", 15, "give it `time:`"},
		{"from: daily", "from: t.daily", 15, "is this topology"},
		{"from: daily", "from: a.b.c.d", 15, "cannot name a stream"},
		{"flights f", "daily f", 7, "daily -> daily"},
		{"type: file, path: airports.csv", "type: sensor, kind: motion", 6, "may never end"},
		{"  out:", "  far: {from: other.op, code: x, table: true}\n  out:", 15, `"other.op" may never end`},
		{"  out:", "  s: {code: x, primary_key: [k]}\n  out:", 15, "no join here"},
		{"table: true", "table: true\n    ttl: 1h", 7, "nothing on a table"},
		{"  out:", "  q: {query: STREAM a FROM flights, partitions: 2}\n  out:", 15, "neither groups nor joins"},
		{"  out:", "  q: {query: STREAM a FROM flights}\n  l: {from: q.late, code: x}\n  out:", 15, "nothing is late"},
		{"  out:", "  mix: {from: [flights, airports], code: x}\n" + fmt.Sprintf(join, "mix", "airports"), 16, `"airports", which it also holds up`},
		{"  out:", "  sums: {from: flights, code: x, table: true}\n" + fmt.Sprintf(join, "flights", "sums"), 16, `"flights", which it also holds up`},
		{"  out:", "  mix: {from: [s, airports], code: x}\n  s: {code: x}\n  sums: {from: flights, code: x, table: true}\n" + fmt.Sprintf(join, "mix", "sums"), 18, "holds up"},
	} {
		_, err := expand("t.yaml", strings.Replace(queried, c.old, c.new, 1))
		wantError(t, err, fmt.Sprintf("t.yaml:%d: ", c.line), c.want)
	}

	// A join's output may meet its table again, and what is made of a table is one.
	mustExpand(t, strings.Replace(queried, "  out:", "  made: {from: airports, code: x}\n"+fmt.Sprintf(join, "daily", "made"), 1))
	mustExpand(t, strings.Replace(queried, "  out:", "  s: {code: x, primary_key: id, ttl: 1h}\n"+fmt.Sprintf(join, "flights", "s"), 1))

	_, err := expand("t.yaml", strings.Replace(queried, "from: daily", "from: dialy.errors", 1))
	wantError(t, err, `did you mean "daily.errors"?`)
	mustExpand(t, strings.Replace(queried, "from: daily", "from: flight.departures", 1))
}

func TestAMistakeInAQueryIsShownInTheFile(t *testing.T) {
	for _, c := range []struct{ file, text string }{ // ‸ marks the place
		{"t.yaml", "operators:\n  in: {code: x}\n  q:\n    query: |  # STREAM\n\n      STREAM a\n        FROM ‸inn\n"},
		{"t.yaml", "operators:\n  in: {code: x}\n  q:\n    query: >-\n      STREAM a\n      FROM in\n\n      WHEN ‸nosuch(a)\n"},
		{"t.yaml", "operators:\n  in: {code: x}\n  q:\n    query: STREAM a FROM in\n      WHEN a > ‸> 1\n"},
		{"t.yaml", "operators: {in: {code: x}, q: {query: 'STREAM ''é'' AS e, ‸, FROM in'}}"},
		{"t.yaml", "operators: {in: {code: x}, q: {query: STREAM a FROM in WHEN‸}}"},
		{"t.yaml", "operators: {in: {code: x}, q: {query: STREAM a FROM ‸in.errors}}"},
		{"t.json", `{"operators": {"in": {"code": "é"},` + "\n" + ` "q": {"query": "STREAM \"n\"\nFROM in\nWHEN n \u003e ‸nosuch(n)"}}}`},
	} {
		before, after, _ := strings.Cut(c.text, "‸")
		_, err := expand(c.file, before+after)
		lines := strings.Split(before, "\n")
		start := lines[len(lines)-1]
		mistake, ok := errors.AsType[*Error](err)
		if !ok || mistake.Line != len(lines) || mistake.Column != len([]rune(start))+1 || !strings.HasPrefix(mistake.Text, start) {
			t.Errorf("%s\ngave %v", c.text, err)
		}
	}
	if got, want := pointAt("\t 東京 é x", 8), "  東京 é x\n         ^"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestEditsOfQueries(t *testing.T) {
	enter(t)
	topo := mustLoad(t, queried+"  far: {query: STREAM a FROM other.op}")
	must(t, errors.Join(topo.ReplaceSource("flights", "x.jsonl"), topo.ReplaceSource("airports", "y.csv"),
		topo.ReplaceSource("other.op", "z.csv"), topo.Print("daily.late"), topo.Print("flights.late")))
	if topo.Operator("flights").Time == nil || !topo.Operator("airports").Table {
		t.Error("a replaced source lost its time, or is no table")
	}
	must(t, topo.Expand(nil))
	if got := topo.Operator("other.op").Source; got.Written != "z.csv" {
		t.Errorf("the stand-in is %+v", got)
	}

	topo = mustLoad(t, queried)
	must(t, errors.Join(topo.ReplaceSource("daily", "-"), topo.Expand(nil)))
	if got := graph(topo); got != "daily[] out[daily]" {
		t.Errorf("replacing a query leaves %s", got)
	}
}

func TestFunctionsRunInAScript(t *testing.T) {
	enter(t)
	const text = "operators: {in: {code: x}, q: {query: STREAM twice(a) FROM in, functions: f.js, timeout: 1s}}"
	_, err := load(t, "t.yaml", text)
	wantError(t, err, "cannot read the script")
	must(t, os.WriteFile("f.js", nil, 0o600))
	topo := mustLoad(t, text)
	must(t, topo.Expand(twice))
	if !slices.ContainsFunc(topo.Operators, func(op *Operator) bool {
		return op.Script != nil && strings.Contains(op.Script.Code, `"./f.js"`) && op.Timeout == time.Second
	}) {
		t.Errorf("no part of %s imports the functions", graph(topo))
	}
}

func TestTheLimitIsOnWhatWasWritten(t *testing.T) {
	text := "operators:\n  in: {code: x}\n"
	for i := range maxOperators - 1 {
		text += fmt.Sprintf("  q%d: {query: STREAM COUNT(*) FROM in GROUP BY a + 1}\n", i)
	}
	if n := len(mustExpand(t, text).Operators); n <= maxOperators {
		t.Errorf("it has only %d operators", n)
	}
}

func TestDecodeChecksSteps(t *testing.T) {
	data, err := mustExpand(t, queried+"  far: {from: other.op, code: x}").Encode()
	must(t, err)
	for _, c := range [][3]string{
		{`"step":{`, `"step":{},"was":{`, "deploy it again"},
		{`"field":"date"`, `"field":""`, "names no field"},
		{`"lateness":`, `"lateness":-`, "damaged"},
		{`"topology":"other"`, `"topology":"../x"`, "names no stream"},
		{`"name":"far"`, `"name":"far/0"`, "cannot name an operator"},
		{`"operator":"other.op"`, `"operator":"other","port":"op"`, "there is no operator"},
	} {
		_, err := Decode(bytes.Replace(data, []byte(c[0]), []byte(c[1]), 1))
		wantError(t, err, c[2])
	}
}
