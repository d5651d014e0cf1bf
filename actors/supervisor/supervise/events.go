package supervise

import (
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// An announcer tells the mesh what happens to the topology, and keeps its log.
type announcer struct {
	*shared
	rejects rejectNews
	logs    logRing
	alarms  map[string]*alarm // by stage; the topology's own has no name
}

// announceNotices publishes the notices that are new in a report.
func (an *announcer) announceNotices(r, last *wire.Report) {
	in, notices := an.view.Instance(r.Instance), r.Health.GetNotices()
	news := r.Health.GetNoticed() - min(last.GetHealth().GetNoticed(), r.Health.GetNoticed())
	if in == nil || an.peers.Find(in.Peer).GetBrowser() {
		return
	}
	for _, notice := range notices[len(notices)-int(min(news, uint64(len(notices)))):] {
		an.event("notice", in.Peer, "%s: %s", in.Stage, notice)
	}
}

// announce publishes what has changed since the last view, which may be nil.
func (an *announcer) announce(old *plan.Placement) {
	head := an.head()
	if old == nil {
		if head.Revision == 1 {
			an.event("deployed", head.Keepers[0].Peer, "deployed from %s", an.peers.Name(an.view.Deploy.Deployer))
		}
		an.event("supervisor", an.self, "supervised by %s", an.peers.Name(an.self))
		return
	}
	if old.Deploy.Id != an.view.Deploy.Id {
		an.event("updated", "", "updated from %s", an.peers.Name(an.view.Deploy.Deployer))
	}
	if was, is := an.keeperNames(old.Head), an.keeperNames(head); was != is {
		an.event("keepers", "", "kept by %s", is)
	}
	for _, in := range old.Head.Plan.Instances {
		if stage := old.Stage(in.Stage); !in.Standby && !stage.Helper() && an.view.Instance(in.Id) == nil && !an.present(in) && !an.crashes.has(in.Id) {
			an.event("lost", in.Peer, "%s was lost with %s", in.Stage, an.peers.Name(in.Peer))
		}
	}
	for _, in := range head.Plan.Instances {
		if !in.Standby && old.Instance(in.Id).GetStandby() && !an.view.Stage(in.Stage).Helper() {
			an.event("placed", in.Peer, "%s runs on %s", in.Stage, an.peers.Name(in.Peer))
		}
	}
	switch head.State {
	case old.Head.State:
	case wire.State_STATE_FAILED:
		an.event("failed", "", "failed: %s", head.Reason)
		an.logs.add(&wire.LogLine{TimeMs: an.now.UnixMilli(), Level: "fatal", Text: head.Reason})
	case wire.State_STATE_RUNNING:
		an.event("started", "", "started")
	default:
		an.event(head.State.Word(), "", "%s", head.State.Word())
	}
}

func (an *announcer) keeperNames(head *wire.Head) string {
	var names []string
	for _, k := range head.Keepers {
		names = append(names, an.peers.Name(k.Peer))
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}
