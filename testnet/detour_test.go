package testnet_test

import (
	"fmt"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// Home, which has the supervisor, reaches all but is far from them. So d3 is the first way round, and home the second.
func TestAStreamGoesRoundACutAndThenRoundItsDeadRelay(t *testing.T) {
	s := newShapedScene(t, 4, mesh.Sites(near, far, []string{"d1", "d2", "d3"}))
	first, second, relay := s.mesh.Daemons[0], s.mesh.Daemons[1], s.mesh.Daemons[2]
	s = s.pipe("work", operators{"before": pass("numbers", first), "pass": pass("before", second)})
	s.deployPipe()
	s.awaitStatus(s.home, func(status api.Status) error { // since the relay may be a keeper too
		if len(status.Voters) < 3 {
			return fmt.Errorf("the voters are %v", status.Voters)
		}
		return nil
	})

	s.must(s.mesh.Shape(first, second, mesh.Path{Cut: true}))
	for range 3 { // more than the records in flight could do
		s.flows("out")
	}
	relay.Kill()
	s.finishPipe()
}
