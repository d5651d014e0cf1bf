// Package sandbox is the JavaScript world of one script: a goja runtime, the
// globals that operators are promised, and an event loop for their timers.
// Nothing in it reaches a file, the network or a process.
//
// A Sandbox belongs to one goroutine, except for Interrupt and Logs. It bounds
// neither time nor memory: that takes the process around it.
package sandbox

import (
	"errors"
	"fmt"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/bundle"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/jsonjs"
)

// maxCallDepth is about what V8 allows.
const maxCallDepth = 10_000

var errInterrupted = errors.New("interrupted")

// A Sandbox holds one script.
type Sandbox struct {
	VM   *goja.Runtime
	JSON *jsonjs.Codec
	Logs Logbook

	script      *bundle.Script
	program     *goja.Program
	interrupted chan struct{}

	guard   goja.Callable // calls guarded
	guarded func()
	text    goja.Callable // Function.prototype.toString, before any script could replace it

	virtual   time.Time // zero for the real clock
	timers    timers
	resolve   goja.Callable   // Promise.resolve
	unhandled []*goja.Promise // rejected in this turn, with no handler so far
}

// New compiles a bundle, and runs none of it.
func New(code []byte) (*Sandbox, error) {
	script, err := bundle.Open(code)
	if err != nil {
		return nil, err
	}
	program, err := script.Compile()
	if err != nil {
		return nil, err
	}
	vm := goja.New()
	vm.SetMaxCallStackSize(maxCallDepth)
	vm.SetParserOptions(parser.WithDisableSourceMaps) // or eval could read files
	s := &Sandbox{VM: vm, JSON: jsonjs.New(vm), script: script, program: program, interrupted: make(chan struct{})}
	s.guard, _ = goja.AssertFunction(s.Func(func(goja.FunctionCall) { s.guarded() }))
	s.text, _ = goja.AssertFunction(vm.Get("Function").ToObject(vm).Get("toString"))
	vm.SetTimeSource(s.Now)
	vm.SetPromiseRejectionTracker(s.trackRejection)
	if err := s.installGlobals(); err != nil {
		return nil, fmt.Errorf("setting up the script's globals: %w", err)
	}
	return s, nil
}

// Now returns the time that the script sees.
func (s *Sandbox) Now() time.Time {
	if s.virtual.IsZero() {
		return time.Now()
	}
	return s.virtual
}

// SetNow stops the script's clock at a time. From then on it moves only by sleeping, which takes no real time.
func (s *Sandbox) SetNow(unixMs int64) { s.virtual = time.UnixMilli(unixMs) }

// Evaluate runs the module's top level.
func (s *Sandbox) Evaluate() error {
	_, err := s.VM.RunProgram(s.program)
	return s.EndTurn(err)
}

// Export returns what the evaluated module exports under name, or nil.
func (s *Sandbox) Export(name string) goja.Value {
	exports, ok := s.VM.Get(bundle.Global).(*goja.Object)
	if !ok {
		return nil
	}
	return exports.Get(name)
}

// Guard runs f, which may touch the script's values, and returns the exception
// that it panics with, if any.
func (s *Sandbox) Guard(f func()) error {
	s.guarded = f
	_, err := s.guard(nil)
	return err
}

// Func makes a JavaScript function that returns undefined.
func (s *Sandbox) Func(f func(goja.FunctionCall)) goja.Value {
	return s.VM.ToValue(func(call goja.FunctionCall) goja.Value {
		f(call)
		return goja.Undefined()
	})
}

// Throw throws a TypeError, from a native function or under Guard.
func (s *Sandbox) Throw(format string, args ...any) {
	panic(s.VM.NewTypeError("%s", fmt.Sprintf(format, args...)))
}

// Interrupt stops the script for good, as soon as it next runs JavaScript or
// waits. It may be called once, from any goroutine.
func (s *Sandbox) Interrupt() {
	s.VM.Interrupt(errInterrupted)
	close(s.interrupted)
}
