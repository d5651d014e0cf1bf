package supervise

import (
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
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
