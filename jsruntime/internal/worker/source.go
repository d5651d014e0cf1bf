package worker

import (
	"cmp"
	"errors"

	"github.com/dop251/goja"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/sandbox"
)

// WakePort has a record for each time that a source on a virtual clock wakes.
const WakePort = "#wake"

// A source is a script with no inputs, and the scope of its ctx.
type source struct {
	*script
	start hook
	ctx   *goja.Object
	out   outbox
	arena arena

	live      goja.Value // ctx.state
	stateSize int        // of its JSON, when last written
	ended     bool
}

func serveSource(s *script) error {
	src, err := newSource(s)
	if err != nil {
		return s.dog.report(s.fault(frame.NoCall, err))
	}
	if err := s.dog.send(&frame.Ready{}); err != nil {
		return err
	}
	open, ok := s.next().(*frame.Open)
	if !ok {
		return nil
	}
	return src.run(open.State)
}

func newSource(s *script) (src *source, err error) {
	src = &source{script: s, out: outbox{dog: s.dog, logs: &s.Logs, window: &s.window}}
	if src.start, err = s.hook("start"); err != nil {
		return nil, err
	}
	if src.start.call == nil {
		return nil, errors.New("a script with no `from` is a source, and this one does not export start; write `export function start(ctx) {...}`")
	}
	src.ctx, err = s.newContext(src)
	return src, err
}

// run runs turns until the source ends or fails.
func (src *source) run(state []byte) error {
	src.out.seal(state, false)
	src.stateSize = len(state)
	src.dog.everyTick(src.out.offer) // so that a long turn does not hold its records back

	turn := func() (err error) {
		src.live = src.parse(state)
		_, err = src.start.call(nil, src.ctx)
		return src.EndTurn(err)
	}
	for {
		fault := src.turn(turn)
		src.dog.rest()
		src.out.flush()
		if fault != nil {
			return src.dog.report(*fault)
		}
		if src.ended {
			return nil
		}
		if err := src.Sleep(); err != nil {
			return src.dog.report(src.fault(0, err))
		}
		if turn = src.FireTimer; src.VirtualStart != 0 {
			src.out.add(record.Record{Data: []byte("null"), Port: WakePort, Time: src.Now().UnixMilli()})
			src.out.seal(src.out.state, false)
			src.out.flush()
		}
	}
}

// turn runs f and seals what it emitted. It returns a fault that ends the source.
func (src *source) turn(f func() error) *frame.Fault {
	src.dog.begin(0)
	var failure error
	thrown := src.Guard(func() { failure = f() })
	err := cmp.Or(thrown, failure)
	if sandbox.IsFatal(err) {
		return new(src.fault(0, err))
	}

	var state []byte
	unsaved := src.Guard(func() { state = src.savedState() })
	if err = cmp.Or(err, unsaved); err != nil {
		fault := src.fault(0, err)
		if fault.Where == "" {
			fault.Where = src.start.where()
		}
		// Records cannot leave without a state to resume from.
		if !src.SkipErrors || unsaved != nil {
			return &fault
		}
		message := fault.Explain(src.Operator, frame.InSource)
		src.Logs.Add("error", func() string { return message })
		src.out.add(record.Record{Data: skipped(message, nil), Port: record.ErrorsPort, Time: src.Now().UnixMilli()})
	}
	src.ended = src.ended || !src.HasTimers()
	src.out.seal(state, src.ended)
	return nil
}

func (src *source) savedState() []byte {
	state := src.stateJSON(src.live, src.stateSize)
	src.stateSize = len(state)
	return state
}

func (src *source) emit(port string, v goja.Value) {
	if src.ended {
		// The record is dropped. The loop that made it may never return.
		src.out.seal(src.savedState(), true)
		src.out.flush()
		return
	}
	full := src.out.add(record.Record{Data: src.arena.write(src.script, v), Port: port, Time: src.Now().UnixMilli()})
	if full || src.stateSize <= smallState {
		src.out.seal(src.savedState(), false)
	}
	src.dog.begin(0)
	if full {
		src.out.flush()
	}
}

func (src *source) meta() goja.Value {
	meta := src.VM.NewObject()
	_ = meta.Set("peer", src.Peer) // cannot fail on a fresh object
	_ = meta.Set("time", src.Now().UnixMilli())
	return meta
}

func (src *source) key() goja.Value       { return goja.Undefined() }
func (src *source) state() goja.Value     { return src.live }
func (src *source) setState(v goja.Value) { src.live = v }
func (src *source) end()                  { src.ended = true }

func (src *source) setTimer(int64) {
	src.Throw("a source has no keys, and so no ctx.setTimer; use setTimeout or setInterval")
}
