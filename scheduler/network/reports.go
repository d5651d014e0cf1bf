package network

import (
	"maps"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

type report struct {
	*wire.LinkReport
	at time.Time
}

// Reports holds the latest link report of each daemon.
type Reports map[string]report

// Take keeps a daemon's report.
func (rs *Reports) Take(now time.Time, daemon string, r *wire.LinkReport) {
	if *rs == nil {
		*rs = Reports{}
	}
	(*rs)[daemon] = report{r, now}
}

// current drops the reports that have expired, and returns a copy of the rest.
func (rs Reports) current(now time.Time) Reports {
	maps.DeleteFunc(rs, func(_ string, r report) bool { return now.Sub(r.at) > reportLifetime })
	return maps.Clone(rs)
}
