// Running jobs, by the contract of package work.

package step

import (
	"errors"
	"fmt"
	"sync"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

var errState = errors.New("its stored state was made by another query; deploy it with --fresh")

// A Program runs a step.
type Program struct {
	operator   string
	skipErrors bool
	watch      *watch
	bare       bareWatch
	machines   sync.Pool
}

// NewProgram prepares s to run as the named operator.
func NewProgram(s *Step, operator string, skipErrors bool) (*Program, error) {
	m, err := newMachine(s)
	if err != nil {
		return nil, err
	}
	p := &Program{operator: operator, skipErrors: skipErrors, watch: newWatch(s)}
	p.machines.New = func() any {
		m, _ := newMachine(s) // it compiled before
		return m
	}
	p.machines.Put(m)
	return p, nil
}

// Run does a job. It is safe for concurrent use.
func (p *Program) Run(job work.Job) work.Result {
	m := p.machines.Get().(*machine)
	defer p.machines.Put(m)
	m.job, m.row.Now = job, job.Now
	m.out.start(len(job.Calls))

	var result work.Result
	if m.role != nil && !m.load() {
		result.Failure = fmt.Sprintf("operator %s: %v", p.operator, errState)
		return result
	}
	for ; result.Done < len(job.Calls); result.Done++ {
		if done, failure := p.call(m, result.Done); !done {
			result.Failure = failure
			break
		}
	}
	if m.route != nil && m.route.Seed && result.Done > 0 && len(m.out.outputs) == 0 {
		m.out.call = 0
		m.out.add(seed, "", 0)
	}
	if m.role != nil && result.Done == len(job.Calls) {
		result.Keys = m.save()
	}
	result.Outputs = m.out.finish(len(job.Calls))
	result.Logs = p.watch.see(job.Calls[:result.Done], job.Last && result.Done == len(job.Calls))
	result.Logs = append(result.Logs, p.bare.gather(m)...)
	return result
}

// call does one call, or else leaves no output of it.
func (p *Program) call(m *machine, n int) (done bool, failure string) {
	call := &m.job.Calls[n]
	m.out.begin(n)
	err := m.do(call)
	if err == nil && m.out.oversize {
		err = fmt.Errorf("an output is larger than the limit of %d MiB for a record; select less", record.MaxSize>>20)
	}
	if err != nil {
		// By the time of an output, a key's state has changed, and cannot be put back.
		skip := p.skipErrors && (m.role == nil || !m.out.oversize)
		if m.out.undo(); !skip {
			return false, fmt.Sprintf("operator %s: %v; at %s", p.operator, err, record.Excerpt(call.Data))
		}
		m.out.add(record.Skipped(err.Error(), call.Data), record.ErrorsPort, 0)
	}
	if m.out.full() {
		m.out.undo()
		return false, ""
	}
	return true, ""
}

// A role is the keyed part of a step. It knows keys by their index in the job.
type role interface {
	// start makes room for the keys of a job, all with no state.
	start(keys int)
	unpack(key int, r *pack.Reader)
	// take handles a record. If it fails, it has changed nothing.
	take(call *work.Call) error
	// advance does what is due at a watermark.
	advance(key int, watermark int64)
	// finish emits what is left.
	finish(key int)
	// pack appends a key's state, if it has any.
	pack(dst []byte, key int) (_ []byte, timer int64)
}

// A machine is a compiled step, with the memory for one job at a time.
type machine struct {
	*Step
	row     expr.Row // what Where and Select read
	scanner *record.Scanner
	where   []expr.Func
	columns *projection
	route   *router
	role    role
	bare    []bareField
	joined  int // rows, since bare was last gathered

	job   work.Job
	out   output
	sizes []int  // by key: about the bytes of its state
	dirty []bool // by key
	state []byte // the one being packed
}

func newMachine(s *Step) (*machine, error) {
	if s.Version != Version {
		return nil, fmt.Errorf("the query was compiled to version %d, and this peer runs version %d; use one release of wlsp2p on all peers", s.Version, Version)
	}
	m := &machine{Step: s}
	err := syntax.Catch("", func() {
		switch {
		case s.Group != nil:
			m.role = newGrouper(m)
		case s.Join != nil:
			m.role = newJoiner(m)
		case s.Move != nil:
			m.role = newMover(m)
		}
		m.where = m.row.All(parseAll(s.Where))
		m.columns = newProjection(&m.row, s)
		if s.Route != nil {
			m.route = newRouter(&m.row, s.Route)
		}
		m.scanner = record.NewScanner(m.row.Names...)
	})
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("a step of the query is not valid: %s", fault.Message)
	}
	return m, nil
}

