package instance

import (
	"bytes"
	"container/heap"
	"maps"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A keyStore is a keyed instance's working state. It lives in the daemon and
// visits a worker only for the length of a job, so killing a worker loses nothing.
type keyStore struct {
	entries map[string]*entry
	timers  timerHeap
	bytes   int

	dirty      []string // keys changed since the last flush
	isDirty    map[string]bool
	dirtyBytes int
}

type entry struct {
	work.KeyState
	place int // in timers, while Timer is set
}

func newKeyStore() *keyStore {
	return &keyStore{entries: map[string]*entry{}, isDirty: map[string]bool{}}
}

func (s *keyStore) get(key string) work.KeyState {
	if e := s.entries[key]; e != nil {
		return e.KeyState
	}
	return work.KeyState{Key: key}
}

func size(k work.KeyState) int {
	if len(k.State) == 0 && k.Timer == 0 {
		return 0
	}
	return len(k.Key) + len(k.State)
}

// put sets a key, or forgets one with neither state nor timer.
func (s *keyStore) put(key string, state []byte, timer int64) {
	e := s.entries[key]
	if e == nil {
		e = &entry{KeyState: work.KeyState{Key: key}}
		s.entries[key] = e
	}
	if e.Timer != 0 {
		heap.Remove(&s.timers, e.place)
	}
	s.bytes -= size(e.KeyState)
	e.State, e.Timer = state, timer
	s.bytes += size(e.KeyState)
	if timer != 0 {
		heap.Push(&s.timers, e)
	}
	if size(e.KeyState) == 0 {
		delete(s.entries, key)
	}
}

// change is put for a new value, which the next flush will hold.
func (s *keyStore) change(k work.KeyState) {
	old := s.get(k.Key)
	if old.Timer == k.Timer && bytes.Equal(old.State, k.State) {
		return
	}
	s.put(k.Key, bytes.Clone(k.State), k.Timer) // or it would pin the whole result
	if s.isDirty[k.Key] {
		s.dirtyBytes += len(k.State) - len(old.State)
	} else {
		s.dirty, s.isDirty[k.Key] = append(s.dirty, k.Key), true
		s.dirtyBytes += len(k.Key) + len(k.State)
	}
}

// flush returns the keys that have changed since the last call.
func (s *keyStore) flush() []*wire.KeyState {
	changed := make([]*wire.KeyState, len(s.dirty))
	for n, key := range s.dirty {
		k := s.get(key)
		changed[n] = &wire.KeyState{Key: key, State: k.State, TimerMs: k.Timer}
	}
	clear(s.isDirty)
	s.dirty, s.dirtyBytes = s.dirty[:0], 0
	return changed
}

// sorted lists every key.
func (s *keyStore) sorted() []string { return slices.Sorted(maps.Keys(s.entries)) }

// due lists up to limit keys whose timers are due, soonest first.
func (s *keyStore) due(now int64, limit int) []string {
	var keys []string
	for len(keys) < limit && len(s.timers) > 0 && s.timers[0].Timer <= now {
		keys = append(keys, heap.Pop(&s.timers).(*entry).Key)
	}
	for _, key := range keys { // they stay set until their job has run
		heap.Push(&s.timers, s.entries[key])
	}
	return keys
}

type timerHeap []*entry

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return h[i].Timer < h[j].Timer || h[i].Timer == h[j].Timer && h[i].Key < h[j].Key
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}

func (h *timerHeap) Push(x any) {
	e := x.(*entry)
	e.place = len(*h)
	*h = append(*h, e)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return e
}
