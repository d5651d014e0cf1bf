package netsim

import (
	"encoding/json"
	"testing"
	"time"
)

func TestTheHierarchyNearsTheOptimumAndRepeatsItself(t *testing.T) {
	c := Config{Peers: 64, ClusterSize: 8, Seed: 1}
	first, err := Compare(c, 2)
	if err != nil {
		t.Fatal(err)
	}
	if !first.Optimum || first.Levels < 2 || first.Utility < 0.9*first.CentralUtility || first.Utility <= first.SinkUtility {
		t.Errorf("got %+v", first)
	}
	again, _ := Compare(c, 2)
	if again.PlanMs = first.PlanMs; again != first {
		t.Errorf("one seed gave %+v, and then %+v", first, again)
	}
}

func TestEveryExperimentOverTimeGivesData(t *testing.T) {
	for _, e := range Experiments[1:] {
		r, err := e.Run(Config{Peers: 8, ClusterSize: 4, Seed: 1}, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := json.Marshal(r); err != nil || len(r.Table) < 2 || len(r.Traces[0].Samples) != 12 || len(r.SVG()) == 0 {
			t.Errorf("%s: %v: %v", e.Name, err, r.Table)
		}
	}
}
