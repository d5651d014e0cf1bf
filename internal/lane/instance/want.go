package instance

// Time passing is not a commit. A watermark that depends on the wall clock must be committed
// before it is sent, so it is sent only when it sets off a timer. A stage whose first timer is
// not yet due says so, again and again, to the stages upstream that keep time.

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A wanter is the side that waits.
type wanter struct {
	timekeepers []*plan.Stage
	wanted      int64
	wantedAt    time.Time // zero while it waits for nothing
}

func newWanter(h *holder) wanter {
	return wanter{timekeepers: slices.DeleteFunc(h.place.Upstream(h.stage), func(s *plan.Stage) bool {
		return !s.Timed || s.Kind != plan.Clock && s.Subscribes() == nil
	})}
}

// want asks for the watermark to reach a time, unless it has just done so.
func (w *wanter) want(h *holder, at int64) {
	if len(w.timekeepers) == 0 || at == w.wanted && h.now.Before(w.repeatAt()) {
		return
	}
	w.wanted, w.wantedAt = at, h.now
	for _, s := range w.timekeepers {
		for _, in := range h.place.Active(h.place.Stage(s.Name)) {
			h.post(h.place.Address(in), &wire.Want{Time: at, Sender: h.ID})
		}
	}
}

func (w *wanter) repeatAt() time.Time {
	if w.wantedAt.IsZero() {
		return time.Time{}
	}
	return w.wantedAt.Add(clockEvery)
}

// serves reports whether a watermark is worth sending to a stage that wants a time, after
// another was sent. If that one should have done, something in between holds time back or
// another input is behind, and so each try waits twice as long as the last.
func serves(next, sent, wanted int64) bool {
	return next >= wanted && next > sent && (sent < wanted || next-sent >= sent-wanted+clockEvery.Milliseconds())
}
