// A driver that runs a graph in memory as instances would, with jobs of random
// sizes and inputs that take random turns.

package query_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dop251/goja"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// functions is the user's module. It counts its calls.
const functions = `{
	twice: (x) => (calls++, x * 2),
	shout: (s) => (calls++, s.toUpperCase()),
	pair: (a, b) => (calls++, {a, b}),
	nothing: () => {},
}`

// The name of a stream says what it is like.
func resolve(name string) (query.Stream, bool) {
	s := query.Stream{Name: name, Table: strings.HasPrefix(name, "table") || name == "airports", Remote: strings.Contains(name, ".")}
	s.Live, s.TimeField = strings.HasPrefix(name, "live"), map[bool]string{false: "t", true: "date"}[name == "flights" || name == "weather"]
	if strings.HasPrefix(name, "keyed") {
		s.PrimaryKey = []string{"id"}
	}
	if strings.HasSuffix(name, "_ttl") {
		s.TTL = 10 * time.Second
	}
	return s, name != "flihgts"
}

var env = query.Env{
	Name: "q", Resolve: resolve, Streams: []string{"flights", "airports"},
	Functions: []string{"twice", "shout", "pair", "nothing"},
}

// A lane holds what one operator has sent another. An event with no Data is a
// watermark, in Time.
type lane struct {
	from      string
	events    []record.Record
	watermark int64
	closed    bool
}

func (l *lane) ended() bool { return l.closed && len(l.events) == 0 }

type node struct {
	query.Part
	run       func(work.Job) work.Result
	inputs    []*lane
	keys      map[string]work.KeyState
	watermark int64
	done      bool
}

type driver struct {
	t        testing.TB
	rng      *rand.Rand
	maxJob   int
	lateness int64
	nodes    []*node
	lanes    map[string][]*lane // by what writes to them
	offsets  map[string]uint64
	clocks   map[string]int64 // the watermarks of the streams
	js       *goja.Runtime
	tolerant bool // of records that are skipped
	combined int  // the rows that combining has saved

	results, late, skipped, warnings []string
	times                            []int64 // of the results
}

func newDriver(t testing.TB, text string, env query.Env, seed uint64) *driver {
	t.Helper()
	graph, err := query.Compile(text, env)
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	d := &driver{
		t: t, rng: rand.New(rand.NewPCG(seed, 0)), maxJob: 4,
		lanes: map[string][]*lane{}, offsets: map[string]uint64{}, clocks: map[string]int64{},
	}
	for _, part := range graph.Parts {
		n := &node{Part: part, run: d.program(part), keys: map[string]work.KeyState{}, watermark: record.Dawn}
		for _, from := range part.From {
			l := &lane{from: from, watermark: record.Dawn}
			n.inputs, d.lanes[from] = append(n.inputs, l), append(d.lanes[from], l)
		}
		d.nodes = append(d.nodes, n)
	}
	return d
}

func (d *driver) program(part query.Part) func(work.Job) work.Result {
	if part.Step == nil {
		return d.script(part.Script("module"))
	}
	var stored query.Step
	text, _ := json.Marshal(part.Step)
	if err := json.Unmarshal(text, &stored); err != nil {
		d.t.Fatal(err)
	}
	program, err := query.NewProgram(&stored, part.Name, true)
	if err != nil {
		d.t.Fatalf("%s: %v", text, err)
	}
	return program.Run
}

func (d *driver) script(source string) func(work.Job) work.Result {
	if d.js == nil {
		d.js = goja.New()
		_ = d.js.Set("calls", 0)
	}
	source = strings.NewReplacer(`import * as functions from "module"`, "", "export default", "return").Replace(source)
	f, err := d.js.RunString(`{const f = (functions => {` + source + `})(` + functions + `); json => JSON.stringify(f(JSON.parse(json)))}`)
	if err != nil {
		d.t.Fatal(err)
	}
	call, _ := goja.AssertFunction(f)
	return func(job work.Job) work.Result {
		result := work.Result{Done: len(job.Calls)}
		for i, c := range job.Calls {
			if out, err := call(nil, d.js.ToValue(string(c.Data))); err == nil { // as under `on_error: skip`
				result.Outputs = append(result.Outputs, work.Output{Call: i, Data: []byte(out.String())})
			}
		}
		return result
	}
}

func (d *driver) publish(from string, r record.Record) {
	if r.Data != nil {
		r.Offset = d.offsets[from]
		d.offsets[from]++
	}
	for _, l := range d.lanes[from] {
		l.events = append(l.events, r)
	}
}

// feed gives a stream a record, as an origin with event time does.
func (d *driver) feed(stream, data string, time int64) {
	r := record.Record{Data: []byte(data), Time: time, Meta: `{"topic":"home/` + stream + `","headers":{"x-id":"7"}}`}
	clock, started := d.clocks[stream]
	if started && time < clock {
		r.FallBehind(clock)
	}
	if d.publish(stream, r); !started || time-d.lateness > clock {
		d.clocks[stream] = time - d.lateness
		d.publish(stream, record.Record{Time: d.clocks[stream]})
	}
}

func (d *driver) close(from string) {
	for _, l := range d.lanes[from] {
		l.closed = true
	}
}

// finish ends every stream, and runs the graph to its end.
func (d *driver) finish() {
	for from := range d.lanes {
		if !strings.HasPrefix(from, "q:") {
			d.close(from)
		}
	}
	d.settle()
	if !d.nodes[len(d.nodes)-1].done {
		d.t.Fatal("the graph is stuck")
	}
}

