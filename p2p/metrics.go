package p2p

import "github.com/wlsp2p/wlsp2p/internal/wire"

// Confine names the near peers, such as the daemon's cluster mates. Until it is
// called, all are near.
func (m *Mesh) Confine(ids []string) {
	near := map[string]bool{}
	for _, id := range ids {
		near[id] = true
	}
	m.near.Store(&near)
}

// Reserve sets the reservations in this daemon's metrics. They must not be changed afterwards.
func (m *Mesh) Reserve(reservations []*wire.Reservation) { m.reserved.Store(&reservations) }
