package netsim

import (
	"encoding/json"
	"testing"
	"time"
)

func TestTheHierarchyNearsTheOptimumAndRepeatsItself(t *testing.T) {
	var last Comparison
	var ours, central, atSink float64
	for seed := range uint64(3) { // of which one may be within the 20 ms where rank decides
		var err error
		if last, err = Compare(Config{Peers: 64, ClusterSize: 8, Seed: seed + 1}, 2); err != nil || !last.Optimum || last.Levels < 2 {
			t.Fatalf("got %+v, %v", last, err)
		}
		ours, central, atSink = ours+last.Utility, central+last.CentralUtility, atSink+last.SinkUtility
	}
	if ours < 0.85*central || ours <= atSink {
		t.Errorf("the utilities sum to %.2f, the central planner's to %.2f, and those at the sink to %.2f", ours, central, atSink)
	}
	again, _ := Compare(last.Config, 2)
	if again.PlanMs = last.PlanMs; again != last {
		t.Errorf("one seed gave %+v, and then %+v", last, again)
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
