package testnet_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/mqtt"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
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

func TestARestoredSourceGetsWhatItsBrokerHasQueued(t *testing.T) {
	s, dir := newSceneOn(t, mesh.Config{Binary: binary}, 1), t.TempDir()
	broker, err := testserver.Mosquitto(s.ctx, dir)
	s.must(err)
	t.Cleanup(broker.Stop)
	file, backup := filepath.Join(dir, "topology.yaml"), filepath.Join(dir, "backup")
	s.must(os.WriteFile(file, fmt.Appendf(nil, updatedTopology, s.topology.Name, broker.URL(password), 0), 0o600))
	s.run(s.home, "deploy", file)
	s.awaitStatus(s.home, func(status api.Status) error {
		if in := status.Operators["in"]; !strings.HasPrefix(in.Detail, "subscribed") {
			return fmt.Errorf("the source is %+v", in)
		}
		return nil
	})
	s.run(s.home, "stop", s.topology.Name)
	s.run(s.home, "backup", s.topology.Name, backup)
	connectortest.Write(t, mqtt.NewSink, connectortest.Env(topology.Remote{URL: broker.URL(testserver.Password), Topics: []string{"in"}, QoS: 1}), `"queued"`)

	s.run(s.home, "remove", "--keep-sessions", s.topology.Name)
	s.run(s.home, "restore", backup, "--with", file)
	s.await(func() error {
		if text, _ := os.ReadFile(filepath.Join(dir, "out.jsonl")); string(text) != `"queued"`+"\n" {
			return fmt.Errorf("the sink has %q", text)
		}
		return nil
	})
}
