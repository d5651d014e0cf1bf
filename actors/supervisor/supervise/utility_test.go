package supervise

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

func TestTheFirstPlanWaitsForLinkReports(t *testing.T) {
	peers := plantest.Peers("a", "b")
	peers[1].Cores = 64
	d := newDesk(t, "", peers)
	d.wantPlan("")
	if status := d.command("a", &wire.Command{}).Status; status.Settled || status.State != wire.State_STATE_PENDING {
		t.Errorf("meanwhile it says %v", status)
	}
	d.tell("a", &wire.LinkReport{Metrics: &wire.Metrics{Links: []*wire.Link{{Peer: "b", DelayUs: 500}}}})
	d.wantPlan("")
	d.tell("b", &wire.LinkReport{})
	d.wantPlan("in@a? s@b? out@a?")
}

func TestAPriorityFromDataOutlastsItsSupervisor(t *testing.T) {
	top := plantest.Topology(chain)
	top.Priority = &topology.Priority{Default: 1, From: "s"}
	d := &desk{T: t, place: plantest.Place(t, top, "in@a s@a out@a")}
	elect := func() {
		d.Supervisor = NewSupervisor("a", 0)
		d.tell("a", plantest.Peers("a"))
		d.tell("a", ledger.View{Placement: d.place, Term: 1})
	}
	emit := func(instance uint64, n float64) {
		d.reports++
		d.tell("a", &wire.Report{Instance: instance, Term: 1, Round: d.assigner.round, Number: d.reports, Ready: true, Meter: &wire.Meter{Latest: &n}})
	}
	is := func(want float64) {
		t.Helper()
		if got := scheduler.Utility(d.scheduling.snapshot()).Priority; got != want {
			t.Errorf("the priority is %v, want %v", got, want)
		}
	}
	elect()
	emit(1, 99) // of another operator
	is(1)
	emit(2, 5)
	emit(2, 6)
	is(6)
	d.tell("a", wire.Tick{})
	elect()
	is(5)
	emit(2, 7)
	later := plantest.Bodies[ledger.Proposal](d.Step(time.Unix(1, 0).Add(storePriorityAfter), wire.Address{}, wire.Tick{}))
	if len(later) != 1 || later[0].Entry.GetReplan().GetPriority() != 7 {
		t.Fatalf("later it proposes %v", later)
	}

	// A number that comes while the last is being stored waits its turn.
	emit(2, 8)
	head := proto.CloneOf(d.place.Head)
	head.Plan, head.Revision = later[0].Entry.GetReplan(), head.Revision+1
	stored := ledger.View{Placement: plan.Place(d.place.Graph, head), Term: 1}
	if again := plantest.Bodies[ledger.Proposal](d.Step(time.Unix(2, 0).Add(storePriorityAfter), wire.Address{}, stored)); len(again) > 0 {
		t.Errorf("at once it proposes %v", again)
	}
}
