package instance

import (
	"bytes"
	"container/heap"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/internal/wire/delta"
)

// A keyStore is a keyed instance's working state. It lives in the daemon and
// visits a worker only for the length of a job, so killing a worker loses nothing.
//
// It holds every key for as long as they fit. From then on it is partial: a cache of the
// ledger, in which a key that has no entry is unknown, and one that has no state has an empty entry.
type keyStore struct {
	entries map[string]*entry
	timers  timerHeap
	live    int // entries that are not empty
	bytes   int // of those

	dirty      []change // since the last flush
	dirtyBytes int
	flushes    uint64
	confirmed  uint64   // of those
	emptied    []*entry // by the last flush, and kept until that is confirmed
	patchFrom  int      // the size from which a state is committed as a patch; 0 for never

	partial bool
	ring    []*entry // every entry, in no order
	hand    int      // where in the ring eviction goes on
	// cold is the place of the first timer that a key without an entry may have, or nil.
	cold []byte
}

type entry struct {
	work.KeyState
	flush uint64 // the number of the one that holds its last change
	place int32  // in timers, while Timer is set
	slot  int32  // in ring
	used  bool   // since the hand last passed
}

// entryOverhead is about what an entry takes beside its key and state, with its share of the map.
const entryOverhead = 160

// A change is an entry, and what the ledger has for it.
type change struct {
	*entry
	oldState []byte
	oldTimer int64
}

func newKeyStore(patchFrom int) *keyStore {
	return &keyStore{entries: map[string]*entry{}, patchFrom: patchFrom}
}

// memory returns about how many bytes s takes.
func (s *keyStore) memory() int { return s.bytes + len(s.entries)*entryOverhead }

// knows reports whether get may be asked for a key.
func (s *keyStore) knows(key string) bool { return !s.partial || s.entries[key] != nil }

