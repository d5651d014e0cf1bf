package lane

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A Run is the next offsets of one lane, with all its routes merged.
type Run struct {
	Lane    string
	From    uint64
	To      *wire.Position
	Records []work.Call // by offset, then by route

	since *wire.Watermark // at From
}

// Before returns the part of r below an offset, and whether there is any.
func (r Run) Before(offset uint64) (Run, bool) {
	n, _ := slices.BinarySearchFunc(r.Records, offset, func(c work.Call, at uint64) int { return cmp.Compare(c.Offset, at) })
	return Run{r.Lane, r.From, &wire.Position{Epoch: r.To.Epoch, Offset: offset, Watermark: r.since}, r.Records[:n], r.since}, offset > r.From
}

// RunsBefore returns the runs before the nth, and the part of that one below an offset.
func RunsBefore(runs []Run, n int, offset uint64) []Run {
	if part, ok := runs[n].Before(offset); ok {
		return append(runs[:n:n], part)
	}
	return runs[:n:n]
}

// An inlet is one lane at a consumer. Its routes advance together, so that the
// order of the lane survives a diamond and one position describes them all.
type inlet struct {
	name      string
	lane      plan.Lane
	routes    []*route
	taken     *wire.Position
	committed *wire.Position
	furthest  *wire.Position // of any unit at the start; after a merge they differ
	table     bool           // it is read to its end before the lanes that are not
	tentative tentative
}

// A route holds the batches that came by one path.
type route struct {
	hop      uint32
	input    string
	batches  []Batch // in order, none overlapping
	received uint64  // every offset below it has arrived
	dropped  bool    // a batch was turned away, and the origin has not been told
}

func newInlet(name string, lane plan.Lane, hops []int, at *wire.Position) *inlet {
	l := &inlet{name: name, lane: lane, taken: at, committed: at}
	for _, h := range hops {
		l.routes = append(l.routes, &route{hop: uint32(h), input: lane.Origin.Hops[h].Input, received: at.GetOffset()})
	}
	return l
}

func (l *inlet) route(hop uint32) *route {
	if i := slices.IndexFunc(l.routes, func(r *route) bool { return r.hop == hop }); i >= 0 {
		return l.routes[i]
	}
	return nil
}

// received returns the offset below which every route is complete.
func (l *inlet) received() uint64 {
	return slices.MinFunc(l.routes, func(a, b *route) int { return cmp.Compare(a.received, b.received) }).received
}

// peek merges the routes by offset, and returns the run with its size. It
// stops between offsets, once either limit is reached. The records are appended to room.
func (l *inlet) peek(limit, bytes int, room *[]work.Call) (Run, int) {
	from, to := l.taken.GetOffset(), l.received()
	if to == from {
		return Run{}, 0
	}
	type cursor struct {
		records []record.Record
		batches []Batch
	}
	cursors, waiting := make([]cursor, len(l.routes)), 0
	for i, r := range l.routes {
		cursors[i].batches = r.batches
		for _, b := range r.batches {
			waiting += len(b.Records)
		}
	}
	calls, start, size := slices.Grow(*room, min(limit, waiting, bytes/record.Record{}.Size())), len(*room), 0
	for {
		first, offset := -1, to
		for i := range cursors {
			c := &cursors[i]
			for len(c.records) == 0 && len(c.batches) > 0 {
				c.records, c.batches = c.batches[0].Records, c.batches[1:]
			}
			if len(c.records) > 0 && c.records[0].Offset < offset {
				first, offset = i, c.records[0].Offset
			}
		}
		n := len(calls)
		if first < 0 || n > start && (n-start >= limit || size >= bytes) && offset > calls[n-1].Offset {
			*room = calls
			at := &wire.Position{Epoch: l.taken.GetEpoch(), Offset: offset, Ended: l.routes[0].endsAt(offset), Watermark: l.watermarkAt(offset)}
			since := l.taken.GetWatermark()
			if l.lane.Origin.Changes() {
				at.Watermark, since = l.tableMarkAt(offset), &wire.Watermark{Time: since.GetTime()}
			}
			return Run{l.name, from, at, calls[start:n:n], since}, size
		}
		c := &cursors[first]
		calls = slices.Grow(calls, 1)[:n+1]
		calls[n].Record, calls[n].Input, calls[n].Key = c.records[0], l.routes[first].input, 0
		size += calls[n].Size()
		c.records = c.records[1:]
	}
}

