package instance

import (
	"fmt"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A buffer is a barrier that goes on acknowledging while its consumer does not.
//
// Its lane holds a window of records, as any other does. Those that do not fit
// wait in its backlog, which is keys in the ledger: one for each segment, named
// by the number of its first record. They get their offsets only as they leave,
// so dropping them leaves no hole in the lane.
//
// Its counts are all the state that it needs. In is what has come, Out what has
// entered the lane, Errors what was dropped, and BytesDone the size of the rest.
type buffer struct {
	*holder
	plainRole
	window int   // bytes in the lane
	room   int64 // bytes in the backlog

	// Of the backlog, only the two ends are in memory.
	oldest []segment // a page from the ledger
	newest []segment // for the next commit
	gone   []uint64  // segments for the next commit to delete

	dropping bool
	markers  lane.Markers // by the numbers of the backlog's records
}

type segment struct {
	first   uint64
	records []record.Record
	size    int
}

func segmentKey(first uint64) string { return fmt.Sprintf("%016x", first) }

func newBuffer(h *holder) *buffer {
	limit := h.stage.Buffer.Max
	window := min(int64(h.Limits.Outbox), limit/4)
	return &buffer{holder: h, window: int(window), room: limit - window}
}

func (b *buffer) counts() *wire.Counts { return b.units[0].Counts }

// head returns the number of the first record that has not left.
func (b *buffer) head() uint64 { return b.counts().Out + b.counts().Errors }

func (b *buffer) empty() bool { return b.head() == b.counts().In }
func (b *buffer) full() bool  { return b.counts().BytesDone >= b.room }
func (b *buffer) flows() bool { return b.outbox.Bytes() < b.window }

func (b *buffer) proceed() {
	for b.failure == "" {
		b.shed()
		if !b.take() {
			break
		}
	}
	switch {
	case !b.empty() || b.updating() || b.failure != "":
	case b.inbox.Ended():
		b.end()
	case b.stage.Timed && b.flows(): // a watermark may not overtake the backlog
		b.announce(b.follow())
	}
}

// shed lets the oldest segments into the lane, or drops them, for as long as there is cause.
func (b *buffer) shed() {
	for !b.empty() && (b.flows() || b.full() && b.stage.Buffer.DropOldest) {
		s, ok := b.pop()
		if !ok {
			return
		}
		c := b.counts()
		c.BytesDone, b.changed = c.BytesDone-int64(s.size), true
		if b.flows() {
			for _, r := range s.records {
				b.emit(0, r)
			}
			b.releaseMarker(s)
			c.Out += uint64(len(s.records))
			b.dropping = b.dropping && !b.empty()
			continue
		}
		c.Errors += uint64(len(s.records))
		if !b.dropping {
			b.dropping = true
			b.log([]work.Log{{Level: "warn", Text: "the buffer is full, and drops its oldest records"}})
		}
	}
}

// pop takes the oldest segment, or asks the ledger for it.
func (b *buffer) pop() (s segment, ok bool) {
	switch {
	case len(b.oldest) > 0:
		s, b.oldest[0], b.oldest = b.oldest[0], segment{}, b.oldest[1:]
		b.gone = append(b.gone, s.first)
	case len(b.newest) > 0 && b.newest[0].first == b.head(): // so it is never stored
		s, b.newest[0], b.newest = b.newest[0], segment{}, b.newest[1:]
	case b.commit == nil && b.loading.body == nil:
		b.load(wire.Load_PART_BACKLOG, []byte(segmentKey(b.head())), true)
	}
	return s, s.records != nil
}

// take moves some of the inbox to the backlog, and reports whether it did.
func (b *buffer) take() bool {
	unstored := 0
	for _, s := range b.newest {
		unstored += s.size
	}
	if b.full() && !b.updating() || unstored >= b.Limits.Outbox || b.crowded() {
		return false
	}
	runs, c := b.fitting(b.inbox.Peek(math.MaxInt)), b.counts()
	b.holdMarkers(runs)
	for _, r := range recordsOf(runs) {
		if n := len(b.newest); n == 0 || b.newest[n-1].size >= min(b.Limits.Batch, b.window/4) {
			b.newest = append(b.newest, segment{first: c.In})
		}
		s := &b.newest[len(b.newest)-1]
		r.Offset = 0 // they are of several lanes
		s.records, s.size = append(s.records, r), s.size+r.Size()
		c.In, c.BytesDone = c.In+1, c.BytesDone+int64(r.Size())
	}
	b.advance(runs...)
	return len(runs) > 0
}

// fitting cuts runs where they have filled a buffer that blocks, if that is past their first offset.
func (b *buffer) fitting(runs []lane.Run) []lane.Run {
	if b.stage.Buffer.DropOldest || b.updating() {
		return runs
	}
	room, beyond := b.room-b.counts().BytesDone, 0
	for _, run := range runs {
		for _, call := range run.Records {
			if room <= 0 {
				beyond++
			}
			room -= int64(call.Size())
		}
	}
	if cut := without(slices.Clone(runs), beyond); len(cut) > 0 {
		return cut
	}
	return runs
}

// step takes a page. One that is empty came from a keeper that is behind, and is asked for again.
func (b *buffer) step(_ wire.Address, msg any) {
	page, ok := msg.(*wire.Page)
	if !ok {
		return
	}
	next := b.head()
	for _, k := range page.Keys {
		var packed wire.Records
		unreadable := proto.Unmarshal(k.State, &packed)
		records, err := packed.Unpack()
		if unreadable != nil || err != nil || len(records) == 0 || k.Key != segmentKey(next) {
			b.fail(fmt.Sprintf("the buffer of %s is damaged at record %d; to start over, deploy with --fresh", b.stage.Op.Name, next))
			return
		}
		b.oldest = append(b.oldest, segment{next, records, record.Size(records)})
		next += uint64(len(records))
	}
}

func (b *buffer) seal(c *wire.Change) {
	for _, first := range b.gone {
		c.Keys = append(c.Keys, &wire.KeyState{Key: segmentKey(first)})
	}
	for _, s := range b.newest {
		c.Keys = append(c.Keys, &wire.KeyState{Key: segmentKey(s.first), State: wire.Encode(wire.Pack(s.records))})
	}
	b.gone, b.newest = nil, nil
}

// backlog includes the window, which the consumer has not acknowledged either.
func (b *buffer) amend(r *wire.Report) { r.Backlog = b.backlog() }

func (b *buffer) backlog() *wire.Backlog {
	c := b.counts()
	return &wire.Backlog{
		Records: c.In - b.head() + uint64(b.origins[0].Kept()),
		Bytes:   c.BytesDone + int64(b.outbox.Bytes()),
		Full:    b.full() && !b.stage.Buffer.DropOldest,
	}
}

func (b *buffer) busy() bool      { return !b.empty() && b.flows() }
func (b *buffer) wake() time.Time { return time.Time{} }
