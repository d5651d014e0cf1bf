package host

import (
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// newExchange returns the host on a, which supervises t, beside a daemon b and a guest g.
func newExchange(t *testing.T, listings ...*wire.Listing) *Host {
	h, peers := New("a", nil), plantest.Peers("a", "b", "g")
	peers[2].Role = wire.Role_ROLE_GUEST
	h.Step(now, wire.Address{Peer: "a"}, peers)
	h.Step(now, wire.Address{Peer: "a"}, ledger.View{Placement: plantest.Place(t, plantest.Topology(chain), "")})
	for _, l := range listings {
		h.Step(now, wire.Address{Peer: "a"}, ledger.Listed{New: l})
	}
	return h
}

func TestGuestsTakeNoPartInChannels(t *testing.T) {
	h := newExchange(t)
	for peer, want := range map[string]int{"b": 1, "g": 0} {
		for _, m := range []any{
			&wire.Subscribe{Reader: &wire.Reader{Peer: peer}, Incarnation: "x"},
			&wire.Delivery{Recipients: []*wire.Delivery_Recipient{{Actor: "reader"}}},
			&wire.Denial{Actor: "reader"},
		} {
			if mail := h.Step(now, wire.Address{Peer: peer}, m); len(mail) != want {
				t.Errorf("a %T from %s gives %v", m, peer, mail)
			}
		}
	}
}

func TestRule12AReaderIsToldOfACycleOrAMissingProducer(t *testing.T) {
	h := newExchange(t,
		&wire.Listing{Name: "first", State: wire.State_STATE_RUNNING, Reads: []string{"second.y"}},
		&wire.Listing{Name: "second", State: wire.State_STATE_RUNNING, Reads: []string{"first.x", "me.z"}},
	)
	for producer, want := range map[string]string{
		"first": "cycle: me reads first.x, and first reads second.y, and second reads me.z",
		"frist": `did you mean "first"?`,
	} {
		m := &wire.Subscribe{Reader: &wire.Reader{Topology: "me", Stage: producer + ".x", Peer: "a"}, Topology: producer}
		if got := plantest.Bodies[*wire.Denial](h.Step(now, wire.Address{Peer: "a"}, m)); len(got) != 1 || !strings.Contains(got[0].Reason, want) {
			t.Errorf("got %v, want %q", got, want)
		}
	}
}
