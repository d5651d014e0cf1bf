package link

import (
	"context"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/liveness"
)

func TestOnlyASlowDaemonWaitsForItsTurnToDial(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	detector := liveness.New(now, &wire.Presence{Peer: []byte("self")}, liveness.SmallMesh, func(peer.ID) bool { return true })
	d := &dialer{table: &Table{detector: detector}, turns: make(chan struct{}, slowDials)}
	// Each dial begins another before it ends. One that must wait finds its context ended.
	var atOnce func(most int) int
	atOnce = func(most int) (dials int) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if len(d.turns) == slowDials {
			cancel()
		}
		_ = d.inTurn(ctx, newRoute(nil), func() error {
			if dials = 1; most > 1 {
				dials += atOnce(most - 1)
			}
			return nil
		})
		return dials
	}
	if got := atOnce(10); got != 10 {
		t.Errorf("a daemon that is well makes %d of 10 dials at once", got)
	}
	detector.Tick(now.Add(liveness.SlowTick + time.Second))
	if got := atOnce(10); got != slowDials || len(d.turns) != 0 {
		t.Errorf("one whose timer was a second late makes %d, and then holds %d turns", got, len(d.turns))
	}
}

func TestOnlyABeaconFromANewAddressCausesADial(t *testing.T) {
	r := newRoute(nil)
	r.addrs = [][]byte{[]byte("known")}
	table := &Table{routes: map[peer.ID]*route{"a": r}}
	if table.Found("a", []byte("known")); r.urgent {
		t.Error("an address on its card was taken for news")
	}
	if table.Found("a", []byte("new")); !r.urgent || string(r.found) != "new" {
		t.Error("a new address is not dialled")
	}
}
