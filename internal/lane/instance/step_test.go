package instance

import (
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestALargeKeyDoesNotShrinkAStepsJobs(t *testing.T) {
	top := plantest.Topology("in:file k:keyed<in")
	k := top.Operators[1]
	k.Script, k.Key, k.Step = nil, step.KeyField, &step.Step{Version: step.Version, Group: &step.Group{}}
	r := newRig(t, top, "in@a k@a", 2, DefaultLimits)
	r.takeOver(false)
	r.body.(*holder).keys.load([]*wire.KeyState{{Key: "null", State: make([]byte, DefaultLimits.Outbox)}})
	r.offer(0, make([]int, 10*firstJob)...)
	first := one[Run](r)
	calls := len(first.Job.Calls)
	r.send(Ran{ID: first.ID, Result: work.Result{Done: calls, Keys: first.Job.Keys}, Took: 200 * time.Millisecond})
	if next := len(one[Run](r).Job.Calls); calls != firstJob || next <= calls {
		t.Errorf("a job of %d calls is followed by one of %d", calls, next)
	}
}

func TestAfterAMergeEachPartitionKeepsItsOwnWatermark(t *testing.T) {
	top := plantest.Topology("in:file k:keyed<in")
	k := top.Operators[1]
	k.Script, k.Key, k.Step = nil, "k", &step.Step{Version: step.Version, Group: &step.Group{Size: 1000, Slide: 1000}}
	top.Operators[0].Time = &topology.Time{Field: "k"} // so that it needs no clock stage
	k.Partitions = 4
	r := newRig(t, top, "in@a k@a", 2, DefaultLimits)
	r.takeOver(false)
	h := r.body.(*holder)
	ahead := h.unitOf("0")
	h.units[ahead].Clocks = map[string]*wire.Clock{ownClock: {Running: true, Watermark: 5000}}
	r.offer(0, 0, 1, 2, 3, 4, 5, 6, 7)

	job, others := one[Run](r).Job, 0
	for _, call := range job.Calls {
		want := int64(5000)
		if h.unitOf(job.Keys[call.Key].Key) != ahead {
			want, others = record.Dawn, others+1
		}
		if got := max(call.Behind(), job.Watermark); got != want {
			t.Errorf("%s is judged by the watermark %d, and not %d", call.Data, got, want)
		}
	}
	if others == 0 {
		t.Error("all the keys are in one partition")
	}
}
