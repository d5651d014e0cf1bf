package lane

import (
	"iter"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/query/eventtime"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A batch carries the watermark that holds at its end, and so does a consumer's
// position. Origins do not store theirs: a new one announces its own.

// An announcement is a watermark that holds from an offset on.
type announcement struct {
	offset    uint64
	watermark *wire.Watermark
}

// Announce says that a watermark holds after the records so far.
func (o *Origin) Announce(w *wire.Watermark) {
	for len(o.announced) > 1 && o.announced[1].offset <= o.floor {
		o.announced = o.announced[1:]
	}
	o.announced = append(o.announced, announcement{o.next, w})
}

func (o *Origin) watermarkAt(offset uint64) *wire.Watermark {
	for _, a := range slices.Backward(o.announced) {
		if a.offset <= offset {
			return a.watermark
		}
	}
	return nil
}

// watermarkAt returns the lane's watermark once all below an offset is taken.
// Every route has had the same ones.
func (l *inlet) watermarkAt(offset uint64) *wire.Watermark {
	w := l.taken.GetWatermark()
	for _, b := range l.routes[0].batches {
		if b.Header.To > offset {
			break
		}
		if b.Header.Watermark != nil {
			w = b.Header.Watermark
		}
	}
	return w
}

// Watermark returns that of all that has been applied, or nil if it has none.
func (in *Inbox) Watermark() *wire.Watermark {
	var lanes []*wire.Watermark
	for _, l := range in.inlets {
		if !l.taken.GetEnded() && !l.table {
			lanes = append(lanes, l.taken.GetWatermark())
		}
	}
	return eventtime.Merge(lanes...)
}

// Open yields the lanes that have not ended and are not vacant, with their origins.
func (in *Inbox) Open() iter.Seq2[string, *plan.Stage] {
	return func(yield func(string, *plan.Stage) bool) {
		for _, l := range in.inlets {
			if !l.taken.GetEnded() && !in.place.Vacant(l.lane) && !yield(l.name, l.lane.Origin) {
				return
			}
		}
	}
}
