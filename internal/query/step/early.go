// EMIT EVERY: the results so far, at each tick of event time.

package step

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

// An early result counts just the records from before its tick, however many others have
// come. So those wait in panes of their own, which have as extra the tick that they are due at.
type early struct {
	*windows
	ahead [][]pane // by key, in order of extra
}

func (e *early) start(keys int) {
	e.windows.start(keys)
	e.ahead = resize(e.ahead, keys)
	for key := range e.ahead {
		e.forget(key)
	}
}

func (e *early) forget(key int) {
	e.windows.forget(key)
	e.ahead[key] = e.ahead[key][:0]
}

func (e *early) take(call *work.Call) error {
	first, last, open := e.ends(call)
	if !open {
		return e.late(call)
	} else if err := e.admit(call); err != nil {
		return err
	}
	due := timestamp.Floor(clamp(max(call.Time, e.m.watermark(call))), e.Every) + e.Every
	if e.Size > 0 {
		due = min(due, e.calendar.start(first))
	}
	sought := pane{first: first, last: last, extra: timerAt(due)}
	at, found := slices.BinarySearchFunc(e.ahead[call.Key], sought, func(a, b pane) int {
		return cmp.Or(cmp.Compare(a.extra, b.extra), cmp.Compare(a.last, b.last), cmp.Compare(a.first, b.first))
	})
	if !found {
		e.ahead[call.Key] = slices.Insert(e.ahead[call.Key], at, e.newPane(call.Key, first, last, sought.extra))
	}
	return e.add(call, e.ahead[call.Key][at].tallies)
}

func (e *early) advance(key int, watermark int64) {
	for e.next(key, watermark) {
		if e.m.out.crowded() {
			break
		}
	}
}

func (e *early) finish(key int) {
	for e.next(key, never) {
		if e.m.out.full() {
			break
		}
	}
	e.forget(key)
}

// next closes a window or passes a tick, if one is due by a watermark.
func (e *early) next(key int, watermark int64) bool {
	ahead := e.ahead[key]
	if len(ahead) == 0 || ahead[0].extra > watermark {
		return e.close(key, watermark)
	}
	tick, first, last := ahead[0].extra, ahead[0].first, ahead[0].last
	if e.close(key, tick-1) {
		return true
	}
	for ; len(ahead) > 0 && ahead[0].extra == tick; ahead = ahead[1:] {
		p := ahead[0]
		e.merge(e.pane(key, p.first, p.last), p.tallies)
		first, last = min(first, p.first), max(last, p.last)
	}
	if e.ahead[key] = ahead; e.Size == 0 {
		e.emitTotal(key, e.pane(key, 0, 0), tick-1, timerAt(tick-1))
		return true
	}
	for end := first; end <= last; end += e.Slide {
		if stop := e.calendar.start(end); stop > tick {
			e.emitWindow(key, e.gather(e.panes[key], end), e.calendar.start(end-e.Size), stop, tick-1)
		}
	}
	return true
}

func (e *early) pack(dst []byte, key int) (_ []byte, timer int64) {
	if len(e.ahead[key]) > 0 {
		timer = e.ahead[key][0].extra
	}
	return e.packPanes(dst, e.panes[key], e.ahead[key]), sooner(timer, e.timer(key))
}

func (e *early) unpack(key int, r *pack.Reader) {
	e.windows.unpack(key, r)
	panes := e.panes[key]
	if at := slices.IndexFunc(panes, func(p pane) bool { return p.extra != 0 }); at >= 0 {
		e.panes[key], e.ahead[key] = panes[:at], append(e.ahead[key], panes[at:]...)
	}
}
