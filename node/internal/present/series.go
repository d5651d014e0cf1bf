package present

import (
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// Point turns a point of a supervisor's series into what users see.
func Point(p *wire.Point) api.Point {
	shown := api.Point{Time: time.UnixMilli(p.TimeMs).UTC(), Running: !p.Halted, In: Rounded(p.In), Out: Rounded(p.Out), Latency: presentLatency(p.Latency)}
	if p.Utility != nil && !p.Halted {
		shown.Utility, shown.Best = new(Rounded(p.GetUtility())), new(Rounded(p.GetBestUtility()))
	}
	return shown
}

func presentLatency(l *wire.Latency) *api.Latency {
	if l == nil {
		return nil
	}
	return &api.Latency{MedianMs: float64(l.MedianUs) / 1000, P99Ms: float64(l.P99Us) / 1000, Samples: int(l.Samples)}
}
