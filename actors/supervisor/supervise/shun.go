package supervise

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Anyone with a link can open a tab, and a tab may be short of anything. So one
// that cannot do its part costs only itself: the work goes to another peer, and
// the topology fails only if there is none.

// standbyPatience is how long a tab may take to get ready, for each 64 MB of state and one more.
const standbyPatience = 15 * time.Second

// shunTabs tells the controller of the tabs that have let a stage down.
func (s *Supervisor) shunTabs() {
	for _, in := range s.head().Plan.Instances {
		r := s.tally.report(in.Id)
		switch due := s.readyBy(in); {
		case s.ownFault(in, r):
			s.shun(in, "could not run it: "+r.Failure)
		case !due.IsZero() && !s.now.Before(due):
			s.shun(in, "did not get ready in time")
		}
	}
}

func (s *Supervisor) shun(in *wire.Instance, why string) {
	if s.present(in) && s.peers.Find(in.Peer).Browser {
		s.controller.Exclude(s.situation(), in, why)
	}
}

// ownFault reports whether an instance has failed in a way that another peer might not.
func (s *Supervisor) ownFault(in *wire.Instance, r *wire.Report) bool {
	return r.GetFailure() != "" && (in.Standby || r.Outgrown) && s.peers.Find(in.Peer).GetBrowser()
}

// excused reports whether a failed instance will be replaced.
func (s *Supervisor) excused(in *wire.Instance) bool {
	if !s.ownFault(in, s.tally.report(in.Id)) {
		return false
	}
	changes := s.schedule(s.surviving(), false)
	s.subscribeToLinks(changes.Subscriptions)
	return !slices.ContainsFunc(changes.Stages[in.Stage].Peers, func(p *wire.Peer) bool { return p.Id == in.Peer })
}

// readyBy returns when a tab's standby is overdue, or zero for any other instance.
// Until then it is unheard, and so the supervisor ticks.
func (s *Supervisor) readyBy(in *wire.Instance) time.Time {
	if !in.Standby || s.tally.report(in.Id).GetReady() || !s.peers.Find(in.Peer).GetBrowser() {
		return time.Time{}
	}
	var state uint64
	for _, old := range s.view.Active(s.view.Stage(in.Stage)) {
		state += min(s.tally.report(old.Id).GetMeter().GetStateBytes(), 1<<30)
	}
	return s.tally.members[in.Id].since.Add(standbyPatience * time.Duration(1+state>>26))
}