// rejects returns those that have come for the offsets below one.
func (l *inlet) rejects(to uint64) (rejects []*wire.Reject) {
	for _, r := range l.routes {
		for _, b := range r.batches {
			if b.Header.From >= to {
				break
			}
			before, _ := splitRejects(b.Header.Rejects, to)
			rejects = append(rejects, before...)
		}
	}
	return rejects
}

// advance drops what lies before a position, and returns its size.
func (l *inlet) advance(to *wire.Position) (freed int) {
	for _, r := range l.routes {
		if to.Epoch > l.taken.GetEpoch() {
			freed += r.drop(^uint64(0))
			r.received = to.Offset
		} else {
			freed += r.drop(to.Offset)
		}
	}
	l.taken = to
	return freed
}

// batchOverhead makes empty batches count towards limits too.
const batchOverhead = 256

// MaxWaiting bounds the batches in one queue, since each arrival searches it.
const MaxWaiting = 8192

// Size is the memory that b accounts for, in bytes.
func (b Batch) Size() int { return b.Contents() + batchOverhead }

// Contents is the part of b's Size that Split divides.
func (b Batch) Contents() int {
	return record.Size(b.Records) + wire.SizeOf(b.Header.Rejects) + wire.SizeOf(b.Header.Retries)
}

// wouldCut reports whether a route, or some unit, has had a part of a batch's range.
func (l *inlet) wouldCut(r *route, h *wire.Batch) bool {
	overlaps := func(b Batch) bool { return b.Header.From < h.To && h.From < b.Header.To }
	return h.From < r.received || h.Epoch == l.furthest.GetEpoch() && h.From < l.furthest.GetOffset() || slices.ContainsFunc(r.batches, overlaps)
}

// insert keeps the parts of b that r lacks, and returns their size.
func (r *route) insert(b Batch) (added int) {
	if b.Header.From < r.received {
		_, b = b.Split(r.received)
	}
	for i := 0; b.Header != nil; i++ {
		if i == len(r.batches) || b.Header.To <= r.batches[i].Header.From {
			r.batches = slices.Insert(r.batches, i, b)
			added += b.Size()
			break
		}
		switch held := r.batches[i].Header; {
		case b.Header.From < held.From:
			var part Batch
			part, b = b.Split(held.From)
			r.batches = slices.Insert(r.batches, i, part)
			added += part.Size()
		case b.Header.To <= held.To:
			b = Batch{}
		case b.Header.From < held.To:
			_, b = b.Split(held.To)
		}
	}
	for _, held := range r.batches {
		if held.Header.From == r.received {
			r.received = held.Header.To
		}
	}
	return added
}

// drop forgets the offsets below to, and returns their size.
func (r *route) drop(to uint64) (freed int) {
	n := 0
	for ; n < len(r.batches) && r.batches[n].Header.To <= to; n++ {
		freed += r.batches[n].Size()
	}
	r.batches = slices.Delete(r.batches, 0, n)
	if len(r.batches) > 0 && r.batches[0].Header.From < to {
		var gone Batch
		gone, r.batches[0] = r.batches[0].Split(to)
		freed += gone.Contents()
	}
	return freed
}

func (r *route) endsAt(offset uint64) bool {
	n := len(r.batches)
	return n > 0 && r.batches[n-1].Header.End && r.batches[n-1].Header.To == offset
}
