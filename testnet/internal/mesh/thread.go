package mesh

import (
	"errors"
	"runtime"
)

// A thread is an OS thread that runs only what it is given.
//
// On Linux, namespaces belong to threads, and processes and sockets are born in
// those of the thread that makes them. So a thread can stand for a machine. Its
// namespaces have no name, and the kernel removes them when it ends.
type thread struct {
	calls  chan func()
	closed chan struct{}
}

func newThread() *thread {
	t := &thread{calls: make(chan func()), closed: make(chan struct{})}
	locked := make(chan struct{})
	go t.serve(locked)
	<-locked
	return t
}

func (t *thread) serve(locked chan<- struct{}) {
	runtime.LockOSThread() // for good, so that the thread ends with the goroutine
	if onMainThread() {
		// That one never ends. While we hold it, the next try cannot get it.
		defer runtime.UnlockOSThread()
		next := make(chan struct{})
		go t.serve(next)
		<-next
		close(locked)
		return
	}
	close(locked)
	for {
		select {
		case call := <-t.calls:
			call()
		case <-t.closed:
			return
		}
	}
}

func (t *thread) do(f func() error) error {
	result := make(chan error)
	select {
	case t.calls <- func() { result <- f() }:
		return <-result
	case <-t.closed:
		return errors.New("the mesh is closed")
	}
}

func (t *thread) close() { close(t.closed) }
