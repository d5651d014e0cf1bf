package gossip

import (
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestReplays(t *testing.T) {
	var r replays
	for _, step := range []struct {
		why                string
		run, uptime, clock int64 // seconds
		fresh              bool
	}{
		{"the first", 1, 500, 0, true},
		{"overtaken on the way", 1, 499, 1, true},
		{"long before the latest", 1, 300, 2, false},
		{"the latest again, once GossipSub has forgotten it", 1, 500, 121, false},
		{"newer, after a long silence", 1, 501, 900, true},
		{"from a new run", 2, 0, 901, true},
		{"from the run before", 1, 600, 902, false},
	} {
		rumor := &wire.Rumor{StartedMs: step.run, UptimeMs: 1000 * step.uptime}
		if got := r.fresh("author", rumor, time.Unix(step.clock, 0)); got != step.fresh {
			t.Errorf("%s: fresh is %t", step.why, got)
		}
	}
}
