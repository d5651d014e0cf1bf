package sql

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"
	"time"
)

const (
	windowVersion = 1

	maxWindow = 250_000   // hashes, beside those of the highest value
	maxTies   = 1_000_000 // hashes of the highest value
	hashSize  = 8
)

// A window is what a cursor remembers: the stretch of its values in which more rows may yet
// appear, and a hash of each row there that has been emitted. As JSON it is the checkpoint.
//
// It never compares two values. Only the database knows their order.
type window struct {
	Version int    `json:"version"`
	Cursor  string `json:"cursor"`
	Shape   uint64 `json:"shape"` // of the query and its columns; another would give rows other hashes
	Spans   []span `json:"spans"` // in the cursor's order; the last begins at the highest value

	known map[uint64]int32 // how often each hash is in Spans
}

// A span is the rows from one value up to the next span's, and any lower ones that came while it was the last.
type span struct {
	From   json.RawMessage `json:"from,omitempty"` // none for the first there ever was
	Hashes []byte          `json:"hashes,omitempty"`

	seen time.Time // by when From was there
}

func (s *span) size() int { return len(s.Hashes) / hashSize }

// restore makes a window that has been decoded ready for use. Its spans count as just seen.
func (w *window) restore(now time.Time) {
	w.known = map[uint64]int32{}
	for i := range w.Spans {
		w.Spans[i].seen = now
		w.count(&w.Spans[i], 1)
	}
}

func (w *window) count(s *span, by int32) {
	for rest := s.Hashes; len(rest) >= hashSize; rest = rest[hashSize:] {
		hash := binary.BigEndian.Uint64(rest)
		if w.known[hash] += by; w.known[hash] == 0 {
			delete(w.known, hash)
		}
	}
}

func (w *window) floor() []byte { return w.Spans[0].From }
func (w *window) last() *span   { return &w.Spans[len(w.Spans)-1] }
func (w *window) top() []byte   { return w.last().From }

// remember adds a row that is no higher than the top.
func (w *window) remember(hash uint64) {
	w.last().Hashes = binary.BigEndian.AppendUint64(w.last().Hashes, hash)
	w.known[hash]++
}

// raise makes a value the top. The span that was last joins the one before, unless that is older than grain or too large.
func (w *window) raise(value []byte, now time.Time, grain time.Duration) {
	if n := len(w.Spans); n > 2 {
		if a, b := &w.Spans[n-2], &w.Spans[n-1]; b.seen.Sub(a.seen) <= grain && a.size()+b.size() <= maxWindow/8 {
			a.Hashes, w.Spans = append(a.Hashes, b.Hashes...), w.Spans[:n-1]
		}
	}
	w.Spans = append(w.Spans, span{From: value, seen: now})
}

// settle forgets the spans below which no more rows are expected.
func (w *window) settle(settled func(next *span) bool) {
	for len(w.Spans) > 1 && settled(&w.Spans[1]) {
		w.drop()
	}
}

// shrink forgets the lowest spans until the window is within its limit. It returns when the new floor was seen, if it has moved.
func (w *window) shrink() (seen time.Time) {
	size := -w.last().size()
	for i := range w.Spans {
		size += w.Spans[i].size()
	}
	for ; size > maxWindow; w.drop() {
		size, seen = size-w.Spans[0].size(), w.Spans[1].seen
	}
	return seen
}

func (w *window) drop() {
	w.count(&w.Spans[0], -1)
	w.Spans = slices.Delete(w.Spans, 0, 1)
}

func (w *window) encode() []byte {
	text, _ := json.Marshal(w) // whose values are from valid rows
	return text
}

// hashOf tells rows apart. Checkpoints hold it, so it must not change.
func hashOf(row []byte) uint64 {
	sum := sha256.Sum256(row)
	return binary.BigEndian.Uint64(sum[:])
}
