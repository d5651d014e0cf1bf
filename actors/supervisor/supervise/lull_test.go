package supervise

import (
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestALullIsConfirmedOnlyWhileNothingUpstreamIsHeldUp(t *testing.T) {
	for name, source := range map[string]*wire.Report{
		"well":      {Ready: true, Health: &wire.Health{State: wire.Health_STATE_OK}},
		"retrying":  {Ready: true, Health: &wire.Health{State: wire.Health_STATE_RETRYING}},
		"throttled": {Ready: true, Meter: &wire.Meter{Throttled: true}},
		"starting":  {},
	} {
		d := newDesk(t, "in@a s@a out@a", plantest.Peers("a", "b"))
		d.ready("s")
		source.Instance, source.Term, source.Number = 1, 1, 1
		d.tell("a", source)
		if answers := plantest.Bodies[*wire.Lull](d.tell("a", &wire.Lull{Instance: 3})); (len(answers) == 1) != (name == "well") {
			t.Errorf("with a source that is %s, it answers %v", name, answers)
		}
	}
}

func TestWindowsWaitForAPeerThatIsAwayUnlessToldHowLong(t *testing.T) {
	for name, c := range map[string]struct {
		peers    []string // of which b is away
		idle     time.Duration
		confirms bool
	}{"away": {[]string{"a", "b"}, 0, false}, "away, with idle": {[]string{"a", "b"}, time.Minute, true}, "revoked": {[]string{"a"}, 0, true}} {
		top := plantest.Topology("in:mqtt out:sink<in")
		top.Operator("in").Place.Each, top.Operator("in").Time = []string{"a", "b"}, &topology.Time{Field: "t", Idle: c.idle}
		d := &desk{T: t, Supervisor: NewSupervisor("a", 0), place: plantest.Place(t, top, "in/0@a in/1@a in#clock@a out@a")}
		d.place.Head.Plan.Pins, d.place.Stage("in#clock").Timed = map[string]string{"in/0": "a", "in/1": "b"}, true
		peers := plantest.Peers(c.peers...)
		for _, p := range peers {
			p.Alive = p.Id != "b"
		}
		d.tell("a", peers)
		d.tell("a", ledger.View{Placement: d.place, Term: 1})
		d.ready("in")
		if answers := plantest.Bodies[*wire.Lull](d.tell("a", &wire.Lull{Instance: 3})); (len(answers) == 1) != c.confirms {
			t.Errorf("with a peer that is %s, it answers %v", name, answers)
		}
	}
}
