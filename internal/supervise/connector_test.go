package supervise

import (
	"slices"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestAnUpdateDoesNotWaitForAServerThatIsDown(t *testing.T) {
	d := &desk{T: t, Supervisor: NewSupervisor("a"), place: plantest.Place(t, plantest.Topology("in:mqtt out:mqtt<in"), "in@a out@a")}
	d.place.Head.Update = &wire.Update{Deploy: d.place.Head.Deploy}
	d.tell("a", plantest.Peers("a"))
	d.tell("a", ledger.View{Placement: d.place, Term: 1})
	cutsOver := func(instance uint64, outageMs int64) bool {
		d.reports++
		health := &wire.Health{State: wire.Health_STATE_RETRYING, OutageMs: outageMs}
		mail := d.tell("a", &wire.Report{Instance: instance, Term: 1, Round: d.round, Number: d.reports, Ready: true, Health: health})
		return slices.ContainsFunc(plantest.Bodies[ledger.Proposal](mail), func(p ledger.Proposal) bool { return p.Entry.GetCutover() != nil })
	}
	if cutsOver(1, 5000) || cutsOver(2, 100) {
		t.Error("it gives up on level lanes for a source, or for a hiccup")
	}
	if !cutsOver(2, 5000) {
		t.Error("the update that would mend the sink waits for it")
	}
}
