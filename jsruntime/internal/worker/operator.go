package worker

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dop251/goja"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/jsonjs"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/usage"
)

// A hook is an exported function.
type hook struct {
	call  goja.Callable // nil if there is none
	where func() string // stands in for the position of an error that has none
}

// An operator is a script that has inputs. It runs one call at a time, and is
// the scope of that call's ctx.
type operator struct {
	*script
	ctx        *goja.Object
	hooks      [work.OnFinish + 1]hook
	arena      arena
	partial    *jsonjs.Partial // nil if the default export needs whole records
	keepsState bool            // the default export shows its state to no other code
	warned     bool            // about cancelled timers

	current invocation
}

// An invocation is a call in progress.
type invocation struct {
	*work.Call
	index     int
	slot      *slot // nil in a stateless job
	usedState bool
	outputs   []work.Output // those of the whole job so far
	emitted   int           // bytes, by this call

	metaValue, keyValue goja.Value // built on first use
}

// A slot is one key of a job.
type slot struct {
	work.KeyState
	live    goja.Value // State as the script has it; nil until asked for
	unsaved bool       // live holds the work of completed calls that State lacks
	counted int        // bytes of State that the result's size includes
}

func serveJobs(s *script) error {
	op, err := newOperator(s)
	if err != nil {
		return s.dog.report(s.fault(frame.NoCall, err))
	}
	if err := s.dog.send(&frame.Ready{}); err != nil {
		return err
	}
	var garbage sweeper
	for {
		job, ok := s.next().(*frame.Job)
		if !ok {
			return nil
		}
		if s.VirtualStart != 0 {
			s.SetNow(job.Now)
		}
		began := time.Now()
		if op.partial != nil && !op.partial.Safe() {
			op.partial = nil
		}
		result, err := newBatch(op, job).run()
		if err != nil {
			return s.dog.report(s.fault(op.current.index, err))
		}
		s.dog.rest()
		op.current, op.arena = invocation{}, arena{}
		took := time.Since(began)
		if err := s.dog.send(&frame.Result{Result: result, Elapsed: took}); err != nil {
			return err
		}
		if s.alone() {
			garbage.after(took)
		}
	}
}

func newOperator(s *script) (op *operator, err error) {
	op = &operator{script: s}
	for h, name := range map[work.Hook]string{work.OnRecord: "default", work.OnTimer: "timer", work.OnFinish: "finish"} {
		if op.hooks[h], err = s.hook(name); err != nil {
			return nil, err
		}
	}
	if op.hooks[work.OnRecord].call == nil {
		return nil, errors.New("the script has no default export; write `export default function (record, ctx) {...}`")
	}
	text := s.Text(s.Export("default"))
	op.keepsState = usage.KeepsState(text)
	if u, ok := usage.Of(text); ok {
		op.partial = s.JSON.NewPartial(u.Fields, u.Returns)
	}
	op.cancelTimers()
	op.ctx, err = s.newContext(op)
	return op, err
}

func (s *script) hook(name string) (hook, error) {
	export := s.Export(name)
	call, ok := goja.AssertFunction(export)
	if !ok && export != nil {
		return hook{}, fmt.Errorf("the script's export %q must be a function", name)
	}
	return hook{call, sync.OnceValue(func() string { return s.Definition(export) })}, nil
}

// invoke calls f for the current invocation, and emits what it returns.
func (op *operator) invoke(f goja.Callable) error {
	var v goja.Value
	var err error
	if data := op.current.Data; data != nil {
		v, err = f(nil, op.record(data), op.ctx)
	} else {
		v, err = f(nil, op.ctx)
	}
	if err == nil {
		v, err = op.Await(v)
	}
	if err == nil && !goja.IsUndefined(v) && !goja.IsNull(v) {
		op.emit("", v)
	}
	return err
}

// record returns a record as the default export needs it.
func (op *operator) record(data []byte) goja.Value {
	if op.partial == nil {
		return op.parse(data)
	}
	return op.must(op.partial.Parse(data))
}

// cancelTimers keeps one call's callbacks from running during another.
func (op *operator) cancelTimers() {
	if op.HasTimers() && !op.warned {
		op.warned = true
		op.Logs.Add("warn", func() string {
			return "a setTimeout or setInterval outlived the call that set it, and was cancelled; await it, or use ctx.setTimer"
		})
	}
	op.CancelTimers()
}

// outputSize counts a little beside the data, so that tiny records are bounded too.
func outputSize(o work.Output) int { return len(o.Data) + len(o.Port) + 8 }

func (op *operator) emit(port string, v goja.Value) {
	now := &op.current
	o := work.Output{Call: now.index, Port: port, Data: op.arena.write(op.script, v)}
	if now.emitted+outputSize(o) > work.MaxResult {
		op.Throw("%v", errTooMuch)
	}
	now.emitted += outputSize(o)
	now.outputs = append(now.outputs, o)
}

func (op *operator) meta() goja.Value {
	now := &op.current
	if now.metaValue == nil {
		meta, ok := op.parse([]byte(now.Meta)).(*goja.Object)
		if !ok {
			meta = op.VM.NewObject()
		}
		// Setting a property of a fresh object cannot fail.
		if now.Input != "" {
			_ = meta.Set("input", now.Input)
		}
		_ = meta.Set("peer", op.Peer)
		_ = meta.Set("time", now.Time)
		now.metaValue = meta
	}
	return now.metaValue
}

func (op *operator) key() goja.Value {
	now := &op.current
	if now.slot == nil {
		return goja.Undefined()
	}
	if now.keyValue == nil {
		now.keyValue = op.parse([]byte(now.slot.Key))
	}
	return now.keyValue
}

// keyed returns the current slot, for a feature that needs one.
func (op *operator) keyed(feature string) *slot {
	if op.current.slot == nil {
		op.Throw("%s needs a key; add `key:` to this operator in the topology", feature)
	}
	return op.current.slot
}

func (op *operator) state() goja.Value {
	slot := op.keyed("ctx.state")
	switch {
	case slot.live != nil:
	case op.keepsState && op.current.Data != nil && len(slot.State) > 0 && len(slot.State) <= smallState:
		slot.live = op.must(op.JSON.ParseLight(string(slot.State)))
	default:
		slot.live = op.parse(slot.State)
	}
	op.current.usedState = true
	return slot.live
}

func (op *operator) setState(v goja.Value) {
	op.keyed("ctx.state").live = v
	op.current.usedState = true
}

// save writes a slot's state out and drops the live value, so that the next
// call sees just what it would see at the start of another job.
func (op *operator) save(s *slot) {
	s.State = op.stateJSON(s.live, len(s.State))
	s.live, s.unsaved = nil, false
}

func (op *operator) setTimer(due int64) { op.keyed("a timer").Timer = due }

func (op *operator) end() { op.Throw("ctx.end is for sources, and this operator has a `from`") }
