package supervise

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// standbyPatience is how long a tab may take to get ready, for each 64 MB of state and one more.
const standbyPatience = 15 * time.Second

// A tabChecker keeps stages off the tabs that fail to run them. Anyone with a link can open a
// tab, and a tab may be short of anything. So its work goes to another peer, and the topology
// fails only if there is none.
type tabChecker struct {
	*shared
	scheduling *scheduling
	planner    *planner
}

// excludeFailed tells the controller of the tabs that have failed to run a stage, or to get ready in
// time.
func (tc *tabChecker) excludeFailed() {
	for _, in := range tc.head().Plan.Instances {
		r := tc.tally.report(in.Id)
		switch due := tc.readyBy(in); {
		case tc.ownFault(in, r):
			tc.exclude(in, "could not run it: "+r.Failure)
		case !due.IsZero() && !tc.now.Before(due):
			tc.exclude(in, "did not get ready in time")
		}
	}
}

func (tc *tabChecker) exclude(in *wire.Instance, why string) {
	if tc.present(in) && tc.peers.Find(in.Peer).Browser {
		tc.scheduling.controller.Exclude(tc.scheduling.situation(), in, why)
	}
}

// ownFault reports whether an instance has failed in a way that another peer might not.
func (tc *tabChecker) ownFault(in *wire.Instance, r *wire.Report) bool {
	return r.GetFailure() != "" && (in.Standby || r.Outgrown) && tc.peers.Find(in.Peer).GetBrowser()
}

// willBeReplaced reports whether a failed instance will be replaced.
func (tc *tabChecker) willBeReplaced(in *wire.Instance) bool {
	if !tc.ownFault(in, tc.tally.report(in.Id)) {
		return false
	}
	changes := tc.scheduling.schedule(tc.planner.surviving(), false)
	tc.scheduling.subscribeToLinks(changes.Subscriptions)
	return !slices.ContainsFunc(changes.Stages[in.Stage].Peers, func(p *wire.Peer) bool { return p.Id == in.Peer })
}

// readyBy returns when a tab's standby is overdue, or zero for any other instance.
// Until then it is unheard, and so the supervisor ticks.
func (tc *tabChecker) readyBy(in *wire.Instance) time.Time {
	if !in.Standby || tc.tally.report(in.Id).GetReady() || !tc.peers.Find(in.Peer).GetBrowser() {
		return time.Time{}
	}
	var state uint64
	for _, old := range tc.view.Active(tc.view.Stage(in.Stage)) {
		state += min(tc.tally.report(old.Id).GetMeter().GetStateBytes(), 1<<30)
	}
	return tc.tally.members[in.Id].since.Add(standbyPatience * time.Duration(1+state>>26))
}
