// The windows whose bounds come from their records: sessions, and counts of rows.

package step

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
)

// In sessions, a pane is one, and holds the times from first up to last. They are in order.
type sessions struct{ *grouper }

func (s sessions) take(call *work.Call) error {
	// Whether the session that it belongs to is still open would depend on timing.
	if call.Time < s.m.watermark(call) {
		return s.late(call)
	} else if err := s.admit(call); err != nil {
		return err
	}
	panes, time := s.panes[call.Key], clamp(call.Time)
	at, _ := slices.BinarySearchFunc(panes, time+1, func(p pane, time int64) int { return cmp.Compare(p.last, time) })
	if at == len(panes) || panes[at].first >= time+s.Gap {
		panes = slices.Insert(panes, at, s.newPane(call.Key, time, time, 0))
	}
	p := &panes[at]
	p.first, p.last = min(p.first, time), max(p.last, time+s.Gap)
	err := s.add(call, p.tallies)
	if next := at + 1; next < len(panes) && panes[next].first < p.last {
		s.merge(p.tallies, panes[next].tallies)
		p.last = panes[next].last
		panes = slices.Delete(panes, next, next+1)
	}
	s.panes[call.Key] = panes
	return err
}

func (s sessions) advance(key int, watermark int64) {
	for s.close(key, watermark) {
		if s.m.out.crowded() {
			break
		}
	}
}

func (s sessions) finish(key int) {
	for s.close(key, never) {
		if s.m.out.full() {
			break
		}
	}
}

func (s sessions) close(key int, watermark int64) bool {
	panes := s.panes[key]
	if len(panes) == 0 || panes[0].last > watermark {
		return false
	}
	p := panes[0]
	s.emitWindow(key, p.tallies, p.first, p.last, p.last-1)
	s.panes[key] = panes[1:]
	return true
}

func (s sessions) pack(dst []byte, key int) (_ []byte, timer int64) {
	if len(s.panes[key]) > 0 {
		timer = timerAt(s.panes[key][0].last)
	}
	return s.packPanes(dst, s.panes[key]), timer
}

// In batches, which are windows of rows, a key has one pane. It has the earliest and
// latest of its records' times, and their number as extra.
type batches struct{ *grouper }

func (b batches) take(call *work.Call) error {
	if err := b.admit(call); err != nil {
		return err
	}
	time := clamp(call.Time)
	if len(b.panes[call.Key]) == 0 {
		b.panes[call.Key] = append(b.panes[call.Key], b.newPane(call.Key, time, time, 0))
	}
	p := &b.panes[call.Key][0]
	p.first, p.last, p.extra = min(p.first, time), max(p.last, time), p.extra+1
	err := b.add(call, p.tallies)
	if err == nil && p.extra >= b.Rows {
		b.close(call.Key, time)
	}
	return err
}

func (b batches) close(key int, time int64) {
	p := b.panes[key][0]
	b.emitWindow(key, p.tallies, p.first, p.last+1, max(p.last, time))
	b.forget(key)
	b.m.sizes[key] = 0
}

func (batches) advance(int, int64) {}

// finish emits a window that is not full, at a time for which later steps still wait.
func (b batches) finish(key int) {
	if len(b.panes[key]) > 0 {
		b.close(key, cmp.Or(b.m.when, b.m.job.Watermark))
	}
}

func (b batches) pack(dst []byte, key int) (_ []byte, timer int64) {
	return b.packPanes(dst, b.panes[key]), 0
}
