package testnet_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func TestABackupInMidStreamGivesExactOutput(t *testing.T) {
	s := newScene(t, 3)
	s.deploy()
	file := filepath.Join(t.TempDir(), "backup")
	s.run(s.home, "backup", s.topology.Name, file)
	s.flows()
	s.run(s.home, "remove", s.topology.Name, "--now", "--force")
	s.run(s.home, "restore", file)
	s.flows()

	// What was restored is on every keeper, and so are the counts.
	supervisor := s.supervisor()
	before := s.awaitStatus(s.home, func(status api.Status) error {
		if status.Operators["split"].In == 0 {
			return errors.New("split has no count yet")
		}
		return nil
	}).Operators["split"].In
	supervisor.Kill()
	s.awaitState(s.home, api.Running, "")
	if after := s.status().Operators["split"].In; after < before {
		t.Errorf("the count of split goes from %d to %d", before, after)
	}
	s.finishExactly()
}
