package ledger

import (
	"bytes"
	"maps"
	"slices"
)

// A writeBack is a Store that keeps its writes in memory until it is flushed. The Raft log has
// them anyway, and most are soon outdated: a position moves on, and an output is deleted once it
// is delivered. Those never reach the disk a second time.
type writeBack struct {
	store   Store
	pending map[string]write
	bytes   int
	// leaked says that some writes have gone to the store, so that the rest must follow in the same commit.
	leaked bool
}

type write struct {
	value   []byte
	deleted bool
	fresh   bool // the store does not have the key
}

// writeOverhead is about what a pending write takes beside its key and value.
const writeOverhead = 96

func newWriteBack(store Store) *writeBack {
	return &writeBack{store: store, pending: map[string]write{}}
}

func (b *writeBack) Get(key []byte) []byte {
	if w, ok := b.pending[string(key)]; ok {
		return bytes.Clone(w.value)
	}
	return b.store.Get(key)
}

// Set takes the value over.
func (b *writeBack) Set(key, value []byte) { b.put(key, write{value: value}) }

// Insert is Set for a key that is known to have no value.
func (b *writeBack) Insert(key, value []byte) { b.put(key, write{value: value, fresh: true}) }

func (b *writeBack) Delete(key []byte) { b.put(key, write{deleted: true}) }

func (b *writeBack) put(key []byte, w write) {
	if old, ok := b.pending[string(key)]; ok {
		w.fresh, b.bytes = old.fresh, b.bytes-len(key)-len(old.value)-writeOverhead
	}
	if w.deleted && w.fresh {
		delete(b.pending, string(key))
		return
	}
	b.pending[string(key)], b.bytes = w, b.bytes+len(key)+len(w.value)+writeOverhead
}

func (b *writeBack) Scan(from, to []byte, visit func(key, value []byte) bool) {
	b.flush()
	b.store.Scan(from, to, visit)
}

func (b *writeBack) DeleteRange(from, to []byte) {
	b.flush()
	b.store.DeleteRange(from, to)
	b.leaked = true
}

func (b *writeBack) flush() {
	if len(b.pending) == 0 {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(b.pending)) { // in order, which a store takes fastest
		if w := b.pending[key]; w.deleted {
			b.store.Delete([]byte(key))
		} else {
			b.store.Set([]byte(key), w.value)
		}
	}
	b.pending, b.bytes, b.leaked = map[string]write{}, 0, true
}

// Unsaved returns the bytes of what has been applied and is only in memory. If torn is set, another
// part of that is in the store already, so Save must come before the store's next commit.
func (l *Ledger) Unsaved() (bytes int, torn bool) { return l.store.bytes, l.store.leaked }

// Save writes all that has been applied to the store.
func (l *Ledger) Save() {
	l.store.flush()
	l.store.leaked = false
}
