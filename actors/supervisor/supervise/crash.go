package supervise

import (
	"fmt"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// An instance that panics is replaced, like one whose peer has died. If a stage's instances
// do so maxCrashes times within crashWindow, its input is likely the cause, and the topology fails.
const (
	maxCrashes  = 5
	crashWindow = time.Minute
)

// crashes are the instances that have lately panicked, oldest first.
type crashes []crash

type crash struct {
	*wire.Instance
	at time.Time
}

func (cs crashes) has(id uint64) bool {
	return slices.ContainsFunc(cs, func(c crash) bool { return c.Id == id })
}

// repeated returns the last crash of a stage that has had too many, or nil.
func (cs crashes) repeated() *wire.Instance {
	counts := map[string]int{}
	for _, c := range cs {
		if counts[c.Stage]++; counts[c.Stage] == maxCrashes {
			return c.Instance
		}
	}
	return nil
}

func (s *Supervisor) takeCrash(peer string, id uint64) {
	switch in := s.view.Instance(id); {
	case in == nil:
		s.assigner.assign(peer) // which has missed the plan that drops it
	case in.Peer == peer && !s.crashes.has(id):
		s.crashes = slices.DeleteFunc(s.crashes, func(c crash) bool { return s.now.Sub(c.at) > crashWindow && s.view.Instance(c.Id) == nil })
		s.crashes = append(s.crashes, crash{in, s.now})
		s.event("lost", peer, "%s has met a bug in wlsp2p on %s, and is started anew", in.Stage, s.peers.Name(peer))
	}
}

// crashFailure says why the topology must fail for its crashes, or nothing.
func (en *ender) crashFailure() string {
	if in := en.crashes.repeated(); in != nil {
		return fmt.Sprintf("wlsp2p has a bug in operator %s, which has crashed %d times; the log of %s has the details", in.Stage, maxCrashes, en.peers.Name(in.Peer))
	}
	return ""
}