func parse(text string) *syntax.Expr {
	e, err := syntax.ParseExpr(text)
	if err != nil {
		panic(err) // for the Catch in newMachine
	}
	return e
}

func parseAll(texts []string) (all []*syntax.Expr) {
	for _, text := range texts {
		all = append(all, parse(text))
	}
	return all
}

func (m *machine) do(call *work.Call) error {
	switch {
	case m.role == nil:
		if !m.Behind || call.Behind() != record.Dawn {
			read(&m.row, m.scanner, call)
			m.emit(0, nil)
		}
	case m.job.Hook == work.OnRecord:
		return m.role.take(call)
	case m.job.Hook == work.OnTimer:
		m.dirty[call.Key] = true
		m.role.advance(call.Key, m.job.Watermark)
	default:
		m.dirty[call.Key] = true
		m.role.finish(call.Key)
	}
	return nil
}

func read(row *expr.Row, scanner *record.Scanner, call *work.Call) {
	row.Reset()
	row.Record, row.Time = value.String(call.Data), call.Time
	scanner.Scan(call.Data, row.Fields)
}

// emit writes the row if it passes, at an event time or at that of the call.
// notes are members for the next step, each after a comma.
func (m *machine) emit(time int64, notes []byte) {
	if expr.Hold(m.where) {
		m.write(time, notes)
	}
}

func (m *machine) write(time int64, notes []byte) {
	if m.columns.whole != nil {
		m.out.add(value.Bytes(m.columns.whole()), "", time)
		return
	}
	object, verdict := m.out.open(), send
	if m.route != nil {
		object, verdict = m.route.append(object, &m.job.Calls[m.out.call])
	}
	if verdict == send {
		object = m.columns.append(append(object, notes...))
	}
	if verdict != drop {
		m.out.close(object, time)
	}
}

// late sends a call's record to the late port, or what original makes of it.
func (m *machine) late(call *work.Call, original func(dst []byte) []byte) {
	if original == nil {
		m.out.add(call.Data, record.LatePort, 0)
	} else {
		m.out.add(original(nil), record.LatePort, 0)
	}
}

// watermark is the one that a call is judged by.
func (m *machine) watermark(call *work.Call) int64 {
	if call.Meta == "" {
		return m.job.Watermark
	}
	return max(call.Behind(), m.job.Watermark)
}

// fits fails if a key's state has no room for more bytes.
func (m *machine) fits(key, more int, remedy string) error {
	if more <= 0 || m.sizes[key]+more <= MaxState {
		return nil
	}
	return fmt.Errorf("the state of the key %s would pass the limit of %d MiB; %s",
		record.Excerpt(value.Bytes(m.job.Keys[key].Key)), MaxState>>20, remedy)
}

// grow notes that a key's state has changed, by so many bytes.
func (m *machine) grow(key, bytes int) {
	m.dirty[key] = true
	m.sizes[key] += bytes
	m.out.size += bytes
}

func (m *machine) load() bool {
	keys := m.job.Keys
	m.sizes, m.dirty = resize(m.sizes, len(keys)), resize(m.dirty, len(keys))
	m.role.start(len(keys))
	for i, key := range keys {
		m.sizes[i], m.dirty[i] = len(key.State), false
		if m.out.size += len(key.State); len(key.State) == 0 {
			continue
		}
		r := pack.NewReader(value.String(key.State[1:]))
		if m.role.unpack(i, &r); key.State[0] != Version || !r.Done() {
			return false
		}
	}
	return true
}

// save returns the keys after a job. Each state has memory of its own, since
// one that is kept for long would otherwise keep all the others too.
func (m *machine) save() []work.KeyState {
	keys := make([]work.KeyState, len(m.job.Keys))
	for i, key := range m.job.Keys {
		if m.dirty[i] {
			m.state, key.Timer = m.role.pack(append(m.state[:0], Version), i)
			if key.State = nil; len(m.state) > 1 {
				key.State = append(key.State, m.state...)
			}
		}
		keys[i] = key
	}
	return keys
}

// resize returns s with length n. What it held within its capacity is still there.
func resize[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return append(s[:cap(s)], make([]T, n-cap(s))...)
}

// timerAt returns the timer for an event time. Zero would mean none.
func timerAt(time int64) int64 {
	if time == 0 {
		return 1
	}
	return time
}