func (s *keyStore) get(key string) work.KeyState {
	if e := s.entries[key]; e != nil {
		e.used = true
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

// load takes keys from the ledger, in place of what it has for them.
func (s *keyStore) load(keys []*wire.KeyState) {
	for _, k := range keys {
		e := s.entry(k.Key)
		if s.set(e, k.State, k.TimerMs); size(e.KeyState) == 0 && !s.partial {
			s.remove(e)
		}
	}
}

// fill takes from the ledger those of some keys that it does not know.
func (s *keyStore) fill(keys []*wire.KeyState) {
	for _, k := range keys {
		if !s.knows(k.Key) {
			s.set(s.entry(k.Key), k.State, k.TimerMs)
		}
	}
}

func (s *keyStore) entry(key string) *entry {
	e := s.entries[key]
	if e == nil {
		e = &entry{KeyState: work.KeyState{Key: key}, slot: int32(len(s.ring))}
		s.entries[key], s.ring = e, append(s.ring, e)
	}
	return e
}

func (s *keyStore) set(e *entry, state []byte, timer int64) {
	moved := timer != e.Timer
	if moved && e.Timer != 0 {
		heap.Remove(&s.timers, int(e.place))
	}
	was := size(e.KeyState)
	e.State, e.Timer = state, timer
	s.bytes, s.live = s.bytes+size(e.KeyState)-was, s.live+min(size(e.KeyState), 1)-min(was, 1)
	if moved && timer != 0 {
		heap.Push(&s.timers, e)
	}
}

func (s *keyStore) remove(e *entry) {
	s.set(e, nil, 0)
	last := len(s.ring) - 1
	s.ring[e.slot], s.ring[last].slot = s.ring[last], e.slot
	s.ring[last], s.ring = nil, s.ring[:last]
	delete(s.entries, e.Key)
}

// change gives a key that it knows a value, which the next flush will hold.
func (s *keyStore) change(k work.KeyState) {
	old := s.get(k.Key)
	if old.Timer == k.Timer && bytes.Equal(old.State, k.State) {
		return
	}
	e := s.entry(k.Key)
	if e.flush > s.flushes {
		s.dirtyBytes += len(k.State) - len(old.State)
	} else {
		e.flush, s.dirty = s.flushes+1, append(s.dirty, change{e, old.State, old.Timer})
		s.dirtyBytes += len(k.Key) + len(k.State)
	}
	s.set(e, bytes.Clone(k.State), k.Timer) // or it would pin the whole result
}

// flush returns the keys that have changed since the last call.
func (s *keyStore) flush() []*wire.KeyState {
	changed := make([]*wire.KeyState, len(s.dirty))
	for n, c := range s.dirty {
		k := &wire.KeyState{Key: c.Key, State: c.State, TimerMs: c.Timer, OldTimerMs: c.oldTimer}
		if s.patchFrom > 0 && min(len(c.oldState), len(c.State)) >= s.patchFrom {
			if patch := delta.Diff(c.oldState, c.State); len(patch) < len(c.State)/2 {
				k.State, k.Patch = nil, patch
			}
		}
		if changed[n] = k; size(c.KeyState) == 0 {
			s.emptied = append(s.emptied, c.entry)
		}
	}
	s.dirty, s.dirtyBytes = nil, 0
	s.flushes++
	return changed
}

// confirm notes that the ledger has the last flush.
func (s *keyStore) confirm() {
	for _, e := range s.emptied {
		if !s.partial && e.flush == s.flushes {
			s.remove(e)
		}
	}
	s.confirmed, s.emptied = s.flushes, nil
}

// spill makes s partial, as when it has not loaded all that the ledger has.
func (s *keyStore) spill() { s.partial, s.cold = true, wire.TimerPlace(-1<<63, "") }

// evict forgets entries that have not been used lately, until s takes no more than room.
// Those whose changes the ledger has yet to confirm stay.
func (s *keyStore) evict(room int) {
	for tries := 2 * len(s.ring); tries > 0 && s.memory() > room && len(s.ring) > 0; tries-- {
		s.hand = (s.hand + 1) % len(s.ring)
		e := s.ring[s.hand]
		if e.used || e.flush > s.confirmed {
			e.used = false
			continue
		}
		if e.Timer != 0 {
			s.chill(wire.TimerPlace(e.Timer, e.Key))
		}
		s.partial = true
		s.remove(e)
	}
}

// chill notes that a key without an entry has a timer at a place.
func (s *keyStore) chill(place []byte) {
	if s.cold == nil || bytes.Compare(place, s.cold) < 0 {
		s.cold = place
	}
}

// sorted lists the keys that have a state or a timer, as far as they have entries.
func (s *keyStore) sorted() []string {
	keys := make([]string, 0, s.live)
	for _, e := range s.ring {
		if size(e.KeyState) > 0 {
			keys = append(keys, e.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

// due lists up to limit keys whose timers are due, soonest first. It stops before any that
// may come after a timer which only the ledger has.
func (s *keyStore) due(now int64, limit int) []string {
	var keys []string
	for len(keys) < limit && len(s.timers) > 0 && s.timers[0].Timer <= now && !s.coldBefore(s.timers[0]) {
		keys = append(keys, heap.Pop(&s.timers).(*entry).Key)
	}
	for _, key := range keys { // they stay set until their job has run
		heap.Push(&s.timers, s.entries[key])
	}
	return keys
}

func (s *keyStore) coldBefore(e *entry) bool {
	if s.cold == nil {
		return false
	}
	timer, key := wire.TimerAt(s.cold)
	return timer < e.Timer || timer == e.Timer && key < e.Key
}

// coldBy reports whether a timer that only the ledger has may be due.
func (s *keyStore) coldBy(now int64) bool {
	timer, _ := wire.TimerAt(s.cold)
	return s.cold != nil && timer <= now
}

// next returns the time before which no timer is due, if there may be any.
func (s *keyStore) next() (at int64, set bool) {
	if at, _ = wire.TimerAt(s.cold); len(s.timers) > 0 && (s.cold == nil || s.timers[0].Timer < at) {
		return s.timers[0].Timer, true
	}
	return at, s.cold != nil
}

type timerHeap []*entry

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return h[i].Timer < h[j].Timer || h[i].Timer == h[j].Timer && h[i].Key < h[j].Key
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = int32(i), int32(j)
}

func (h *timerHeap) Push(x any) {
	e := x.(*entry)
	e.place = int32(len(*h))
	*h = append(*h, e)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return e
}
