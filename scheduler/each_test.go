package scheduler

import (
	"fmt"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
)

func TestEachMeansEachInALargeMesh(t *testing.T) {
	const servers = 3 * sample
	top, peers := plantest.Topology("in:mqtt out:sink<in"), plantest.Peers("a")
	top.Operator("in").Place.Each = []string{"role=web"}
	for n := range wholeMesh {
		if peers = append(peers, plantest.Peers(fmt.Sprintf("p%03d", n))...); n < servers {
			peers[n+1].Labels = map[string]string{"role": "web"}
		}
	}
	if got := len(Place(plantest.Place(t, top, "").Graph, nil, peers)["in"].Peers); got != servers {
		t.Errorf("it runs on %d of %d peers", got, servers)
	}
}
