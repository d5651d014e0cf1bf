package gossip

import (
	"maps"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/gauge"
)

// newsFor is how long a tab's metrics are passed on after a big change. It repeats them
// every ten seconds, so one that is lost does no harm.
const newsFor = 25 * time.Second

// tabNews decides which of a tab's metrics spread beyond its own daemons: only big changes do.
type tabNews struct {
	mu     sync.Mutex
	latest map[peer.ID]change // one for each tab that has published
}

type change struct {
	metrics *wire.Metrics
	at      time.Time
}

// spreads reports whether the mesh should hear a tab's metrics.
func (t *tabNews) spreads(tab peer.ID, m *wire.Metrics, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last, ok := t.latest[tab]; !ok || gauge.Crosses(last.metrics, m) {
		t.latest[tab] = change{m, now}
	}
	return now.Sub(t.latest[tab].at) < newsFor
}

func (t *tabNews) keep(member func(peer.ID) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.latest, func(id peer.ID, _ change) bool { return !member(id) })
}
