package testnet_test

import (
	"fmt"
	"slices"
	"testing"
)

func TestFiftyMigrations(t *testing.T) {
	s := newScene(t, 3)
	s.deploy()
	for i := range 50 {
		operator := []string{"totals", "split", "totals", "left"}[i%4]
		at := slices.Index(s.mesh.Daemons, s.mesh.Daemon(hosts(s.status(), operator)[0]))
		s.migrate(operator, s.mesh.Daemons[(at+1)%3])
	}
	s.finishExactly()
}

func TestScale(t *testing.T) {
	s := newScene(t, 3)
	s.deploy()
	for _, step := range []struct {
		operator string
		peers    int
	}{{"totals", 3}, {"split", 3}, {"totals", 2}, {"totals", 1}, {"totals", 3}} {
		if got := s.steer("scale", step.operator, fmt.Sprint(step.peers)); len(slices.Compact(got)) != step.peers {
			t.Fatalf("scaled to %d, %s runs on %v", step.peers, step.operator, got)
		}
		s.flows()
	}
	s.bystander().Kill() // with some of the partitions, and a clone
	s.finishExactly()
}
