package supervise

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// settleTime bounds how long a topology that is ending waits for its instances.
const settleTime = 3 * time.Second

// An ender ends a topology that has finished, has failed, or is being stopped.
type ender struct {
	*shared
	assigner *assigner
	tabs     *tabChecker

	ending *ending // under way, or nil
	drain  drain
}

// An ending is a finish or a failure that waits for the instances to be still.
// Their last reports complete the counts, and after a failure the records
// before the failing one get the time to reach the sinks.
type ending struct {
	state   wire.State
	reason  string
	failure *wire.Failure
	since   time.Time
	polled  time.Time
	still   int // rounds that must yet find no instance busy
}

// conclude ends a topology that is complete or has failed, and reports whether
// it is doing so.
func (en *ender) conclude() bool {
	if en.ending == nil {
		switch reason, failure := en.failure(); {
		case en.view.Complete && en.filesReplaced():
			en.ending = &ending{state: wire.State_STATE_FINISHED, still: 1}
		case reason != "":
			en.ending = &ending{state: wire.State_STATE_FAILED, reason: reason, failure: failure, still: 2}
		default:
			return false
		}
		en.ending.since, en.ending.polled = en.now, en.now
		en.assigner.newRound()
	}
	if e := en.ending; en.awaitIdle(e) && en.head().Update != nil {
		en.decide(&wire.Entry{Change: &wire.Entry_Cutover{Cutover: &wire.Cutover{}}})
	} else if e.still == 0 {
		end := en.end(e.state, e.reason)
		end.GetEnd().Failure = e.failure
		en.decide(end)
	}
	return true
}

// filesReplaced reports whether the sinks that wait for the topology to succeed have
// heard that it has, and have put their files in place.
func (en *ender) filesReplaced() bool {
	return !slices.ContainsFunc(en.view.Stages, func(stage *plan.Stage) bool {
		r := en.tally.report(en.view.Holder(plan.Lane{Origin: stage}).GetId())
		return stage.ReplacesFile() && (!en.assigner.current(r) || !r.Ready)
	})
}

// awaitIdle polls the instances, and reports whether the wait is over.
func (en *ender) awaitIdle(e *ending) bool {
	if en.now.Sub(e.since) >= settleTime {
		e.still = 0
	}
	instances := slices.DeleteFunc(slices.Clone(en.head().Plan.Instances), func(in *wire.Instance) bool { return !en.present(in) })
	if e.still == 0 || slices.ContainsFunc(instances, func(in *wire.Instance) bool { return !en.assigner.current(en.tally.report(in.Id)) }) {
		return e.still == 0
	}
	if e.state == wire.State_STATE_FINISHED {
		e.still = 0
	} else if en.now.Sub(e.polled) >= tick { // a batch may be between two instances when both answer
		if e.still--; slices.ContainsFunc(instances, func(in *wire.Instance) bool { return en.tally.report(in.Id).Busy }) {
			e.still = 2
		}
		e.polled = en.now
		en.assigner.newRound()
	}
	return e.still == 0
}

// failure says why the topology has failed, and where if that is known. The reason is empty if it has not.
func (en *ender) failure() (reason string, _ *wire.Failure) {
	for _, in := range en.head().Plan.Instances {
		if r := en.tally.report(in.Id); r.GetFailure() != "" && !en.tabs.willBeReplaced(in) {
			return r.Failure, &wire.Failure{Operator: en.view.Stage(in.Stage).Op.Name, Record: r.FailedRecord}
		}
	}
	return en.crashFailure(), nil
}

func (en *ender) end(state wire.State, reason string) *wire.Entry {
	return &wire.Entry{Change: &wire.Entry_End{End: &wire.End{State: state, Reason: reason, Retired: en.tally.retired(nil)}}}
}
