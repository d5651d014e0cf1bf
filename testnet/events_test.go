package testnet_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"slices"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func TestEventsFollowTheMesh(t *testing.T) {
	s := newScene(t, 3)
	ctx, stop := context.WithCancel(s.ctx)
	defer stop()
	output, input := io.Pipe()
	defer output.Close()
	go func() { input.CloseWithError(s.home.Stream(ctx, input, "events", "--json")) }()

	// Events from different daemons have no order, so those passed over are kept.
	lines, heard := bufio.NewScanner(output), []api.Event(nil)
	expect := func(kind, text string) {
		t.Helper()
		for !slices.ContainsFunc(heard, func(e api.Event) bool { return e.Kind == kind && e.Text == text }) {
			if !lines.Scan() {
				t.Fatalf("no %s event says %q: %v", kind, text, lines.Err())
			}
			var e api.Event
			s.must(json.Unmarshal(lines.Bytes(), &e))
			heard = append(heard, e)
		}
	}

	expect("joined", "d1 joined")
	s.deploy()
	expect("deployed", "deployed from "+s.home.Name)
	expect("supervisor", "supervised by "+s.supervisor().Name)
	victim := s.hostOf("totals")
	expect("placed", "totals runs on "+victim.Name)
	victim.Kill()
	expect("away", victim.Name+" is away")
	expect("lost", "totals was lost with "+victim.Name)
	s.restart(victim)
	expect("back", victim.Name+" is back")
	s.finishExactly()
	expect("updated", "updated from "+s.home.Name)
	expect("finished", "finished")
}
