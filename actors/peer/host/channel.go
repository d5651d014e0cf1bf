package host

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// How the two ends of a channel find each other. All their mail passes a host,
// which lets only daemons take part, and shares one delivery among its readers.

func (h *Host) trusts(peer string) bool { return h.peers.Find(peer).GetRole() >= wire.Role_ROLE_HOST }

// subscribe takes a reader's message one step towards the producer.
func (h *Host) subscribe(peer string, m *wire.Subscribe) {
	switch {
	case !h.trusts(peer) || m.Reader.GetPeer() != peer:
	case m.Incarnation == "" && peer == h.self:
		h.seek(m)
	case m.Host == "":
		if h.supervises(m.Incarnation) {
			h.send(wire.SupervisorActor(m.Incarnation), m)
		}
	case h.hosted[m.Incarnation] != nil:
		place := h.hosted[m.Incarnation].Placement
		if in, _ := place.Publisher(m); in.GetPeer() == h.self {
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
