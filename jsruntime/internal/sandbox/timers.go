package sandbox

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"github.com/dop251/goja"
)

// maxDelay is the longest delay in milliseconds, about 25 days, as in browsers.
const maxDelay = 1<<31 - 1

type timer struct {
	id       int64
	due      time.Time
	period   time.Duration // zero for a timeout
	callback goja.Callable
	args     []goja.Value
	index    int // in the queue
}

type timers struct {
	queue  timerQueue
	byID   map[int64]*timer
	lastID int64
}

func (ts *timers) add(t *timer) {
	if ts.byID == nil {
		ts.byID = make(map[int64]*timer)
	}
	ts.lastID++
	t.id = ts.lastID
	ts.byID[t.id] = t
	heap.Push(&ts.queue, t)
}

func (ts *timers) remove(id int64) {
	if t, ok := ts.byID[id]; ok {
		delete(ts.byID, id)
		heap.Remove(&ts.queue, t.index)
	}
}

// setTimer makes setTimeout, or setInterval.
func (s *Sandbox) setTimer(repeat bool) func(goja.FunctionCall) goja.Value {
	return func(call goja.FunctionCall) goja.Value {
		callback, ok := goja.AssertFunction(call.Argument(0))
		if !ok {
			s.Throw("the first argument of setTimeout and setInterval must be a function")
		}
		var delay time.Duration
		if ms := call.Argument(1).ToFloat(); ms > 0 {
			delay = time.Duration(min(ms, maxDelay) * float64(time.Millisecond))
		}
		t := &timer{callback: callback, args: slices.Clone(call.Arguments[min(2, len(call.Arguments)):])}
		if repeat {
			delay = max(delay, time.Millisecond)
			t.period = delay
		}
		t.due = s.Now().Add(delay)
		s.timers.add(t)
		return s.VM.ToValue(t.id)
	}
}

func (s *Sandbox) clearTimer(call goja.FunctionCall) { s.timers.remove(call.Argument(0).ToInteger()) }

// A timerQueue is a heap, soonest first.
type timerQueue []*timer

func (q timerQueue) Len() int { return len(q) }

func (q timerQueue) Less(i, j int) bool {
	return cmp.Or(q[i].due.Compare(q[j].due), cmp.Compare(q[i].id, q[j].id)) < 0
}

func (q timerQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *timerQueue) Push(x any) {
	t := x.(*timer)
	t.index = len(*q)
	*q = append(*q, t)
}

func (q *timerQueue) Pop() any {
	last := len(*q) - 1
	t := (*q)[last]
	*q = slices.Delete(*q, last, last+1)
	return t
}
