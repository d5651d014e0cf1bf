package network

import (
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

type report struct {
	*wire.LinkReport
	at time.Time
}

// Reports holds the latest link report of each daemon.
type Reports map[string]report

// With returns the reports with a new one, and without those that have expired.
func (rs Reports) With(now time.Time, daemon string, r *wire.LinkReport) Reports {
	next := make(Reports, len(rs)+1)
	for id, old := range rs {
		if now.Sub(old.at) <= reportLifetime {
			next[id] = old
		}
	}
	next[daemon] = report{r, now}
	return next
}
