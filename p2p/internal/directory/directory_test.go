package directory

import (
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

func TestNewsOfPowerIsNotHeldBack(t *testing.T) {
	cards := []*roster.Card{{ID: "a", Peer: &wire.Peer{Name: "a"}}}
	d := New("a", func() []*roster.Card { return cards }, func() map[peer.ID]int64 { return nil })
	for _, step := range []struct {
		battery          float64
		charging, atOnce bool
	}{{20, false, false}, {19, false, true}, {18, false, false}, {18, true, true}, {20, true, true}, {21, true, false}} {
		m := &wire.Metrics{Battery: &step.battery, Charging: step.charging}
		if d.Hear("a", m); proto.Equal(d.Self().Metrics, m) != step.atOnce {
			t.Errorf("after %+v, the directory shows %v", step, d.Self().Metrics)
		}
		if d.ShowMetrics(); !proto.Equal(d.Self().Metrics, m) {
			t.Errorf("%+v is never shown", step)
		}
	}
}
