// Windows of months, and of days in a zone, where a day may have 23 or 25 hours.

package step

import (
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

// A calendar lets a grouper count in days of 24 hours. It maps each time to the
// midnight in UTC that has the same date, and that back to the start of the local
// day. Without a zone it changes nothing. For months, a date is their number since 1970.
type calendar struct {
	zone   *time.Location
	months bool
	last   [2]day // that records and watermarks were in
}

// A day holds the times from start up to end.
type day struct{ date, start, end int64 }

func (c *calendar) date(t int64) int64 {
	if c.zone == nil || !timestamp.Valid(t) {
		return t
	}
	return c.search(t)
}

func (c *calendar) search(t int64) int64 {
	for _, d := range c.last {
		if d.start <= t && t < d.end {
			return d.date
		}
	}
	date := timestamp.Floor(timestamp.Wall(c.zone, t), timestamp.Day)
	unit := int64(timestamp.Day)
	if c.months {
		year, month, _ := time.UnixMilli(date).UTC().Date()
		date, unit = int64(year-1970)*12+int64(month-1), 1
	}
	if c.start(date+unit) <= t { // the clocks have gone back over midnight
		date += unit
	}
	c.last = [2]day{{date, c.start(date), c.start(date + unit)}, c.last[0]}
	return date
}

func (c *calendar) start(date int64) int64 {
	if c.zone == nil {
		return date
	} else if c.months {
		date = time.Date(1970, time.Month(date+1), 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	}
	return timestamp.Instant(c.zone, date, timestamp.Unknown)
}
