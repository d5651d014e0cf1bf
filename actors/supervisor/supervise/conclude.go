package supervise

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// settleTime bounds how long a topology that is ending waits for its instances.
const settleTime = 3 * time.Second

// An ending is a finish or a failure that waits for the instances to be still.
// Their last reports complete the counts, and after a failure the records
// before the failing one get the time to reach the sinks.
type ending struct {
	state  wire.State
	reason string
	since  time.Time
	polled time.Time
	still  int // rounds that must yet find no instance busy
}

// conclude ends a topology that is complete or has failed, and reports whether
// it is doing so.
func (s *Supervisor) conclude() bool {
	if s.ending == nil {
		switch failure := s.failure(); {
		case s.view.Complete && s.filesReplaced():
			s.ending = &ending{state: wire.State_STATE_FINISHED, still: 1}
		case failure != "":
			s.ending = &ending{state: wire.State_STATE_FAILED, reason: failure, still: 2}
		default:
			return false
		}
		s.ending.since, s.ending.polled = s.now, s.now
		s.newRound()
	}
	if e := s.ending; s.still(e) && s.head().Update != nil {
		s.decide(&wire.Entry{Change: &wire.Entry_Cutover{Cutover: &wire.Cutover{}}})
	} else if e.still == 0 {
		s.decide(s.end(e.state, e.reason))
	}
	return true
}

// filesReplaced reports whether the sinks that wait for the topology to succeed have
// heard that it has, and have put their files in place.
func (s *Supervisor) filesReplaced() bool {
	return !slices.ContainsFunc(s.view.Stages, func(stage *plan.Stage) bool {
		r := s.tally.report(s.view.Holder(plan.Lane{Origin: stage}).GetId())
		return stage.ReplacesFile() && (!s.current(r) || !r.Ready)
	})
}

// still polls the instances, and reports whether the wait is over.
func (s *Supervisor) still(e *ending) bool {
	if s.now.Sub(e.since) >= settleTime {
		e.still = 0
	}
	instances := slices.DeleteFunc(slices.Clone(s.head().Plan.Instances), func(in *wire.Instance) bool { return !s.present(in) })
	if e.still == 0 || slices.ContainsFunc(instances, func(in *wire.Instance) bool { return !s.current(s.tally.report(in.Id)) }) {
		return e.still == 0
	}
	if e.state == wire.State_STATE_FINISHED {
		e.still = 0
	} else if s.now.Sub(e.polled) >= tick { // a batch may be between two instances when both answer
		if e.still--; slices.ContainsFunc(instances, func(in *wire.Instance) bool { return s.tally.report(in.Id).Busy }) {
			e.still = 2
		}
		e.polled = s.now
		s.newRound()
	}
	return e.still == 0
}

func (s *Supervisor) failure() string {
	for _, in := range s.head().Plan.Instances {
		if failure := s.tally.report(in.Id).GetFailure(); failure != "" && !s.excused(in) {
			return failure
		}
	}
	return s.crashFailure()
}

func (s *Supervisor) end(state wire.State, reason string) *wire.Entry {
	return &wire.Entry{Change: &wire.Entry_End{End: &wire.End{State: state, Reason: reason, Retired: s.tally.retired(nil)}}}
}
