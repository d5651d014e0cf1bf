package connector

import (
	"sync/atomic"
	"time"
)

// A chunk costs a commit and a sync, however small it is. So while messages pour in, a Queue lets them
// gather for a moment before it reads. A slower stream waits for nothing.
const (
	densePeriod   = 50 * time.Millisecond
	denseMessages = 250 // in one period, which is 5,000 a second
	gatherFor     = 10 * time.Millisecond
	gatherStep    = 2 * time.Millisecond
)

// A density follows whether messages pour in. Only dense may be read from another goroutine.
type density struct {
	dense atomic.Bool
	since time.Time // when the period began
	count int
	last  time.Time // of the latest chunk
}

// add counts the messages of a chunk.
func (d *density) add(messages int) {
	d.count, d.last = d.count+messages, time.Now()
	if period := d.last.Sub(d.since); period >= densePeriod {
		d.dense.Store(float64(d.count) >= denseMessages*float64(period)/float64(densePeriod))
		d.since, d.count = d.last, 0
	}
}

// Dense reports whether messages pour in, so that a receiver too may save work by waiting a millisecond.
func (in *Queue) Dense() bool { return in.density.dense.Load() }

// gather waits only while more keeps coming, since a server may be waiting for our acknowledgements.
func (in *Queue) gather(limit int) {
	for in.Dense() && time.Since(in.density.last) < gatherFor && len(in.queue) < limit {
		waiting := len(in.queue)
		if time.Sleep(gatherStep); len(in.queue) == waiting {
			in.density.dense.Store(false)
		}
	}
}
