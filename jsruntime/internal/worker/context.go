package worker

import (
	"errors"
	"math"

	"github.com/dop251/goja"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
)

// maxPort bounds the name of a side output, in bytes.
const maxPort = 256

// A scope is what lies behind a script's ctx: an operator or a source. Its
// methods throw when the script asks for what that kind of script lacks.
type scope interface {
	emit(port string, v goja.Value)
	meta() goja.Value
	key() goja.Value
	state() goja.Value
	setState(goja.Value)
	setTimer(due int64) // in Unix milliseconds, or a work.EventTimer; 0 drops it
	end()
}

// newContext makes the one ctx that all calls share.
func (s *script) newContext(in scope) (*goja.Object, error) {
	params := goja.Value(s.VM.NewObject())
	if len(s.Params) > 0 && string(s.Params) != "null" {
		var err error
		if params, err = s.JSON.Parse(string(s.Params)); err != nil {
			return nil, errors.New("its params are " + err.Error())
		}
	}
	ctx := s.VM.NewObject()
	method := func(name string, f func(goja.FunctionCall)) error { return ctx.Set(name, s.Func(f)) }
	accessor := func(name string, get func() goja.Value, set goja.Value) error {
		getter := s.VM.ToValue(func(goja.FunctionCall) goja.Value { return get() })
		return ctx.DefineAccessorProperty(name, getter, set, goja.FLAG_FALSE, goja.FLAG_FALSE)
	}
	emit := func(port string, v goja.Value) {
		if !goja.IsUndefined(v) {
			in.emit(port, v)
		}
	}
	return ctx, errors.Join(
		ctx.Set("params", params),
		accessor("meta", in.meta, nil),
		accessor("key", in.key, nil),
		accessor("state", in.state, s.Func(func(call goja.FunctionCall) { in.setState(call.Argument(0)) })),
		method("emit", func(call goja.FunctionCall) { emit("", call.Argument(0)) }),
		method("emitTo", func(call goja.FunctionCall) { emit(s.port(call.Argument(0)), call.Argument(1)) }),
		method("setTimer", func(call goja.FunctionCall) { in.setTimer(s.due(call.Argument(0))) }),
		method("clearTimer", func(goja.FunctionCall) { in.setTimer(0) }),
		method("end", func(goja.FunctionCall) { in.end() }),
	)
}

func (s *script) port(name goja.Value) string {
	if !goja.IsString(name) || name.String() == "" || len(name.String()) > maxPort {
		s.Throw("ctx.emitTo takes the name of a side output (1 to %d bytes), then the record", maxPort)
	}
	return name.String()
}

func (s *script) due(delay goja.Value) int64 {
	const maxDelay = 1 << 52 // keeps the sum exact in JavaScript too
	if options, ok := delay.(*goja.Object); ok {
		at := options.Get("at")
		if !goja.IsNumber(at) || !(math.Abs(at.ToFloat()) <= work.MaxEventTime) {
			s.Throw("ctx.setTimer takes {at: an event time in Unix milliseconds}, or a delay")
		}
		return work.EventTimer(int64(math.Ceil(at.ToFloat())))
	}
	ms := delay.ToFloat()
	if !goja.IsNumber(delay) || math.IsNaN(ms) || ms > maxDelay {
		s.Throw("ctx.setTimer takes a finite number of milliseconds")
	}
	return s.Now().UnixMilli() + int64(math.Ceil(max(ms, 0)))
}
