package lane

import (
	"cmp"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// The lane of a table that is read again has no event time, so its watermark says something else.
// It is Known only where the table is whole, between two changes, and its Time is the table's edition.

// tableMarkAt returns the mark for a batch that ends before an offset. It follows from the records, so a new origin gives the same.
func (o *Origin) tableMarkAt(offset uint64) *wire.Watermark {
	last := o.slice(max(offset-1, o.floor), offset)
	switch {
	case len(last) > 0 && (last[0].Port == "" || last[0].Port == record.GonePort):
		return nil
	case len(last) > 0 && last[0].Port == record.WholePort:
		edition, _ := last[0].Edition()
		return &wire.Watermark{Known: true, Time: edition}
	}
	return &wire.Watermark{Known: true} // the end, or a reject that is tried again
}

// tableMarkAt is watermarkAt for such a lane, whose marks hold only where they stand.
func (l *inlet) tableMarkAt(offset uint64) *wire.Watermark {
	mark := &wire.Watermark{Time: l.taken.GetWatermark().GetTime()}
	for _, b := range l.routes[0].batches {
		if w := b.Header.Watermark; b.Header.To <= offset {
			mark.Known, mark.Time = w.GetKnown() && b.Header.To == offset, cmp.Or(w.GetTime(), mark.Time)
		}
	}
	return mark
}

// unsettled reports whether l is a table that the other lanes must wait for: it is not whole, or a change has come.
func (l *inlet) unsettled() bool {
	return l.table && (!l.lane.Origin.Whole(l.taken) || l.received() > l.taken.GetOffset())
}

// Editions returns, by input, the edition of each table that is read again and is whole.
func (in *Inbox) Editions() (editions map[string]int64) {
	for _, l := range in.inlets {
		if l.table && l.lane.Origin.Changes() && l.lane.Origin.Whole(l.taken) {
			if editions == nil {
				editions = map[string]int64{}
			}
			for _, r := range l.routes {
				editions[r.input] = l.taken.GetWatermark().GetTime()
			}
		}
	}
	return editions
}
