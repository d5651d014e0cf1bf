package runner

import (
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
)

func TestAPanicInATaskIsItsOutcome(t *testing.T) {
	place := plantest.Place(t, plantest.Topology("in:file s:pure<in"), "s@a")
	outcomes := make(chan any, 1)
	r := NewDaemon(t.Context(), loneMesh{}, Config{}).NewRunner(
		instance.Start{Graph: place.Graph, Instance: place.Head.Plan.Instances[0]}, func(outcome any) { outcomes <- outcome })
	defer r.Stop(false)
	r.Start(instance.Run{}) // with nothing prepared to run it
	if got, _ := (<-outcomes).(Panic); !strings.Contains(string(got), "nil pointer") || !strings.Contains(string(got), "runner.go") {
		t.Errorf("got %q", got)
	}
}
