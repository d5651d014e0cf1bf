package supervise

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// drainPatience is how long a halt waits for records that do not move.
const drainPatience = 10 * time.Second

// A drain is the supervisor's watch over a wire.Halt.
type drain struct {
	turn, progress uint64
	moved, polled  time.Time
}

// drained ends a halt whose lanes are empty or stuck, and reports whether it is doing so.
// Until then the topology is planned as ever, so it drains through any fault.
func (s *Supervisor) drained() bool {
	halt, d := s.head().Halt, &s.drain
	if !halt.Pauses() {
		return false
	}
	if d.turn != halt.Turn || d.progress != s.view.Progress {
		d.turn, d.progress, d.moved = halt.Turn, s.view.Progress, s.now
	}
	end := s.end(halt.Outcome, "")
	switch {
	case halt.Now || s.now.Sub(d.moved) >= drainPatience:
	case s.view.Drained && !slices.ContainsFunc(s.head().Plan.Instances, s.stillReads):
		end.GetEnd().IfDrained = true // the view may be older than the sources' reports
	default:
		if s.now.Sub(d.polled) >= askAgain { // a report may be lost
			d.polled = s.now
			s.newRound()
		}
		return false
	}
	s.decide(end)
	return !end.GetEnd().IfDrained
}

// stillReads reports whether an instance is a source that has yet to say that it has halted.
func (s *Supervisor) stillReads(in *wire.Instance) bool {
	return !in.Standby && s.present(in) && s.view.Stage(in.Stage).Kind == plan.Source && s.tally.report(in.Id).GetHalted() != s.head().Halt.Turn
}
