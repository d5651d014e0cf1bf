package supervise

import (
	"time"

	"github.com/dustin/go-humanize"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// How long a trouble lasts before the mesh is told. Most pass sooner.
const (
	downAfter    = 5 * time.Second
	pendingAfter = 10 * time.Second
)

// A buffer is nearly full from the first share of its size on, until it is below the second.
const (
	nearlyFull = 0.8
	roomyAgain = 0.5
)

// An alarm is a trouble that is announced once, however long it lasts.
type alarm struct {
	due    time.Time // zero while there is no trouble
	raised bool
}

// sound notes that the trouble is there, and reports whether it is time to announce it.
func (a *alarm) sound(now time.Time, after time.Duration) bool {
	if a.due.IsZero() {
		a.due = now.Add(after)
	}
	news := !a.raised && !now.Before(a.due)
	a.raised = a.raised || news
	return news
}

// clear notes that the trouble is over, and reports whether it had been announced.
func (a *alarm) clear() (raised bool) {
	raised, *a = a.raised, alarm{}
	return raised
}

func (an *announcer) alarm(stage string) *alarm {
	if an.alarms[stage] == nil {
		an.alarms = with(an.alarms, stage, &alarm{})
	}
	return an.alarms[stage]
}

// announcePending tells of a topology that has no peer to run on. blocked says why, or is empty.
func (an *announcer) announcePending(blocked string) {
	if blocked == "" || an.head().State != wire.State_STATE_RUNNING {
		an.alarm("").clear()
	} else if an.alarm("").sound(an.now, pendingAfter) {
		an.event("pending", "", "%s", blocked)
	}
}

// announceTroubles tells of a connector or lookup that cannot reach its server, and of a buffer that is nearly full.
func (an *announcer) announceTroubles(stage *plan.Stage) {
	instances := an.view.Active(stage)
	working := 0
	for _, in := range instances {
		r := an.tally.report(in.Id)
		switch b, h := r.GetBacklog(), r.GetHealth(); {
		case an.peers.Find(in.Peer).GetBrowser(): // a guest raises no alarm
		case stage.Buffer != nil && b != nil && (b.Full || float64(b.Bytes) >= nearlyFull*float64(stage.Buffer.Max)):
			if an.alarm(stage.Name).sound(an.now, 0) {
				an.event("buffer", in.Peer, "the buffer of %s is nearly full: it holds %s of %s",
					stage.Op.Name, humanize.IBytes(uint64(b.Bytes)), humanize.IBytes(uint64(stage.Buffer.Max)))
			}
		case stage.Buffer != nil && b != nil && float64(b.Bytes) < roomyAgain*float64(stage.Buffer.Max):
			an.alarm(stage.Name).clear()
		case h.GetState() == wire.Health_STATE_RETRYING:
			if an.alarm(stage.Name).sound(an.now, downAfter) {
				an.event("down", in.Peer, "%s is down, and tries again: %s", stage.Name, h.LastError)
			}
			return
		case h.GetState() == wire.Health_STATE_OK:
			working++
		}
	}
	if working > 0 && working == len(instances) && an.alarm(stage.Name).clear() {
		an.event("up", instances[0].Peer, "%s works again", stage.Name)
	}
}
