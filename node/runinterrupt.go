package node

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// flushIn is how long a run that is quit waits for its sinks. A write to a pipe
// that nobody empties cannot be cancelled.
const flushIn = 2 * time.Second

// countIn is how long a run that is quit may take to count what it drops, and to save its rejects.
const countIn = 10 * time.Second

// echoWithin is how soon another interrupt counts as the same: timeout(1) signals a process, and then its group.
const echoWithin = 100 * time.Millisecond

// awaitInterrupts waits for an interrupt, ends the live sources, and lets the topology deliver what
// it has. It returns an error if the run must be quit instead, as after another interrupt.
func (r *localRun) awaitInterrupts(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-r.options.Interrupts:
	}
	if !slices.ContainsFunc(r.topology.Operators, func(op *topology.Operator) bool { return len(op.From) == 0 && !op.Source.Finite() }) {
		return r.interrupted(api.Status{}) // a file can be read again, so nothing is lost
	}
	for echoes := time.After(echoWithin); echoes != nil; {
		select {
		case <-r.options.Interrupts:
		case <-echoes:
			echoes = nil
		}
	}
	finishing, giveUp := context.WithCancel(ctx)
	go r.finish(finishing)
	select {
	case <-ctx.Done():
	case <-r.options.Interrupts:
	}
	if giveUp(); ctx.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, countIn)
	defer cancel()
	var last api.Status
	select {
	case <-r.deployed:
		last, _ = r.daemon.API.Stop(ctx, r.topology.Name, true) // it is quit all the same
		<-ctx.Done()                                            // follow sees that it has stopped, saves its rejects, and ends it first
	default:
	}
	return r.interrupted(last)
}

// finish ends the live sources. The outcome shows in the status that follow watches.
func (r *localRun) finish(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-r.deployed:
	}
	if status, err := r.daemon.API.Status(ctx, r.topology.Name); err == nil && status.State == api.Pending { // it may never be able to finish
		_, _ = r.daemon.API.Stop(ctx, r.topology.Name, false)
		return
	}
	report(r.options.OnNotice, "Delivering what is under way; interrupt again to quit at once.")
	_, _ = r.daemon.API.Finish(ctx, r.topology.Name)
}

func (r *localRun) interrupted(s api.Status) error {
	if s.Owed > 0 {
		owed := humanize.Comma(int64(s.Owed)) + " " + english.PluralWord(int(s.Owed), "record", "")
		return fmt.Errorf("%s was interrupted, and has dropped %s that a sink had yet to get", r.topology.Name, owed)
	}
	return fmt.Errorf("%s was interrupted before the end of its input", r.topology.Name)
}
