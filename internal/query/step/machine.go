// A compiled step, and the way of a row through it.

package step

import (
	"errors"
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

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
	row      expr.Row // what Where and Select read
	scanner  *record.Scanner
	where    []expr.Func
	before   []expr.Func // the conditions that come before unnests
	unnests  []unnester
	columns  *projection
	shuffle  *shuffler
	combiner *combiner
	verify   []func()
	header   header
	role     role
	bare     []bareField
	joined   int // rows, since bare was last gathered

	job        work.Job
	skipErrors bool
	changed    bool         // some state, in this call
	when       int64        // if not 0, the event time that stands for that of the call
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
		m.role = newRole(m)
		m.where = m.row.Conditions(m.compileUnnest(parseAll(s.Where)))
		m.columns = newProjection(&m.row, s)
		if s.Shuffle != nil {
			m.shuffle = newShuffler(&m.row, s.Shuffle)
		}
		for _, call := range parseAll(s.Verify) {
			m.verify = append(m.verify, m.row.Verify(call))
		}
		m.header, m.combiner = newHeader(&m.row, s), newCombiner(&m.row, s)
		m.scanner = record.NewScanner(m.row.Names...)
	})
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("a step of the query is not valid: %s", fault.Message)
	}
	return m, nil
}

// newRole returns nil for a step that is not keyed.
func newRole(m *machine) (r role) {
	switch {
	case m.Group != nil:
		r = newAggregation(m)
	case m.Join != nil:
		r = newJoiner(m)
	case m.Move != nil:
		r = newMover(m)
	case m.Over != nil:
		r = newAnalyst(m)
	case m.Match != nil:
		r = newMatcher(m)
	default:
		return nil
	}
	if m.Lingers() { // also with no TTL, since its keys may have had one
		r = &expirer{role: r, m: m}
	}
	if m.Sorted != nil {
		r = newSorter(m, r)
	}
	return r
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
			if m.unnests == nil {
				m.emit(0, nil)
			} else if m.row.Hold(m.before) {
				m.expand(m.unnests)
			}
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
	if time == 0 {
		time = m.when
	}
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

// emitFrom is emit for a row whose values were computed by another, which may have had a fault.
func (m *machine) emitFrom(in *expr.Row, time int64) {
	if in.Faulty() {
		m.row.Fail("%w", in.Fault())
	}
	m.emit(time, nil)
}

// refuse fails for a row that was held, and so is no longer the record of any call.
func (m *machine) refuse(err error, data []byte, time int64) {
	if m.skipErrors {
		m.out.add(record.Skipped(err.Error(), data), record.ErrorsPort, timerAt(time))
	} else {
		m.row.Fail("%w", err)
	}
}

func (m *machine) write(time int64, notes []byte) {
	if m.columns.whole != nil {
		m.out.add(value.Bytes(m.columns.whole()), "", time)
		return
	}
	if c := m.combiner; c != nil && c.panes != nil {
		m.check()
		c.add(m.shuffle, m.row.Time)
		m.out.size += outputFee
		return
	}
	object, verdict := m.out.open(), send
	if m.shuffle != nil {
		object, verdict = m.shuffle.append(object, &m.job.Calls[m.out.call])
	}
	if verdict == send {
		m.check()
		object = m.columns.append(append(object, notes...))
	}
	if verdict != drop {
		m.out.close(object, time)
	}
}

// check gives the row the faults that the next step would find in it.
func (m *machine) check() {
	for _, verify := range m.verify {
		verify()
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

// clamp returns an event time that is safe to add a span to.
func clamp(time int64) int64 { return max(timestamp.Min, min(time, timestamp.Max)) }

// sooner returns the first of two timers, either of which may be none.
func sooner(a, b int64) int64 {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// timerAt returns an event time for a timer or an output. Zero would mean none.
func timerAt(time int64) int64 {
	if time == 0 {
		return 1
	}
	return time
}