// settle runs jobs until there are none.
func (d *driver) settle() {
	for busy := true; busy; {
		busy = false
		for _, i := range d.rng.Perm(len(d.nodes)) {
			for range 1 + d.rng.IntN(3) {
				busy = d.turn(d.nodes[i]) || busy
			}
		}
	}
}

func (d *driver) turn(n *node) bool {
	open := slices.DeleteFunc(slices.Clone(n.inputs), (*lane).ended)
	if len(open) == 0 && !n.done {
		d.end(n)
		return true
	}
	isStream := func(l *lane) bool { return n.Step == nil || !slices.Contains(n.Step.Tables(), l.from) }
	if tables := slices.DeleteFunc(slices.Clone(open), isStream); len(tables) > 0 {
		open = tables
	}
	if open = slices.DeleteFunc(open, func(l *lane) bool { return len(l.events) == 0 }); len(open) == 0 {
		return false
	}
	l := open[d.rng.IntN(len(open))]
	size := min(len(l.events), 1+d.rng.IntN(d.maxJob))
	var calls []work.Call
	for _, event := range l.events[:size] {
		if event.Data == nil {
			l.watermark = event.Time
		} else {
			calls = append(calls, work.Call{Record: event, Input: l.from})
		}
	}
	l.events = l.events[size:]
	d.job(n, work.OnRecord, calls, func(c work.Call) string { return record.Key(c.Data, []string{n.Key}) })
	d.advance(n)
	return true
}

func (d *driver) advance(n *node) {
	watermark := int64(math.MaxInt64)
	for _, l := range n.inputs {
		if !l.ended() {
			watermark = min(watermark, l.watermark)
		}
	}
	if watermark == math.MaxInt64 || watermark <= n.watermark {
		return
	}
	n.watermark = watermark
	for d.keyJob(n, work.OnTimer, func(k work.KeyState) bool { return k.Timer != 0 && k.Timer <= watermark }) {
	}
	d.publish(n.Name, record.Record{Time: watermark})
}

func (d *driver) end(n *node) {
	if n.Key == "" {
		d.log(n.run(work.Job{Last: true}))
	}
	if n.Key != "" && n.Step.DropsLate() {
		n.watermark = math.MaxInt64
		for d.keyJob(n, work.OnTimer, func(k work.KeyState) bool { return k.Timer != 0 }) {
		}
	}
	d.keyJob(n, work.OnFinish, func(work.KeyState) bool { return true })
	n.done = true
	d.close(n.Name)
}

func (d *driver) keyJob(n *node, hook work.Hook, due func(work.KeyState) bool) bool {
	var calls []work.Call
	for key := range maps.Values(n.keys) {
		if due(key) {
			calls = append(calls, work.Call{Input: key.Key})
		}
	}
	slices.SortFunc(calls, func(a, b work.Call) int { return cmp.Compare(a.Input, b.Input) })
	d.job(n, hook, calls, func(c work.Call) string { return c.Input })
	return len(calls) > 0
}

func (d *driver) job(n *node, hook work.Hook, calls []work.Call, keyOf func(work.Call) string) {
	job := work.Job{Hook: hook, Calls: calls, Watermark: n.watermark, Now: 1e12}
	for _, next := range d.nodes {
		if next.Step != nil && slices.Contains(next.From, n.Name) && len(d.lanes[n.Name]) == 1 {
			job.Combine = next.Step.Panes()
		}
	}
	index := map[string]int{}
	for i := 0; i < len(calls) && n.Key != ""; i++ {
		key := keyOf(calls[i])
		if _, known := index[key]; !known {
			state := n.keys[key]
			state.Key, index[key] = key, len(job.Keys)
			job.Keys = append(job.Keys, state)
		}
		calls[i].Key = index[key]
	}
	result := n.run(job)
	if result.Failure != "" {
		d.t.Fatal(result.Failure)
	} else if result.Done < len(calls) {
		if len(calls) == 1 {
			d.t.Skip("one call makes more than a result may hold")
		}
		d.job(n, hook, calls[:len(calls)/2], keyOf)
		d.job(n, hook, calls[len(calls)/2:], keyOf)
		return
	}
	for _, key := range result.Keys {
		if n.keys[key.Key] = key; key.State == nil && key.Timer == 0 {
			delete(n.keys, key.Key)
		}
	}
	d.log(result)
	for _, o := range result.Outputs {
		d.output(n, o, calls[o.Call])
	}
}

func (d *driver) output(n *node, o work.Output, cause work.Call) {
	if err := record.Validate(o.Data); err != nil {
		d.t.Fatalf("%s wrote %s: %v", n.Name, o.Data, err)
	}
	r := record.Record{Data: o.Data, Time: cmp.Or(o.Time, cause.Time), Meta: cause.Meta}
	switch {
	case o.Port == record.LatePort && n.Late:
		d.late = append(d.late, string(o.Data))
	case o.Port == record.ErrorsPort && d.tolerant:
		d.skipped = append(d.skipped, record.Cause(o.Data))
	case o.Port != "":
		d.t.Fatalf("%s wrote %s to the port %s", n.Name, o.Data, o.Port)
	case n.Name == "q":
		d.results, d.times = append(d.results, string(o.Data)), append(d.times, r.Time)
	default:
		d.combined += query.Rows(o.Data) - 1
		d.publish(n.Name, r)
	}
}

func (d *driver) log(result work.Result) {
	for _, log := range result.Logs {
		d.warnings = append(d.warnings, log.Text)
	}
}

// held returns how many keys have state.
func (d *driver) held() (keys int) {
	for _, n := range d.nodes {
		keys += len(n.keys)
	}
	return keys
}
