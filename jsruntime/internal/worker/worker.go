// Package worker is the process in which a script runs.
//
// A worker answers the messages of package frame. It polices its own script:
// when a call outlasts the timeout, overflows the stack or takes too much
// memory, the worker names the call in a Fault and ends. It also ends as soon
// as its input closes, whatever the script is doing.
package worker

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/sandbox"
)

// Serve turns this process into a worker. The process must exit when it
// returns, since the script may still be running.
func Serve(in io.Reader, out io.Writer) error {
	if err := confine(); err != nil {
		return fmt.Errorf("capping the worker's memory: %w", err)
	}
	var (
		requests = make(chan frame.Message, 1)
		ended    = make(chan error, 3)
		dog      = newWatchdog(out)
	)
	go func() { ended <- receive(bufio.NewReader(pollable(in)), requests) }()
	go func() { ended <- dog.patrol() }()
	go func() { ended <- serve(requests, dog) }()
	return <-ended
}

func receive(in io.Reader, requests chan<- frame.Message) error {
	for {
		m, err := frame.Read(in)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil // the daemon has finished with this worker, or died
		}
		if err != nil {
			return err
		}
		requests <- m
	}
}

// A script is an evaluated module, and what running it takes.
type script struct {
	*sandbox.Sandbox
	*frame.Load
	dog *watchdog
}

func serve(requests <-chan frame.Message, dog *watchdog) error {
	load, ok := (<-requests).(*frame.Load)
	if !ok {
		return errors.New("the first message to a worker must load a script")
	}
	box, err := sandbox.New(load.Code)
	if err == nil {
		err = box.Install(load.Libraries, load.Zone)
	}
	if err != nil {
		return dog.report(frame.Fault{Call: frame.NoCall, Cause: err.Error()})
	}
	s := &script{Sandbox: box, Load: load, dog: dog}

	dog.guard(box, max(load.Timeout, frame.MinLoadTime))
	dog.begin(frame.NoCall)
	if err := box.Evaluate(); err != nil {
		return dog.report(s.fault(frame.NoCall, err))
	}
	dog.rest()
	dog.guard(box, load.Timeout)

	if load.Source {
		return serveSource(s, requests)
	}
	return serveJobs(s, requests)
}

// fault describes an error of the script.
func (s *script) fault(call int, err error) frame.Fault {
	cause, where := s.Describe(err)
	return frame.Fault{Call: call, Cause: cause, Where: where}
}
