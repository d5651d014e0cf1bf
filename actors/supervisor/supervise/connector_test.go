package supervise

import (
	"slices"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestAnUpdateDoesNotWaitForAServerThatIsDown(t *testing.T) {
	d := &desk{T: t, Supervisor: NewSupervisor("a", 0), place: plantest.Place(t, plantest.Topology("in:mqtt out:mqtt<in"), "in@a out@a")}
	d.place.Head.Update = &wire.Update{Deploy: d.place.Head.Deploy}
	d.tell("a", plantest.Peers("a"))
	d.tell("a", ledger.View{Placement: d.place, Term: 1})
	cutsOver := func(instance uint64, outageMs int64) bool {
		d.reports++
		health := &wire.Health{State: wire.Health_STATE_RETRYING, OutageMs: outageMs}
		mail := d.tell("a", &wire.Report{Instance: instance, Term: 1, Round: d.assigner.round, Number: d.reports, Ready: true, Health: health})
		return slices.ContainsFunc(plantest.Bodies[ledger.Proposal](mail), func(p ledger.Proposal) bool { return p.Entry.GetCutover() != nil })
	}
	if cutsOver(1, 5000) || cutsOver(2, 100) {
		t.Error("it gives up on level lanes for a source, or for a hiccup")
	}
	if !cutsOver(2, 5000) {
		t.Error("the update that would mend the sink waits for it")
	}
}

func TestAPeerThatReturnsRelievesItsStandInAtOnce(t *testing.T) {
	top := plantest.Topology("in:mqtt out:sink<in")
	top.Operator("in").Place.Each = []string{"a", "b", "c"}
	d := &desk{T: t, Supervisor: NewSupervisor("a", 0), place: plantest.Place(t, top, "in/0@a in/1@a in#gather@a out@a")}
	d.place.Head.Plan.Pins = map[string]string{"in/0": "a", "in/1": "b"}
	d.tell("a", plantest.Peers("a", "b", "c"))
	d.tell("a", ledger.View{Placement: d.place, Term: 1})
	d.wantPlan("in@a in@a in@b? in@c? in#gather@a out@a")
	d.tell("b", &wire.Report{Instance: 5, Term: 1, Round: d.assigner.round, Number: 1, Ready: true})
	d.wantPlan("in@a in@b in@c? in#gather@a out@a") // or two would hold one lane until c is ready
}
