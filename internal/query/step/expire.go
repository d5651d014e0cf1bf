// TTL: forgetting a key that has had no row for so long.

package step

import (
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/pack"
)

// An expirer ends a key of its role, as the end of the input would. Its part of the
// state comes last and may be missing, so a running query can gain or lose its TTL.
type expirer struct {
	role
	m      *machine
	latest []int64 // by key: the event time of its rows, or never
}

func (e *expirer) start(keys int) {
	e.role.start(keys)
	e.latest = resize(e.latest, keys)
	for key := range e.latest {
		e.latest[key] = never
	}
}

func (e *expirer) forget(key int) {
	e.role.forget(key)
	e.latest[key] = never
}

func (e *expirer) take(call *work.Call) error {
	if e.m.TTL == 0 {
		return e.role.take(call)
	}
	time := clamp(call.Time)
	if e.m.Sorted == nil { // or whether a straggler finds its key would depend on timing
		time = max(time, min(e.m.watermark(call), never-e.m.TTL-1))
	}
	e.expire(call.Key, time)
	if latest := &e.latest[call.Key]; *latest == never || *latest < time {
		*latest = time
		e.m.grow(call.Key, 0)
	}
	return e.role.take(call)
}

// expire ends a key if it is not current at a time.
func (e *expirer) expire(key int, now int64) {
	if latest := e.latest[key]; latest != never && e.m.TTL > 0 && latest+e.m.TTL < now {
		when := e.m.when
		e.m.when = timerAt(latest + e.m.TTL)
		e.role.finish(key)
		e.forget(key)
		e.m.when, e.m.sizes[key] = when, 0
	}
}

func (e *expirer) advance(key int, watermark int64) {
	e.role.advance(key, watermark)
	e.expire(key, watermark)
}

func (e *expirer) finish(key int) {
	e.expire(key, never)
	e.role.finish(key)
}

func (e *expirer) pack(dst []byte, key int) (_ []byte, timer int64) {
	start := len(dst)
	if dst, timer = e.role.pack(dst, key); len(dst) == start || e.m.TTL == 0 || e.latest[key] == never {
		return dst, timer
	}
	return pack.Int(dst, e.latest[key]), sooner(timer, timerAt(e.latest[key]+e.m.TTL+1))
}

func (e *expirer) unpack(key int, r *pack.Reader) {
	if e.role.unpack(key, r); r.Rest() != "" {
		e.latest[key] = r.Int()
	}
}
