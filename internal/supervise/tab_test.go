package supervise

import (
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestATabIsToldOnlyOfItsOwnWork(t *testing.T) {
	top, peers := plantest.Topology("in:file own:pure<in other:pure<own out:sink<other"), plantest.Peers("a", "b")
	top.Operator("own").Browser, top.Operator("own").Params = topology.BrowserOnly, []byte(`{"public":1}`)
	top.Operator("other").Params = []byte(`{"secret":1}`)
	peers[1].Browser, peers[1].Role = true, wire.Role_ROLE_GUEST
	d := &desk{T: t, Supervisor: NewSupervisor("a"), place: plantest.Place(t, top, "in@a own@b other@a out@a")}
	d.tell("a", peers)
	var told string
	for _, m := range d.tell("a", ledger.View{Placement: d.place, Term: 1}) {
		if m.To.Peer == "b" {
			told += string(wire.Encode(m.Body.(*wire.Brief)))
		}
	}
	if !strings.Contains(told, "public") || strings.Contains(told, "secret") || strings.Contains(told, "/data") {
		t.Errorf("it is told %q", told)
	}
}

func TestADaemonDismissesATabOnlyOnNewerKnowledge(t *testing.T) {
	held := &wire.Listing{Name: "t", Incarnation: "x", Life: 1, Term: 1, Revision: 5}
	for name, c := range map[string]struct {
		listing *wire.Listing
		want    int
	}{
		"unknown":      {&wire.Listing{Name: "other"}, 0},
		"behind":       {&wire.Listing{Name: "t", Incarnation: "x", Life: 1, Term: 2, Revision: 4}, 0},
		"still a host": {&wire.Listing{Name: "t", Incarnation: "x", Life: 1, Revision: 6, Hosts: []string{"tab"}}, 0},
		"moved":        {&wire.Listing{Name: "t", Incarnation: "x", Life: 1, Revision: 6}, 1},
		"started over": {&wire.Listing{Name: "t", Incarnation: "y", Life: 2, Hosts: []string{"tab"}}, 1},
	} {
		h := newHost(wire.Role_ROLE_ADMIN)
		h.Step(wire.Address{Peer: "b"}, ledger.Listed{New: c.listing})
		if got := len(plantest.Bodies[*wire.Dismiss](h.Step(wire.Address{Peer: "tab"}, &wire.Hosting{Listing: held}))); got != c.want {
			t.Errorf("%s: %d dismissals", name, got)
		}
	}
}
