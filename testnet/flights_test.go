package testnet_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/examples"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

func TestTheExampleOutlivesTheFounder(t *testing.T) {
	s := newSceneOn(t, mesh.Config{Binary: binary}, 3) // on loopback
	s.topology.Name = "late-flights"
	s.mesh.Daemons[0].Kill()
	s.must(s.mesh.AwaitLinks(s.ctx))

	dir := t.TempDir()
	s.must(os.CopyFS(dir, examples.Files))
	file := filepath.Join(dir, "late-flights", "topology.yaml")
	text, err := os.ReadFile(file)
	s.must(err)
	s.must(os.WriteFile(file, []byte(strings.Replace(string(text), "script: late.js", "script: late.js\n    place: {deny: [d3]}", 1)), 0o600))

	var status api.Status
	s.must(json.Unmarshal([]byte(s.run(s.home, "deploy", "--wait", "--json", file)), &status))
	if got := slices.Concat(hosts(status, "flights"), hosts(status, "late")); !slices.Equal(got, []string{"d3", "d2"}) {
		t.Errorf("the source and the script ran on %v, want d3 and d2", got)
	}

	totals, err := os.ReadFile(filepath.Join(dir, "late-flights", "totals.jsonl"))
	s.must(err)
	var flights, origins, dfw int
	for line := range strings.Lines(string(totals)) {
		var total struct {
			Origin  string
			Flights int
		}
		s.must(json.Unmarshal([]byte(line), &total))
		if flights, origins = flights+total.Flights, origins+1; total.Origin == "DFW" {
			dfw = total.Flights
		}
	}
	if flights != 4349 || origins != 173 || dfw != 269 {
		t.Errorf("got %d late flights from %d origins, DFW %d; want 4349, 173 and 269", flights, origins, dfw)
	}
}
