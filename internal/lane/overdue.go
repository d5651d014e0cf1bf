package lane

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// probeAfter is how long consumers may be silent before they are asked why.
// They are asked, not sent everything again, because they are mostly just slow.
const probeAfter = 200 * time.Millisecond

// Tick deals with flights that are overdue. It is due every few tens of
// milliseconds unless the outbox is Idle, and Pump is due after it.
func (o *Outbox) Tick(now time.Time) {
	var late []*clone
	for _, origin := range o.origins {
		for _, b := range origin.branches {
			for _, f := range b.flights {
				if c := b.holdup(f); c != nil && f.stuck(now) > c.patience() && !slices.Contains(late, c) {
					late = append(late, c)
				}
			}
			o.probe(now, origin, b)
		}
	}
	for _, c := range late {
		c.strikes++
		c.doublings++
		c.backoffUntil = now.Add(c.patience())
	}
	// A clone works in order, so all that it has is late with the first.
	if len(late) > 0 {
		o.recall(func(c *clone) bool { return slices.Contains(late, c) })
	}
}

// holdup returns the first clone that has yet to pass f on, or nil.
func (b *branch) holdup(f *flight) *clone {
	for _, h := range b.stateless {
		if l := f.legs[uint32(h)]; l != nil {
			return l.clone
		}
	}
	return nil
}

// probe asks the consumers of a branch about what was delivered to them, once
// they have acknowledged nothing for a while.
func (o *Outbox) probe(now time.Time, origin *Origin, b *branch) {
	delivered := b.delivered()
	switch {
	case delivered <= b.floor:
		b.quiet = time.Time{}
		return
	case b.quiet.IsZero():
		b.quiet = now
		return
	case now.Sub(b.quiet) < probeAfter<<min(b.probes, maxDoubling-1):
		return
	}
	b.quiet = now
	b.probes++
	o.probes++
	for _, h := range b.consumers {
		for _, in := range o.place.Active(o.stage.Hops[h].Stage) {
			o.post(o.place.Address(in), &wire.Probe{Lane: origin.name, Epoch: origin.epoch, Offset: delivered, Hop: uint32(h), Sender: o.self, Number: o.probes})
		}
	}
}
