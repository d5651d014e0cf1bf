package testnet_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// partition cuts some daemons off, and waits until both sides have noticed.
func (s *scene) partition(side ...*mesh.Daemon) {
	s.Helper()
	s.must(s.mesh.Partition(side...))
	rest := slices.DeleteFunc(s.mesh.Running(), func(d *mesh.Daemon) bool { return slices.Contains(side, d) })
	s.must(mesh.AwaitGroup(s.ctx, side...))
	s.must(mesh.AwaitGroup(s.ctx, rest...))
}

func (s *scene) heal() {
	s.Helper()
	s.must(s.mesh.Heal())
	s.must(s.mesh.AwaitLinks(s.ctx))
}

func TestTheMajorityGoesOnThroughAPartition(t *testing.T) {
	needRoot(t)
	s := newScene(t, 3)
	s.deploy()
	cutOff := s.supervisor()
	s.migrate("totals", cutOff)
	s.partition(cutOff)
	s.awaitState(cutOff, api.Pending, "paused")
	s.flows()
	s.heal()
	s.awaitState(cutOff, api.Running, "")
	s.finishExactly()
}

func TestFilesCutOffByAPartition(t *testing.T) {
	needRoot(t)
	s := newScene(t, 3)
	s.deploy()
	witness := s.hostOf("totals")
	s.partition(s.home)
	s.awaitState(s.home, api.Pending, "paused")
	s.awaitState(witness, api.Pending, "has its file, and is away")
	s.heal()
	s.finishExactly()
}

func TestOneNameOnBothSidesOfAPartition(t *testing.T) {
	needRoot(t)
	s := newScene(t, 4)
	rival, younger := s.mesh.Daemons[0], s.newTopology()
	s.partition(rival, s.mesh.Daemons[1])
	s.deploy()
	s.run(rival, "deploy", s.save(younger))
	s.await(func() error {
		if younger.Size("keyed") == 0 {
			return errors.New("the younger topology has written nothing")
		}
		return nil
	})

	s.heal()
	for _, d := range s.mesh.Daemons {
		s.awaitStatus(d, func(status api.Status) error {
			if got := hosts(status, "numbers"); !slices.Equal(got, mesh.Names(s.home)) {
				return fmt.Errorf("%s says that the source is on %v", d.Name, got)
			}
			return nil
		})
	}
	s.await(func() error {
		if !slices.ContainsFunc(s.events(rival), func(e api.Event) bool { return e.Kind == "conflict" }) {
			return errors.New("no conflict was reported")
		}
		return nil
	})
	s.flows()
	size := younger.Size("ordered")
	s.finishExactly()
	if younger.Size("ordered") != size {
		t.Error("the younger topology is still writing")
	}
}
