package supervise

// How the two ends of a channel find each other. All their mail passes a host,
// which lets only daemons take part, and shares one delivery among its readers.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

func (h *Host) trusts(peer string) bool { return h.peers.Find(peer).GetRole() >= wire.Role_ROLE_HOST }

// subscribe takes a reader's message one step towards the producer.
func (h *Host) subscribe(peer string, m *wire.Subscribe) {
	switch {
	case !h.trusts(peer) || m.Reader.GetPeer() != peer:
	case m.Incarnation == "" && peer == h.self:
		h.seek(m)
	case m.Host == "":
		if h.supervising[m.Incarnation] {
			h.send(wire.SupervisorActor(m.Incarnation), m)
		}
	case h.hosted[m.Incarnation] != nil:
		place := h.hosted[m.Incarnation].Placement
		if in, _ := publisher(place, m); in.GetPeer() == h.self {
			h.send(place.Address(in).Actor, m)
		}
	}
}

// seek sends the message of one of this daemon's readers to the producer that
// has the name now.
func (h *Host) seek(m *wire.Subscribe) {
	listing, denial := h.listings[m.Topology], &wire.Denial{}
	denial.Gone = listing == nil || listing.State.Over()
	switch {
	case listing == nil:
		denial.Reason = fmt.Sprintf("no topology is named %q", m.Topology)
		running := slices.DeleteFunc(slices.Sorted(maps.Keys(h.listings)), func(name string) bool {
			return name == m.Reader.Topology || h.listings[name].State.Over()
		})
		if len(running) > 0 {
			denial.Reason += "; " + suggest.Remedy(m.Topology, running)
		}
	case listing.State == wire.State_STATE_FINISHED:
		denial.Reason, denial.Finished = m.Topology+" has finished, and a stream has only new records; deploy it again", listing.Incarnation
	case listing.State == wire.State_STATE_REMOVED:
		denial.Reason = m.Topology + " was removed; deploy it again"
	case listing.State == wire.State_STATE_STOPPED:
		denial.Reason = fmt.Sprintf("%s is stopped; run `wlsp2p start %[1]s`", m.Topology)
	case listing.State == wire.State_STATE_FAILED:
		denial.Reason = fmt.Sprintf("%s has failed; see `wlsp2p status %[1]s`", m.Topology)
	case m.Serial == "": // two deploys at once may each have seen no cycle
		if cycle := wire.Listings(h.listings).Cycle(m.Reader.Topology, []string{m.Reader.Stage}); cycle != "" {
			denial.Reason = "topologies may not read each other in a cycle: " + cycle
		}
	}
	if denial.Reason != "" {
		h.mail = append(h.mail, m.Deny(denial))
		return
	}
	m = proto.CloneOf(m)
	m.Incarnation = listing.Incarnation
	h.mail = append(h.mail, wire.Mail{To: wire.Address{Peer: cmp.Or(m.Host, listing.Supervisor), Actor: wire.PeerActor}, Body: m})
}

// handOver gives one of this daemon's readers a producer's message.
func (h *Host) handOver(peer, reader string, msg any) {
	if h.trusts(peer) && reader != wire.PeerActor {
		h.send(reader, msg)
	}
}

// publisher returns the operator that m asks for, and the instance that publishes
// it, which may be nil. For an output that does not exist it returns neither.
func publisher(p *plan.Placement, m *wire.Subscribe) (*wire.Instance, string) {
	output, err := p.Output(m.Operator, m.Need.GetPort())
	if err != nil {
		return nil, ""
	}
	if stage := p.ChannelOf(output.Operator); stage != nil {
		return p.Holder(plan.Lane{Origin: stage}), output.Operator
	}
	return nil, output.Operator
}

// subscribe passes a reader's message to the instance that publishes its stream,
// and sees to it that there is one.
func (s *Supervisor) subscribe(m *wire.Subscribe) {
	head := s.head()
	in, operator := publisher(s.view.Placement, m)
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
