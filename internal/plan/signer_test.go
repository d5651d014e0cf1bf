package plan_test

import (
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestNoOtherAdminSignsForADeployersFiles(t *testing.T) {
	for _, c := range []struct {
		sink                     topology.Medium
		scrubbedBy, author, peer string
		want                     bool
	}{
		{topology.Files, "", "a", "a", true},
		{topology.Files, "", "b", "host", false},
		{topology.Files, "a", "a", "a", true},
		{topology.Files, "b", "b", "host", true},
		{topology.Files, "b", "b", "a", false},
		{topology.Network, "b", "b", "a", true},
	} {
		g := &plan.Graph{
			Deploy:   &wire.Deploy{Deployer: "a", ScrubbedBy: c.scrubbedBy},
			Topology: topology.New("t", &topology.Operator{Sink: &topology.Connector{Abilities: topology.Abilities{Medium: c.sink}}}),
		}
		if g.SignedFor(c.peer, c.author, wire.Role_ROLE_ADMIN) != c.want || g.SignedFor(c.peer, c.author, wire.Role_ROLE_HOST) {
			t.Errorf("%+v is judged otherwise", c)
		}
	}
}
