package host

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// relay passes mail on unread. A relay has no instance whose silence would tell the
// supervisor that an Assign was lost, so it asks when mail shows that.
func (h *Host) relay(peer string, r *wire.Relayed) {
	if peer != r.FromPeer {
		return
	}
	if t := h.hosted[r.Incarnation]; t != nil && t.Head.Relays(h.self, r) {
		h.mail = append(h.mail, wire.Mail{To: wire.Address{Peer: r.ToPeer, Actor: r.ToActor}, Body: r})
		return
	}
	for _, l := range h.listings {
		if l.Incarnation == r.Incarnation && slices.Contains(l.Hosts, h.self) {
			h.mail = append(h.mail, wire.Mail{To: wire.Address{Peer: l.Supervisor, Actor: wire.SupervisorActor(l.Incarnation)}, Body: &wire.Unassigned{}})
			return
		}
	}
}
