package supervise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// announce publishes what has changed since the last view, which may be nil.
func (s *Supervisor) announce(old *plan.Placement) {
	head := s.head()
	if old == nil {
		if head.Revision == 1 {
			s.event("deployed", head.Keepers[0].Peer, "deployed from %s", s.peers.Name(s.view.Deploy.Deployer))
		}
		s.event("supervisor", s.self, "supervised by %s", s.peers.Name(s.self))
		return
	}
	if old.Deploy.Id != s.view.Deploy.Id {
		s.event("updated", "", "updated from %s", s.peers.Name(s.view.Deploy.Deployer))
	}
	if was, is := s.keeperNames(old.Head), s.keeperNames(head); was != is {
		s.event("keepers", "", "kept by %s", is)
	}
	for _, in := range old.Head.Plan.Instances {
		if stage := old.Stage(in.Stage); !in.Standby && !stage.Helper() && s.view.Instance(in.Id) == nil && !s.present(in) && !s.crashes.has(in.Id) {
			s.event("lost", in.Peer, "%s was lost with %s", in.Stage, s.peers.Name(in.Peer))
		}
	}
	for _, in := range head.Plan.Instances {
		if !in.Standby && old.Instance(in.Id).GetStandby() && !s.view.Stage(in.Stage).Helper() {
			s.event("placed", in.Peer, "%s runs on %s", in.Stage, s.peers.Name(in.Peer))
		}
	}
	switch head.State {
	case old.Head.State:
	case wire.State_STATE_FAILED:
		s.event("failed", "", "failed: %s", head.Reason)
		s.logs.add(&wire.LogLine{TimeMs: s.now.UnixMilli(), Level: "fatal", Text: head.Reason})
	case wire.State_STATE_RUNNING:
		s.event("started", "", "started")
	default:
		s.event(head.State.Word(), "", "%s", head.State.Word())
	}
}

func (s *Supervisor) keeperNames(head *wire.Head) string {
	var names []string
	for _, k := range head.Keepers {
		names = append(names, s.peers.Name(k.Peer))
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

func (s *Supervisor) event(kind, peer, format string, args ...any) {
	s.send(wire.Everyone, &wire.Event{
		TimeMs: s.now.UnixMilli(), Kind: kind, Topology: s.head().Name, Peer: s.peers.Name(peer), Text: fmt.Sprintf(format, args...),
	})
}
