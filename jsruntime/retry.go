package jsruntime

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/child"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

// maxKills is how many workers in a row may be killed from outside without
// getting any further. Beyond it, the killer is likely the kernel, short of the
// memory that the script wants.
const maxKills = 8

// runOnOne runs a job on one worker at a time, replacing those that die.
//
// A worker usually names the call that ended it. When one cannot, the next
// announces each call as it begins. The call to blame is then condemned, and
// the job is run again without it.
func (p *Pool) runOnOne(ctx context.Context, job work.Job) (work.Result, error) {
	select {
	case p.turns <- struct{}{}:
		defer func() { <-p.turns }()
	case <-ctx.Done():
		return work.Result{}, ctx.Err()
	}
	var (
		inquest  = inquest{Job: frame.Job{Job: job}, killedAt: frame.NoCall}
		replaced bool
	)
	for {
		// A worker that died is replaced by a new one, not an idle one: that
		// keeps their number, and no earlier job has filled its memory.
		acquire := p.acquire
		if replaced {
			acquire = p.spawn
		}
		w, err := acquire(ctx)
		if err != nil {
			return work.Result{}, err
		}
		result, begun, err := exchange(ctx, w, &inquest.Job)
		if err == nil {
			p.release(w)
			p.cost[job.Hook].Store(int64(result.Elapsed) / int64(max(result.Done, 1)))
			return inquest.close(result.Result), nil
		}
		p.discard(w)
		death, died := errors.AsType[*child.Death](err)
		if !died {
			return work.Result{}, err
		}
		if !inquest.hear(death, begun) {
			return work.Result{}, errors.New(death.Explain(p.config.Operator, "outside any call"))
		}
		replaced = true
	}
}

// exchange also returns the last call that the worker announced.
func exchange(ctx context.Context, w *child.Process, job *frame.Job) (*frame.Result, int, error) {
	begun := frame.NoCall
	if err := w.Send(ctx, job); err != nil {
		return nil, begun, err
	}
	for {
		m, err := w.Receive(ctx)
		if err != nil {
			return nil, begun, err
		}
		switch m := m.(type) {
		case *frame.Begin:
			begun = m.Call
		case *frame.Result:
			return m, begun, nil
		default:
			return nil, begun, fmt.Errorf("a worker answered a job with %T", m)
		}
	}
}

// An inquest is a job, and what the deaths of its workers have shown.
type inquest struct {
	frame.Job
	unexplained string // the cause of a death that no call has been blamed for
	killedAt    int    // the call during which the last worker was killed
	kills       int    // in a row, during that call
}

// hear takes in a death that followed the announcement of call begun. It
// reports whether another try could end differently.
func (q *inquest) hear(death *child.Death, begun int) bool {
	if death.Killed {
		if begun != q.killedAt {
			q.killedAt, q.kills = begun, 0
		}
		if q.kills++; q.kills < maxKills {
			q.Announce = true
			return true
		}
	}
	fault := death.Fault
	if fault.Call == frame.NoCall {
		if !q.Announce {
			q.Announce, q.unexplained = true, fault.Cause
			return true
		}
		fault.Call = begun
	}
	if fault.Call == frame.NoCall || slices.ContainsFunc(q.Condemned, func(f frame.Fault) bool { return f.Call == fault.Call }) {
		return false
	}
	q.Condemned, q.unexplained = append(q.Condemned, fault), ""
	return true
}

// close finishes the result of the try that succeeded.
func (q *inquest) close(result work.Result) work.Result {
	if q.unexplained != "" {
		result.Logs = append(result.Logs, work.Log{Level: "warn", Text: "a worker was replaced, which resets module variables: " + q.unexplained})
	}
	// States are kept for long, and would keep the whole frame with them.
	for i := range result.Keys {
		result.Keys[i].State = bytes.Clone(result.Keys[i].State)
	}
	return result
}
