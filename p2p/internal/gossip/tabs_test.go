package gossip

import (
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestATabsMetricsSpreadOnlyAfterABigChange(t *testing.T) {
	news := tabNews{latest: map[peer.ID]change{}}
	for _, step := range []struct {
		second  int64
		battery float64
		want    bool
	}{{0, 22, true}, {10, 22, true}, {30, 21, false}, {40, 19, true}, {50, 19, true}, {70, 18, false}} {
		if news.spreads("tab", &wire.Metrics{Battery: &step.battery}, time.Unix(step.second, 0)) != step.want {
			t.Errorf("wrong at %+v", step)
		}
	}
}
