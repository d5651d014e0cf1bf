package worker

import (
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/sandbox"
)

// A script is an evaluated module, and what running it takes.
type script struct {
	*sandbox.Sandbox
	*frame.Load
	dog   *watchdog
	alone func() bool // in its worker

	requests chan frame.Message // the daemon sends one at a time
	window   window             // of a source
}

func newScript(w *worker, number int, load *frame.Load) *script {
	s := &script{Load: load, alone: w.alone, requests: make(chan frame.Message, 1)}
	s.dog = newWatchdog(func(m frame.Message) error { return w.out.write(number, m) })
	s.window.widened = make(chan struct{}, 1)
	return s
}

// take takes a message from the daemon, on the goroutine that reads them all.
func (s *script) take(m frame.Message) {
	switch m := m.(type) {
	case *frame.Unload:
		s.dog.dismiss()
	case *frame.More:
		s.window.widen(m.Chunks)
	default:
		s.requests <- m
	}
}

// next waits for a request, and returns nil if the script has been stopped.
func (s *script) next() frame.Message {
	select {
	case m := <-s.requests:
		return m
	case <-s.dog.halted:
		_ = s.dog.report(frame.Fault{}) // a verdict may have come just as its last call ended
		return nil
	}
}

// serve runs the script until it ends, fails or is unloaded.
func (s *script) serve() (err error) {
	if s.Sandbox, err = sandbox.New(s.Code); err == nil {
		err = s.Install(s.Libraries, s.Zone)
	}
	if err != nil {
		return s.dog.report(frame.Fault{Call: frame.NoCall, Cause: err.Error()})
	}
	if s.Libraries = nil; s.VirtualStart != 0 {
		s.SetNow(s.VirtualStart)
	}

	s.dog.guard(s.Sandbox, max(s.Timeout, frame.MinLoadTime))
	s.dog.begin(frame.NoCall)
	if err := s.Evaluate(); err != nil {
		return s.dog.report(s.fault(frame.NoCall, err))
	}
	s.dog.rest()
	s.dog.guard(s.Sandbox, s.Timeout)

	if s.Source {
		return serveSource(s)
	}
	return serveJobs(s)
}

// fault describes an error of the script.
func (s *script) fault(call int, err error) frame.Fault {
	cause, where := s.Describe(err)
	return frame.Fault{Call: call, Cause: cause, Where: where}
}
