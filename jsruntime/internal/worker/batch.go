package worker

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/sandbox"
)

var errTooMuch = fmt.Errorf("one call's records and state exceed the limit of %d MB; emit less at a time", work.MaxResult>>20)

// These end a span early. Any other error from a call ends the worker.
var (
	errStop   = errors.New("the result is complete")
	errRewind = errors.New("the span must be run again")
)

// A batch is a job being run.
//
// Small state is saved after every call, so a failed call is undone by dropping
// the live value. Large state stays live through a span of calls, normally the
// whole job, and is saved at its end. That can go wrong in two ways, and both
// rewind to the start of the span:
//
//  1. A call fails after using unsaved state, which it may have half changed.
//     The span is run again to end before that call, which then starts from
//     saved state.
//  2. The state cannot be saved. Half the span is run again, and so on, until
//     the span is the one call that is to blame.
type batch struct {
	*operator
	job       *frame.Job
	hook      hook
	condemned map[int]frame.Fault

	slots  []slot
	result work.Result
	size   int // of result, in bytes
}

func newBatch(op *operator, job *frame.Job) *batch {
	b := &batch{operator: op, job: job, hook: op.hooks[job.Hook], condemned: make(map[int]frame.Fault)}
	for _, f := range job.Condemned {
		b.condemned[f.Call] = f
	}
	b.slots = make([]slot, len(job.Keys))
	for i, k := range job.Keys {
		b.slots[i].KeyState = k
	}
	b.result.Outputs = make([]work.Output, 0, len(job.Calls))
	return b
}

// run returns an error if the worker cannot go on.
func (b *batch) run() (work.Result, error) {
	calls := len(b.job.Calls)
	for length := calls; b.result.Done < calls; {
		slots, result, size, logs := slices.Clone(b.slots), b.result, b.size, b.Logs.Count()
		end := min(result.Done+length, calls)
		switch shorter, err := b.span(end); {
		case err == nil:
			length = min(2*length, calls)
		case errors.Is(err, errRewind):
			b.slots, b.result, b.size, length = slots, result, size, shorter
			b.Logs.Rewind(logs)
		case errors.Is(err, errStop):
			b.result.Logs = b.Logs.Take()
			return b.result, nil
		default:
			return work.Result{}, err
		}
	}
	b.result.Keys = b.job.Keys
	for i := range b.slots {
		b.result.Keys[i] = b.slots[i].KeyState
	}
	b.result.Logs = b.Logs.Take()
	return b.result, nil
}

// span runs the calls before end, and saves all state. With errRewind it
// returns the length of the span to try instead.
func (b *batch) span(end int) (int, error) {
	start := b.result.Done
	for i := start; i < end; i++ {
		if err := b.step(i, end-start == 1); err != nil {
			return i - start, err
		}
		b.result.Done++
	}
	for i := end - 1; i >= start && len(b.slots) > 0; i-- {
		s := &b.slots[b.job.Calls[i].Key]
		if !s.unsaved {
			continue
		}
		if err := b.begin(i); err != nil {
			return 0, err
		}
		err := b.Guard(func() { b.save(s) })
		if sandbox.IsFatal(err) {
			return 0, err
		}
		if b.count(s); err != nil || b.size > work.MaxResult {
			return (end - start) / 2, errRewind
		}
	}
	return 0, nil
}

// begin makes call i the current one.
func (b *batch) begin(i int) error {
	b.current = invocation{Call: &b.job.Calls[i], index: i, outputs: b.result.Outputs}
	if len(b.slots) > 0 {
		b.current.slot = &b.slots[b.current.Key]
	}
	b.dog.begin(i)
	if b.job.Announce {
		return b.dog.send(&frame.Begin{Call: i})
	}
	return nil
}

// step handles call i. If it is alone in its span, state of any size is saved.
func (b *batch) step(i int, alone bool) error {
	if err := b.begin(i); err != nil {
		return err
	}
	now := &b.current
	if now.slot != nil && b.job.Hook == work.OnTimer {
		now.slot.Timer = 0 // even if the call fails, or it would be due for ever
	}
	fault, failed := b.condemned[i]
	if !failed && b.hook.call != nil {
		if err := b.attempt(alone); sandbox.IsFatal(err) {
			return err
		} else if err != nil {
			fault, failed = b.fault(i, err), true
		}
		b.cancelTimers()
	}
	if failed {
		if err := b.fail(fault); err != nil {
			return err
		}
	}

	b.size += now.emitted
	if now.slot != nil {
		b.count(now.slot)
	}
	if b.size > work.MaxResult && i > 0 {
		return errStop
	}
	b.result.Outputs = now.outputs
	return nil
}

// attempt runs the current call. If that fails, its key is left as it was, but
// for live state.
func (b *batch) attempt(alone bool) error {
	now, s := &b.current, b.current.slot
	var before slot
	if s != nil {
		before = *s
	}
	var failure error
	thrown := b.Guard(func() {
		if failure = b.invoke(b.hook.call); failure != nil || s == nil {
			return
		}
		if now.usedState {
			if s.unsaved = true; alone || len(s.State) <= smallState {
				b.save(s)
			}
		}
		if now.emitted+len(s.State) > work.MaxResult {
			failure = errTooMuch
		}
	})
	err := b.EndTurn(cmp.Or(thrown, failure))
	if err != nil && s != nil {
		*s = before
	}
	return err
}

// fail applies on_error to the current call.
func (b *batch) fail(f frame.Fault) error {
	now := &b.current
	if b.SkipErrors && now.usedState && now.slot.unsaved {
		return errRewind
	}
	if f.Where == "" {
		f.Where = b.hook.where()
	}
	message := f.Explain(b.Operator, b.during())
	if !b.SkipErrors {
		b.result.Failure = message
		return errStop
	}
	b.Logs.Add("error", func() string { return message })
	o := work.Output{Call: now.index, Port: record.ErrorsPort, Data: skipped(message, now.Data)}
	now.outputs, now.emitted = append(now.outputs[:len(b.result.Outputs)], o), outputSize(o)
	return nil
}

// during names the current call in a message.
func (b *batch) during() string {
	now := &b.current
	var key string
	if now.slot != nil {
		key = " for key " + excerpt([]byte(now.slot.Key))
	}
	switch b.job.Hook {
	case work.OnTimer:
		return "in timer" + key
	case work.OnFinish:
		return "in finish" + key
	}
	return "on record " + excerpt(now.Data) + key
}

// count brings the result's size up to date with a slot's saved state.
func (b *batch) count(s *slot) {
	b.size += len(s.State) - s.counted
	s.counted = len(s.State)
}
