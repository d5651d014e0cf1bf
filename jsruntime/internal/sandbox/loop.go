package sandbox

import (
	"container/heap"
	"errors"
	"slices"
	"time"

	"github.com/dop251/goja"
)

// A turn is one entry into the script, with the promise jobs that follow it.

var errNeverSettles = errors.New("the script's promise can never settle, as nothing is left to run; resolve or reject it on every path")

// EndTurn returns err, or else the first rejection that the turn left unhandled.
func (s *Sandbox) EndTurn(err error) error {
	if len(s.unhandled) == 0 {
		return err
	}
	reason := s.unhandled[0].Result()
	s.unhandled = nil
	if err != nil {
		return err
	}
	return s.exception(reason)
}

func (s *Sandbox) trackRejection(p *goja.Promise, op goja.PromiseRejectionOperation) {
	if op == goja.PromiseRejectionReject {
		s.unhandled = append(s.unhandled, p)
	} else if i := slices.Index(s.unhandled, p); i >= 0 {
		s.unhandled = slices.Delete(s.unhandled, i, i+1)
	}
}

// Await runs the event loop until v, which a function has just returned, is
// final: a promise until it settles, anything else until no timer is left. It
// must be called under Guard.
func (s *Sandbox) Await(v goja.Value) (goja.Value, error) {
	promise, err := s.asPromise(v)
	for err = s.EndTurn(err); err == nil; err = s.FireTimer() {
		switch {
		case promise == nil && !s.HasTimers():
			return v, nil
		case promise == nil:
		case promise.State() == goja.PromiseStateFulfilled:
			return promise.Result(), nil
		case promise.State() == goja.PromiseStateRejected:
			return nil, s.exception(promise.Result())
		case !s.HasTimers():
			return nil, errNeverSettles
		}
		if err := s.Sleep(); err != nil {
			return nil, err
		}
	}
	return nil, err
}

// asPromise returns nil unless v is a thenable.
func (s *Sandbox) asPromise(v goja.Value) (*goja.Promise, error) {
	o, ok := v.(*goja.Object)
	if !ok {
		return nil, nil
	}
	if _, thenable := goja.AssertFunction(o.Get("then")); !thenable {
		return nil, nil
	}
	v, err := s.resolve(nil, o)
	if err != nil {
		return nil, err
	}
	promise, _ := v.Export().(*goja.Promise)
	return promise, nil
}

// HasTimers reports whether a callback is waiting for its time.
func (s *Sandbox) HasTimers() bool { return len(s.timers.queue) > 0 }

// CancelTimers drops every timer.
func (s *Sandbox) CancelTimers() { s.timers.queue, s.timers.byID = nil, nil }

// Sleep waits until the first timer is due. There must be one.
func (s *Sandbox) Sleep() error {
	if due := s.timers.queue[0].due; !s.virtual.IsZero() && due.After(s.virtual) {
		s.virtual = due
	}
	select {
	case <-time.After(s.timers.queue[0].due.Sub(s.Now())):
		return nil
	case <-s.interrupted:
		return errInterrupted
	}
}

// FireTimer runs the first timer's callback, as one turn.
func (s *Sandbox) FireTimer() error {
	t := s.timers.queue[0]
	if t.period == 0 {
		s.timers.remove(t.id)
	} else {
		// An interval keeps its pace, but does not make up for turns it missed.
		t.due = t.due.Add(t.period)
		if now := s.Now(); t.due.Before(now) {
			t.due = now
		}
		heap.Fix(&s.timers.queue, 0)
	}
	_, err := t.callback(nil, t.args...)
	return s.EndTurn(err)
}
