package supervise

import (
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

// subscribe passes a reader's message to the instance that publishes its stream,
// and sees to it that there is one.
func (s *Supervisor) subscribe(m *wire.Subscribe) {
	head := s.head()
	in, operator := s.view.Publisher(m)
	switch {
	case in != nil:
		s.send(s.view.Address(in), m)
	case m.Leaving || head.State != wire.State_STATE_RUNNING || head.Update != nil || head.Halt != nil || s.ending != nil:
	case operator == "":
		_, err := s.view.Output(m.Operator, m.Need.GetPort())
		s.mail = append(s.mail, m.Deny(&wire.Denial{Reason: err.Error()}))
	case s.blocked != "": // publishing stops sources, and they would not start again
		s.mail = append(s.mail, m.Deny(&wire.Denial{Reason: head.Name + " is " + s.blocked}))
	case s.view.ChannelOf(operator) == nil:
		if why := s.unpublishable(operator); why != "" {
			s.mail = append(s.mail, m.Deny(&wire.Denial{Reason: fmt.Sprintf("%s.%s cannot be shared: %s", head.Name, operator, why)}))
			return
		}
		s.decide(&wire.Entry{Change: &wire.Entry_Publish{Publish: &wire.Publish{Operator: operator, Spared: s.spared()}}})
	}
}

// unpublishable says why publishing an operator would harm the topology, or nothing.
func (s *Supervisor) unpublishable(operator string) string {
	next, err := plan.Read(s.head().Deploy, append(slices.Clip(s.head().Published), operator)...)
	if err != nil {
		return err.Error()
	}
	current := s.surviving()
	if blocked, _ := explain(next, scheduler.Place(next, current, s.peers), current); blocked != "" {
		return "it would be " + blocked
	}
	return ""
}

// spared lists the instances that go on when an operator is published: the script
// sources on daemons.
func (s *Supervisor) spared() (ids []uint64) {
	for _, in := range s.head().Plan.Instances {
		stage := s.view.Stage(in.Stage)
		if !in.Standby && stage.Kind == plan.Source && stage.Script() != nil && !s.peers.Find(in.Peer).GetBrowser() {
			ids = append(ids, in.Id)
		}
	}
	return ids
}

// showChannels adds both ends of a topology's channels to its status.
func (s *Supervisor) showChannels(status *wire.Status, q ledger.Query) {
	for _, op := range status.Operators {
		op.Channels, op.Subscription = q.Channels[op.Name], q.Subscriptions[op.Name]
		if stage := s.view.ChannelOf(op.Name); stage != nil {
			op.Publisher = s.view.Holder(plan.Lane{Origin: stage}).GetPeer()
		}
		if n := op.Subscription.GetGaps(); n > 0 {
			gaps := "a gap"
			if n > 1 {
				gaps = fmt.Sprintf("%d gaps, the last", n)
			}
			status.Warnings = append(slices.Clip(status.Warnings), fmt.Sprintf("%s has had %s because %s", op.Name, gaps, op.Subscription.Gap))
		}
	}
}
