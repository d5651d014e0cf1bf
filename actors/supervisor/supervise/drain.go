package supervise

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// drainPatience is how long a halt waits for records that do not move.
const drainPatience = 10 * time.Second

// A drain tracks the progress of a wire.Halt, which waits for the lanes to empty.
type drain struct {
	turn, progress uint64
	moved, polled  time.Time
}

// drained ends a halt whose lanes are empty or stuck, and reports whether it is doing so.
// Until then the topology is planned as ever, so it drains through any fault.
func (en *ender) drained() bool {
	halt, d := en.head().Halt, &en.drain
	if !halt.Pauses() {
		return false
	}
	if d.turn != halt.Turn || d.progress != en.view.Progress {
		d.turn, d.progress, d.moved = halt.Turn, en.view.Progress, en.now
	}
	end := en.end(halt.Outcome, "")
	switch {
	case halt.Now || en.now.Sub(d.moved) >= drainPatience:
	case en.view.Drained && !slices.ContainsFunc(en.head().Plan.Instances, en.stillReads):
		end.GetEnd().IfDrained = true // the view may be older than the sources' reports
	default:
		if en.now.Sub(d.polled) >= askAgain { // a report may be lost
			d.polled = en.now
			en.assigner.newRound()
		}
		return false
	}
	en.decide(end)
	return !end.GetEnd().IfDrained
}

// stillReads reports whether an instance is a source that has yet to say that it has halted.
func (en *ender) stillReads(in *wire.Instance) bool {
	return !in.Standby && en.present(in) && en.view.Stage(in.Stage).Kind == plan.Source && en.tally.report(in.Id).GetHalted() != en.head().Halt.Turn
}
