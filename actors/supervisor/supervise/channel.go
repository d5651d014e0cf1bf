package supervise

import (
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

// A publisher serves other topologies that want to read an operator's output.
type publisher struct {
	*shared
	planner *planner
	ender   *ender
}

// subscribe passes a reader's message to the instance that publishes its stream,
// and sees to it that there is one.
func (pub *publisher) subscribe(m *wire.Subscribe) {
	head := pub.head()
	in, operator := pub.view.Publisher(m)
	switch {
	case in != nil:
		pub.send(pub.view.Address(in), m)
	case m.Leaving || head.State != wire.State_STATE_RUNNING || head.Update != nil || head.Halt != nil || pub.ender.ending != nil:
	case operator == "":
		_, err := pub.view.Output(m.Operator, m.Need.GetPort())
		pub.mail = append(pub.mail, m.Deny(&wire.Denial{Reason: err.Error()}))
	case pub.planner.blocked != "": // publishing stops sources, and they would not start again
		pub.mail = append(pub.mail, m.Deny(&wire.Denial{Reason: head.Name + " is " + pub.planner.blocked}))
	case pub.view.ChannelOf(operator) == nil:
		if why := pub.unpublishable(operator); why != "" {
			pub.mail = append(pub.mail, m.Deny(&wire.Denial{Reason: fmt.Sprintf("%s.%s cannot be shared: %s", head.Name, operator, why)}))
			return
		}
		pub.decide(&wire.Entry{Change: &wire.Entry_Publish{Publish: &wire.Publish{Operator: operator, Spared: pub.spared()}}})
	}
}

// unpublishable says why the topology could not run if an operator were published, or nothing.
func (pub *publisher) unpublishable(operator string) string {
	next, err := plan.Read(pub.head().Deploy, append(slices.Clip(pub.head().Published), operator)...)
	if err != nil {
		return err.Error()
	}
	current := pub.planner.surviving()
	if blocked, _ := explain(next, scheduler.Place(next, current, pub.peers), current); blocked != "" {
		return "it would be " + blocked
	}
	return ""
}

// spared lists the instances that go on when an operator is published: the script
// sources on daemons.
func (pub *publisher) spared() (ids []uint64) {
	for _, in := range pub.head().Plan.Instances {
		stage := pub.view.Stage(in.Stage)
		if !in.Standby && stage.Kind == plan.Source && stage.Script() != nil && !pub.peers.Find(in.Peer).GetBrowser() {
			ids = append(ids, in.Id)
		}
	}
	return ids
}
