package instance

import (
	"maps"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// filler takes the offset that a watermark needs in order to travel alone. No
// operator can read its port.
var filler = record.Record{Data: []byte("null"), Port: "#watermark"}

// announce puts a watermark behind all that the units have emitted, if a window
// waits for it. It may be nil.
func (h *holder) announce(w *wire.Watermark) {
	if !h.stage.Timed || h.units[0].Ended || w.At() <= h.announced.At() && w.GetIdle() == h.announced.GetIdle() {
		return
	}
	if w.At() < h.announced.At() || w == nil {
		w = &wire.Watermark{Known: h.announced.GetKnown(), Time: h.announced.GetTime(), Idle: w.GetIdle()}
	}
	h.announced = w
	for _, origin := range h.origins {
		if !h.stage.Rereadable() { // whose offsets are the file's alone, and whose watermark moves only with them
			origin.Append(filler)
			h.changed = true
		}
		origin.Announce(w)
	}
}

// follow returns the watermark of what has been taken from the inbox, and keeps
// it in the units, since it would fall when an idle lane wakes.
func (h *holder) follow() *wire.Watermark {
	had := int64(math.MaxInt64)
	for _, u := range h.units { // after a merge, the one that is furthest behind
		had = min(had, ownWatermark(u))
	}
	w := h.inbox.Watermark()
	if w.At() < had {
		return &wire.Watermark{Known: true, Time: had, Idle: w.GetIdle()}
	}
	for _, u := range h.units {
		if w.At() > ownWatermark(u) {
			u.Clocks = map[string]*wire.Clock{ownClock: {Running: true, Watermark: w.Time}}
		}
	}
	return w
}

// clockOf returns a copy of one of the first unit's clocks.
func (h *holder) clockOf(lane string) *wire.Clock {
	if c := h.units[0].Clocks[lane]; c != nil {
		return proto.CloneOf(c)
	}
	return &wire.Clock{}
}

func (h *holder) setClock(name string, c *wire.Clock) { h.setClocks(map[string]*wire.Clock{name: c}) }

// setClocks replaces the map too, since commits share it.
func (h *holder) setClocks(moved map[string]*wire.Clock) {
	if len(moved) > 0 {
		clocks := map[string]*wire.Clock{}
		maps.Copy(clocks, h.units[0].Clocks)
		maps.Copy(clocks, moved)
		h.units[0].Clocks = clocks
	}
}

// ownWatermark returns the watermark of a unit's lane, which is record.Dawn until it has one.
func ownWatermark(u *wire.Unit) int64 { return u.Clocks[ownClock].Reading().At() }
