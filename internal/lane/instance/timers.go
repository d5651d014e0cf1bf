package instance

// The timers that scripts set. Those of one operator all go by the wall clock, or all by event time.

import (
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// eventTimers is what a keyed role needs for a script whose timers go by event time.
type eventTimers struct {
	scripted bool  // it runs one
	lateness int64 // the most that a source upstream states
	latest   int64 // event time that it has seen
}

func newEventTimers(h *holder) eventTimers {
	e := eventTimers{scripted: h.stage.Script() != nil && h.stage.EventTimers(), latest: record.Dawn}
	for _, s := range h.place.Upstream(h.stage) {
		if s.Op.Time != nil {
			e.lateness = max(e.lateness, s.Op.Time.Lateness.Milliseconds())
		}
	}
	return e
}

// beforeTimers returns the start of runs that can be handled before any timer, or else the keys
// whose timers come first. Watermarks come only at the ends of batches, and so a record could
// replace a timer that is long overdue. A key is taken once, since its call may set another.
func (k *keyed) beforeTimers(runs []lane.Run) (before []lane.Run, due []string) {
	taken := map[string]bool{}
	for n, run := range runs {
		for i := range run.Records {
			call, first := &run.Records[i], n == 0 && run.Records[i].Offset == run.Records[0].Offset
			key := string(k.keyer.Key(call.Data))
			timer := k.keys.get(key).Timer
			switch overdue := timer != 0 && timer <= call.Time-k.lateness; {
			case first && overdue && !slices.Contains(due, key):
				due = append(due, key)
			case !first && (overdue || taken[key] || len(due) > 0):
				return lane.RunsBefore(runs, n, call.Offset), due
			}
			taken[key], k.latest = true, max(k.latest, call.Time)
		}
	}
	return runs, due
}

// convertTimers gives the timers that a script has set the form in which they are kept, and
// fails the instance if one is of the wrong kind.
func (k *keyed) convertTimers(j *job, keys []work.KeyState) (ok bool) {
	for n := range keys {
		timer, was := &keys[n].Timer, j.Keys[n].Timer
		if k.stage.Script() == nil || *timer == 0 || *timer == was {
			continue
		}
		at, inEventTime := work.EventTime(*timer)
		switch fired := j.Hook == work.OnTimer; {
		case inEventTime != k.scripted:
			k.fail(fmt.Sprintf("operator %s: its timers go by event time if its code spells out setTimer({at: …}), "+
				"and otherwise by the clock; it cannot have both kinds", k.stage.Name))
			return false
		case !inEventTime: // it went by the system's clock. If that was set meanwhile, it comes early rather than late
			*timer += min(j.ahead, k.wall.ahead).Milliseconds()
		case fired && k.inbox.Ended() && was > k.latest: // or one that sets the next would never end
			*timer = 0
		default:
			if fired {
				at = max(at, was+1)
			}
			if *timer = at; at == 0 {
				*timer = 1
			}
		}
	}
	return true
}
