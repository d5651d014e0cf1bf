package instance

import (
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/query/step"
)

func TestALargeKeyDoesNotShrinkAStepsJobs(t *testing.T) {
	top := plantest.Topology("in:file k:keyed<in")
	k := top.Operators[1]
	k.Script, k.Key, k.Step = nil, step.KeyField, &step.Step{Version: step.Version, Group: &step.Group{}}
	r := newRig(t, top, "in@a k@a", 2, DefaultLimits)
	r.takeOver(false)
	r.body.(*holder).keys.put("null", make([]byte, DefaultLimits.Outbox), 0)
	r.offer(0, make([]int, 10*firstJob)...)
	first := one[Run](r)
	calls := len(first.Job.Calls)
	r.send(Ran{ID: first.ID, Result: work.Result{Done: calls, Keys: first.Job.Keys}, Took: 200 * time.Millisecond})
	if next := len(one[Run](r).Job.Calls); calls != firstJob || next <= calls {
		t.Errorf("a job of %d calls is followed by one of %d", calls, next)
	}
}
