package jsruntime

import (
	"context"
	"errors"
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/child"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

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
		diagnosis = diagnosis{Job: frame.Job{Job: job}, killedAt: frame.NoCall}
		replaced  bool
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
		result, begun, err := exchange(ctx, w, &diagnosis.Job)
		if err == nil {
			p.release(w)
			p.cost[job.Hook].Store(int64(result.Elapsed) / int64(max(result.Done, 1)))
			return diagnosis.finish(result.Result), nil
		}
		p.discard(w)
		death, died := errors.AsType[*child.Death](err)
		if !died {
			return work.Result{}, err
		}
		if !diagnosis.addDeath(death, begun) {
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
