// Tumbling and sliding windows, and totals that have none.

package step

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

// In windows, a pane tallies the records that count for the same ones: those that end
// from first to last. So a record is folded once however many windows hold it, and one
// that is too late for some of them has a pane apart. A key's panes are in order of
// last. Without windows, it has one.
type windows struct {
	*grouper
	calendar calendar // panes count in its dates
	merged   []expr.Tally
}

func newWindows(g *grouper) *windows {
	w := &windows{grouper: g, merged: make([]expr.Tally, len(g.aggregates))}
	if g.Months || g.daily() && g.m.Zone != "" {
		w.calendar = calendar{zone: g.m.row.Zone, months: g.Months}
	}
	return w
}

// ends returns the first and last of the open windows that hold a call's record.
func (w *windows) ends(call *work.Call) (first, last int64, open bool) {
	if w.Size == 0 {
		return 0, 0, true
	}
	return w.openEnds(call)
}

func (w *windows) openEnds(call *work.Call) (first, last int64, open bool) {
	time, watermark := w.calendar.date(clamp(call.Time)), w.calendar.date(w.m.watermark(call))
	if last = timestamp.Floor(time-w.Origin, w.Slide) + w.Origin + w.Size; last <= watermark {
		return 0, 0, false
	}
	return last - (last-max(time, watermark)-1)/w.Slide*w.Slide, last, true
}

func (w *windows) take(call *work.Call) error {
	first, last, open := w.ends(call)
	if !open {
		return w.late(call)
	} else if err := w.admit(call); err != nil {
		return err
	}
	var tallies []expr.Tally
	if panes := w.panes[call.Key]; len(panes) == 1 && panes[0].first == first && panes[0].last == last { // as is usual
		tallies = panes[0].tallies
	} else {
		tallies = w.pane(call.Key, first, last)
	}
	err := w.add(call, tallies)
	if err == nil && w.Size == 0 && !w.Final {
		w.emitTotal(call.Key, tallies, call.Time, 0)
	}
	return err
}

// emitTotal emits a key that has no windows. Its expressions see one time, and its output has the other.
func (w *windows) emitTotal(key int, tallies []expr.Tally, seen, time int64) {
	w.m.row.Reset()
	w.m.row.Time = seen
	w.emit(key, tallies, time)
}

// pane returns the tallies for a run of windows.
func (w *windows) pane(key int, first, last int64) []expr.Tally {
	panes := w.panes[key]
	at := len(panes)
	if at > 0 && panes[at-1].last > last {
		at, _ = slices.BinarySearchFunc(panes, last+1, func(p pane, last int64) int { return cmp.Compare(p.last, last) })
	}
	for i := at - 1; i >= 0 && panes[i].last == last; i-- {
		if panes[i].first == first {
			return panes[i].tallies
		}
	}
	w.panes[key] = slices.Insert(panes, at, w.newPane(key, first, last, 0))
	return w.panes[key][at].tallies
}

// near returns the panes that may count for a key's next window, and its end.
func (w *windows) near(key int) (_ []pane, end int64) {
	panes := w.panes[key]
	end = panes[0].first
	for i, p := range panes {
		if p.last-w.Size >= end {
			return panes[:i], end
		}
		end = min(end, p.first)
	}
	return panes, end
}

func (w *windows) advance(key int, watermark int64) {
	for w.close(key, watermark) {
		if w.m.out.crowded() {
			break
		}
	}
}

func (w *windows) finish(key int) {
	if w.Final && w.Size == 0 {
		w.emitTotal(key, w.pane(key, 0, 0), w.m.job.Calls[w.m.out.call].Time, 0)
	}
	for w.close(key, never) {
		if w.m.out.full() {
			break
		}
	}
	w.forget(key)
}

// close emits a key's next window, if that ends by a watermark.
func (w *windows) close(key int, watermark int64) bool {
	if w.Size == 0 || len(w.panes[key]) == 0 {
		return false
	}
	near, end := w.near(key)
	stop := w.calendar.start(end)
	if stop > watermark {
		return false
	}
	w.emitWindow(key, w.gather(near, end), w.calendar.start(end-w.Size), stop, stop-1)
	spent := 0
	for i := range near {
		if p := &near[i]; p.first == end {
			if p.first += w.Slide; p.first > p.last {
				spent++
			}
		}
	}
	w.panes[key] = w.panes[key][spent:]
	return true
}

// gather returns the tallies of the window with an end.
func (w *windows) gather(panes []pane, end int64) []expr.Tally {
	if len(panes) == 1 {
		return panes[0].tallies
	}
	emptied(w.merged)
	for _, p := range panes {
		if p.first <= end && end <= p.last {
			w.merge(w.merged, p.tallies)
		}
	}
	return w.merged
}

func (w *windows) pack(dst []byte, key int) (_ []byte, timer int64) {
	return w.packPanes(dst, w.panes[key]), w.timer(key)
}

func (w *windows) timer(key int) int64 {
	if w.Size == 0 || len(w.panes[key]) == 0 {
		return 0
	}
	_, end := w.near(key)
	return timerAt(w.calendar.start(end))
}
