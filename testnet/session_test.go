package testnet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/mqtt"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const updatedTopology = `name: %s
reconfigure: {max_delay: 1h}
operators:
  in:   {source: {type: mqtt, url: "%s", topic: in}}
  pass: {from: in, code: "export default r => r // version %d"}
  out:  {from: pass, sink: {type: file, path: out.jsonl}}
`

// A broker keeps nothing that is published at QoS 0 for a client that is away.
func TestAnUnchangedSourceKeepsItsConnection(t *testing.T) {
	s, dir := newSceneOn(t, mesh.Config{Binary: binary}, 3), t.TempDir()
	broker, err := testserver.Mosquitto(s.ctx, dir)
	s.must(err)
	t.Cleanup(broker.Stop)
	deploy := func(version int) {
		file := filepath.Join(dir, "topology.yaml")
		s.must(os.WriteFile(file, fmt.Appendf(nil, updatedTopology, s.topology.Name, broker.URL(password), version), 0o600))
		s.run(s.home, "deploy", file)
		s.awaitStatus(s.home, func(status api.Status) error {
			if in := status.Operators["in"]; !strings.HasPrefix(in.Detail, "subscribed") {
				return fmt.Errorf("the source is %+v", in)
			}
			return nil
		})
	}
	deploy(0)

	sink, err := mqtt.NewSink(connectortest.Env(topology.Remote{URL: broker.URL(testserver.Password), Topics: []string{"in"}}))
	s.must(err)
	defer sink.Close()
	var stop atomic.Bool
	var publishing sync.WaitGroup
	defer publishing.Wait()
	defer stop.Store(true)
	device := &producer{name: "device"}
	publishing.Go(func() { device.run(s.ctx, &stop, through(s.ctx, sink)) })
	arrives := func(n int64) (lines []string) {
		s.await(func() error {
			text, _ := os.ReadFile(filepath.Join(dir, "out.jsonl"))
			if lines = strings.Fields(string(text)); !slices.Contains(lines, reading("device", n)) {
				return fmt.Errorf("reading %d has not arrived", n)
			}
			return nil
		})
		return lines
	}
	for version := 1; version <= 3; version++ {
		arrives(device.acknowledged.Load() + 1)
		deploy(version)
	}
	last := device.acknowledged.Load() + 1
	for n, line := range arrives(last)[:last] {
		if line != reading("device", int64(n)) {
			t.Fatalf("line %d is %s", n, line)
		}
	}
	if n := strings.Count(broker.Log(), " as wlsp2p."+s.topology.Name+".in "); n != 1 {
		t.Errorf("the source has connected %d times", n)
	}
}
