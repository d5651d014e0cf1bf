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
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

var (
	errState    = errors.New("its stored state was made by another query; deploy it with --fresh")
	errOversize = fmt.Errorf("an output is larger than the limit of %d MiB for a record; select less", record.MaxSize>>20)
)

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
	m.job, m.row.Now, m.skipErrors = job, job.Now, p.skipErrors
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
	if m.shuffle != nil && m.shuffle.Seed && result.Done > 0 && len(m.out.outputs) == 0 {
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
	if err != nil {
		// A timer that is undone would only come again.
		_, isMistake := errors.AsType[mistake](err)
		skip := p.skipErrors && !isMistake && m.job.Hook == work.OnRecord
		if m.out.undo(); isMistake {
			return false, fmt.Sprintf("operator %s: %v", p.operator, err)
		} else if !skip {
			return false, fmt.Sprintf("operator %s: %v; at %s", p.operator, err, record.Excerpt(m.subject(call)))
		}
		if m.changed {
			m.rollBack(n)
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
	// forget leaves a key with no state.
	forget(key int)
	unpack(key int, r *pack.Reader)
	// take handles a record. If it changes the key's state, it calls grow.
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
	shuffle *shuffler
	verify  []func()
	header  header
	role    role
	bare    []bareField
	joined  int // rows, since bare was last gathered

	job        work.Job
	skipErrors bool
	changed    bool         // some state, in this call
	bases      map[int]base // by key: where rollBack starts from, if not the job's start

	out   output
	sizes []int  // by key: about the bytes of its state
	dirty []bool // by key
	state []byte // the one being packed
}

func newMachine(s *Step) (*machine, error) {
	if s.Version < 1 || s.Version > Version {
		return nil, fmt.Errorf("the query was compiled to version %d, and this peer runs version %d; use one release of wlsp2p on all peers", s.Version, Version)
	}
	zone, err := timestamp.Zone(s.Zone)
	if err != nil {
		return nil, err
	}
	m := &machine{Step: s, bases: map[int]base{}}
	m.row.Dialect = expr.Dialect{Zone: zone, Lenient: s.Version == 1}
	err = syntax.Catch("", func() {
		switch {
		case s.Group != nil:
			m.role = newGrouper(m)
		case s.Join != nil:
			m.role = newJoiner(m)
		case s.Move != nil:
			m.role = newMover(m)
		}
		m.where = m.row.Conditions(parseAll(s.Where))
		m.columns = newProjection(&m.row, s)
		if s.Shuffle != nil {
			m.shuffle = newShuffler(&m.row, s.Shuffle)
		}
		for _, call := range parseAll(s.Verify) {
			m.verify = append(m.verify, m.row.Verify(call))
		}
		m.header = newHeader(&m.row, s)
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

func (m *machine) do(call *work.Call) (err error) {
	switch m.changed = false; {
	case m.role == nil:
		if !m.Behind || call.Behind() != record.Dawn {
			read(&m.row, m.scanner, call)
			if m.header.lacks(&m.row) {
				return m.header.mistake(&m.row, m.Stream)
			}
			m.emit(0, nil)
		}
	case m.job.Hook == work.OnRecord:
		err = m.role.take(call)
	case m.job.Hook == work.OnTimer:
		m.dirty[call.Key] = true
		m.role.advance(call.Key, m.job.Watermark)
	default:
		m.dirty[call.Key] = true
		m.role.finish(call.Key)
	}
	if m.row.Faulty() {
		return m.row.Fault()
	} else if err == nil && m.out.oversize {
		return errOversize
	}
	return err
}

// wholeRow returns the row as an object.
func (m *machine) wholeRow() []byte {
	object := []byte(keyLabel + m.job.Keys[m.job.Calls[m.out.call].Key].Key)
	for slot, json := range m.row.Fields {
		if json != "" && (m.Join == nil || slot >= len(noteFields)) {
			object = append(append(object, label(m.row.Names[slot])...), json...)
		}
	}
	object[0] = '{'
	return append(object, '}')
}

// subject returns what a call is about: its record, or else its key.
func (m *machine) subject(call *work.Call) []byte {
	if m.job.Hook == work.OnRecord {
		return call.Data
	}
	return []byte("the key " + m.job.Keys[call.Key].Key)
}

func read(row *expr.Row, scanner *record.Scanner, call *work.Call) {
	row.Reset()
	row.Record, row.Meta, row.Time = value.String(call.Data), call.Meta, call.Time
	scanner.Scan(call.Data, row.Fields)
}

// emit writes the row if it passes, at an event time or at that of the call.
// notes are members for the next step, each after a comma.
func (m *machine) emit(time int64, notes []byte) {
	outputs := len(m.out.outputs)
	if m.row.Hold(m.where) {
		m.write(time, notes)
	}
	// With no record to blame, only the row that has the fault is skipped.
	if m.row.Faulty() && m.skipErrors && m.job.Hook != work.OnRecord {
		m.out.outputs = m.out.outputs[:outputs]
		m.out.add(record.Skipped(m.row.Fault().Error(), m.wholeRow()), record.ErrorsPort, time)
	}
}

func (m *machine) write(time int64, notes []byte) {
	if m.columns.whole != nil {
		m.out.add(value.Bytes(m.columns.whole()), "", time)
		return
	}
	object, verdict := m.out.open(), send
	if m.shuffle != nil {
		object, verdict = m.shuffle.append(object, &m.job.Calls[m.out.call])
	}
	if verdict == send {
		for _, verify := range m.verify {
			verify()
		}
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
