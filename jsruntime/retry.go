package jsruntime

import (
	"context"
	"errors"
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/child"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

// runOnOne runs a job on one copy at a time, replacing those that die.
//
// A worker usually names the call that ended a copy. When one cannot, the next
// announces each call as it begins. The call to blame is then condemned, and
// the job is run again without it.
func (s *Script) runOnOne(ctx context.Context, job work.Job) (work.Result, error) {
	select {
	case s.turns <- struct{}{}:
		defer func() { <-s.turns }()
	case <-ctx.Done():
		return work.Result{}, ctx.Err()
	}
	var (
		diagnosis = diagnosis{Job: frame.Job{Job: job}, killedAt: frame.NoCall}
		replaced  bool
	)
	for {
		// A copy that died is replaced by a new one, not an idle one: that
		// keeps their number, and no earlier job has filled its memory.
		acquire := s.acquire
		if replaced {
			acquire = s.load
		}
		c, err := acquire(ctx)
		if err != nil {
			return work.Result{}, err
		}
		result, begun, err := exchange(ctx, c, &diagnosis.Job)
		if err == nil {
			s.release(c)
			s.cost[job.Hook].Store(int64(result.Elapsed) / int64(max(result.Done, 1)))
			return diagnosis.finish(result.Result), nil
		}
		s.discard(c)
		death, died := errors.AsType[*child.Death](err)
		if !died {
			return work.Result{}, err
		}
		if !diagnosis.addDeath(death, begun) {
			return work.Result{}, errors.New(death.Explain(s.config.Operator, "outside any call"))
		}
		replaced = true
	}
}

// exchange also returns the last call that the worker announced.
func exchange(ctx context.Context, c *child.Copy, job *frame.Job) (*frame.Result, int, error) {
	begun := frame.NoCall
	c.Send(job)
	for {
		m, err := c.Receive(ctx)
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
