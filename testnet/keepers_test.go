package testnet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

// awaitKeepers waits until the keepers are these, and so many of them vote.
func (s *scene) awaitKeepers(voters int, keepers ...*mesh.Daemon) api.Status {
	s.Helper()
	return s.awaitStatus(s.home, func(status api.Status) error {
		if want := mesh.Names(keepers...); !slices.Equal(slices.Sorted(slices.Values(status.Keepers)), want) || len(status.Voters) != voters {
			return fmt.Errorf("the keepers are %v, of which %v vote; want %v, and %d votes", status.Keepers, status.Voters, want, voters)
		}
		return nil
	})
}

func (s *scene) add() *mesh.Daemon {
	s.Helper()
	d, err := s.mesh.Add(s.ctx)
	s.must(err)
	return d
}

func TestKeepersGrowToThreeAndAreReplaced(t *testing.T) {
	s := newScene(t, 1)
	s.deploy()
	d1 := s.home
	s.awaitKeepers(1, d1)
	d2 := s.add()
	if status := s.awaitKeepers(1, d1, d2); len(status.Warnings) == 0 {
		t.Error("status does not warn of a single voter")
	}
	d3 := s.add()
	if status := s.awaitKeepers(3, d1, d2, d3); len(status.Warnings) > 0 {
		t.Errorf("with three voters, status warns: %q", status.Warnings)
	}

	d4 := s.add()
	d2.Kill()
	s.awaitKeepers(3, d1, d3, d4)
	d3.Kill() // which leaves a majority only if the newcomer really keeps the ledger
	s.finishExactly()
}

func TestHandOver(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		depart func(*scene, *mesh.Daemon)
		member bool // afterwards
	}{
		"SIGTERM": {func(s *scene, d *mesh.Daemon) { s.must(d.Terminate(s.ctx)) }, true},
		"leave":   {func(s *scene, d *mesh.Daemon) { s.run(d, "leave"); s.must(d.Wait(s.ctx)) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 4)
			s.deploy()
			leaver := s.supervisor()
			s.migrate("split", leaver)
			s.migrate("totals", leaver)
			c.depart(s, leaver)

			// A lost daemon would stay a keeper for a while, and its operators be reported.
			status := s.status()
			if slices.Contains(slices.Concat(status.Keepers, hosts(status, "split"), hosts(status, "totals")), leaver.Name) || len(status.Voters) != 3 {
				t.Errorf("%s has not handed everything over: %+v", leaver.Name, status)
			}
			s.flows()
			for _, e := range s.events(s.home) {
				if e.Kind == "lost" {
					t.Error(e.Text)
				}
			}
			if c.member {
				s.restart(leaver)
			} else if peers := s.run(s.home, "peers", "--json"); strings.Contains(peers, `"name":"`+leaver.Name+`"`) {
				t.Errorf("%s is still a member: %s", leaver.Name, peers)
			}
			s.finishExactly()
		})
	}
}

func TestOfTwoDaemonsTheCopyMayGo(t *testing.T) {
	s := newScene(t, 2)
	s.deploy()
	other := s.mesh.Daemons[0]
	if voters := s.awaitKeepers(1, s.home, other).Voters; voters[0] != s.home.Name {
		t.Fatalf("%s votes, and not the deployer", voters[0])
	}
	s.migrate("totals", other)
	other.Kill()
	s.finishExactly()
}

func TestOfTwoDaemonsTheVoterIsWaitedFor(t *testing.T) {
	s := newScene(t, 2)
	s.deploy()
	other := s.mesh.Daemons[0]
	s.awaitKeepers(1, s.home, other)
	for reason := ""; !strings.Contains(reason, "loses nothing"); s.flows() { // the voter may die before it has vouched for the copy
		s.home.Kill()
		s.awaitState(other, api.Pending, "paused")
		reason = s.awaitStatus(other, func(api.Status) error { return nil }).Reason
		s.restart(s.home)
	}

	// A clean stop hands the vote over, and leaves home with the copy to recover from.
	s.must(s.home.Terminate(s.ctx))
	s.restart(s.home)
	s.flows()
	if voters := s.awaitKeepers(1, s.home, other).Voters; voters[0] != other.Name {
		t.Fatalf("%s has kept its vote", voters[0])
	}
	other.Kill()
	s.awaitState(s.home, api.Pending, "wlsp2p recover")
	s.run(s.home, "recover", workload.Name)
	s.finishExactly()
}

func TestRecoverOutranksTheOldKeepers(t *testing.T) {
	s := newScene(t, 3)
	s.deploy()
	_, err := s.home.Run(s.ctx, "recover", workload.Name)
	s.failsWith(err, "needs no recovery")

	lost := s.mesh.Daemons[:2]
	for _, d := range lost {
		d.Kill()
	}
	s.awaitState(s.home, api.Pending, "wlsp2p recover")
	s.run(s.home, "recover", workload.Name)
	s.flows()

	s.restart(lost...) // a majority of the old group
	s.awaitKeepers(3, s.mesh.Daemons...)
	s.finishExactly()
}
