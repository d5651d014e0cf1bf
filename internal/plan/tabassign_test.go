package plan_test

import (
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
)

func TestATabIsToldTheZoneOfItsScripts(t *testing.T) {
	top := plantest.Topology("in:file s:pure<in out:sink<s")
	top.TZ = "Europe/Zurich"
	var zone string
	for _, stage := range plantest.Place(t, top, "in@a s@tab out@a").TabAssign("tab", "a", 1, 1).Stages {
		zone += stage.Script.GetTz()
	}
	if zone != top.TZ {
		t.Errorf("the zone is %q", zone)
	}
}
