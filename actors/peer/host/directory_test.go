package host

import (
	"slices"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestSupervisorsAreNotWokenForLinksAndReservations(t *testing.T) {
	h, self := New("a", nil), wire.Address{Peer: "a"}
	h.Step(now, self, wire.Peers{{Id: "a", Metrics: &wire.Metrics{}}})
	h.Step(now, self, ledger.View{Placement: &plan.Placement{Head: &wire.Head{Incarnation: "one"}}})
	for _, c := range []struct {
		change string
		peer   *wire.Peer
		wakes  bool
	}{
		{"a link", &wire.Peer{Id: "a", Metrics: &wire.Metrics{Links: []*wire.Link{{Peer: "b"}}}}, false},
		{"a reservation", &wire.Peer{Id: "a", Metrics: &wire.Metrics{Reservations: []*wire.Reservation{{Cores: 1}}}}, false},
		{"the load", &wire.Peer{Id: "a", Metrics: &wire.Metrics{Load: 0.5}}, true},
		{"leaving", &wire.Peer{Id: "a", Leaving: true, Metrics: &wire.Metrics{Load: 0.5}}, true},
	} {
		mail := h.Step(now, self, wire.Peers{c.peer})
		if slices.ContainsFunc(mail, func(m wire.Mail) bool { return m.To.Actor == wire.SupervisorActor("one") }) != c.wakes {
			t.Errorf("after a change of %s, the host sends %v", c.change, mail)
		}
	}
}
