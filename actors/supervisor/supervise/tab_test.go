package supervise

import (
	"strings"
	"testing"
	"time"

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
	d := &desk{T: t, Supervisor: NewSupervisor("a", 0), place: plantest.Place(t, top, "in@a own@b other@a out@a")}
	d.tell("a", peers)
	var told string
	for _, m := range d.tell("a", ledger.View{Placement: d.place, Term: 1}) {
		if m.To.Peer == "b" {
			told += string(wire.Encode(m.Body.(*wire.TabAssign)))
		}
	}
	if !strings.Contains(told, "public") || strings.Contains(told, "secret") || strings.Contains(told, "/data") {
		t.Errorf("it is told %q", told)
	}
}

// newTabDesk is a desk with the daemon a and the tab b.
func newTabDesk(t *testing.T, browser topology.Browser, instances string) (*desk, wire.Peers) {
	top, peers := plantest.Topology("s:script out:sink<s"), plantest.Peers("a", "b")
	top.Operator("s").Browser, peers[1].Browser, peers[1].Role = browser, true, wire.Role_ROLE_GUEST
	d := &desk{T: t, Supervisor: NewSupervisor("a", 0), place: plantest.Place(t, top, instances)}
	d.tell("a", peers)
	d.tell("a", ledger.View{Placement: d.place, Term: 1})
	return d, peers
}

func TestATabThatLetsAStageDownCostsOnlyItself(t *testing.T) {
	for name, c := range map[string]struct {
		instances string
		letDown   func(*desk)
	}{
		"it cannot start": {"s@b? out@a?", func(d *desk) { d.tell("b", &wire.Report{Instance: 1, Number: 1, Failure: "no memory"}) }},
		"it is too small": {"s@b out@a", func(d *desk) {
			d.tell("b", &wire.Report{Instance: 1, Number: 1, Failure: "too many keys", Outgrown: true})
		}},
		"it commits rubbish": {"s@b out@a", func(d *desk) { d.tell("a", ledger.Unsound{Instance: 1}) }},
		"it is never ready": {"s@b? out@a?", func(d *desk) {
			d.Step(d.now.Add(standbyPatience), wire.Address{}, wire.Tick{})
			d.proposed = time.Time{}
			d.tell("a", wire.Tick{})
		}},
	} {
		d, _ := newTabDesk(t, topology.BrowserAllow, c.instances)
		c.letDown(d)
		d.ready("out")
		d.ready("s")
		if d.wantPlan("s@a out@a"); d.ender.ending != nil {
			t.Errorf("%s: the topology ends", name)
		}
	}
}

func TestATabsFailureStandsWhenThereIsNoOtherPeer(t *testing.T) {
	d, _ := newTabDesk(t, topology.BrowserOnly, "s@b? out@a?")
	if d.tell("b", &wire.Report{Instance: 1, Number: 1, Failure: "a bug"}); d.ender.ending == nil || d.ender.ending.reason != "a bug" {
		t.Errorf("it ends as %v", d.ender.ending)
	}
}

func TestAPausedTabStopsEvenWithNoSuccessor(t *testing.T) {
	d, peers := newTabDesk(t, topology.BrowserOnly, "s@b out@a")
	peers[1].Paused = true
	d.tell("a", peers)
	d.wantPlan("out@a")
}
