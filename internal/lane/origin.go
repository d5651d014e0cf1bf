package lane

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A source's chunk becomes a block of the log as it is, which spares copying its records.
// No batch spans two blocks, so fewer than minBlock join the last.
const minBlock, maxBlock = 256, 4096

// An Origin numbers the records of one lane, and keeps them until every
// consumer has acknowledged them.
//
//	floor <= released <= proposed <= next
//
// Offsets below floor are acknowledged and gone. Those below released may be sent. Those below
// proposed are on their way into the ledger, and may be sent in tentative batches.
type Origin struct {
	name       string
	generation uint64
	epoch      uint64
	floor      uint64
	released   uint64
	proposed   uint64
	next       uint64
	resumed    uint64            // next, when it was loaded; only what lies before that can be a retry
	ended      bool              // offset next-1 is the end, and has no record
	log        [][]record.Record // from floor on, in blocks that are not empty
	bytes      int               // in log

	announced []announcement // by offset
	markers   Markers

	acked    map[string]uint64 // by consumer's unit; ahead of next while a file is read again
	branches []*branch
}

// Floor returns the lowest offset that a consumer still needs.
func (o *Origin) Floor() uint64 { return o.floor }

// Next returns the offset that the next record will get.
func (o *Origin) Next() uint64 { return o.next }

// Ended reports whether End was called.
func (o *Origin) Ended() bool { return o.ended }

// Append gives r the next offset.
func (o *Origin) Append(r record.Record) {
	r.Offset = o.next
	o.next++
	o.bytes += r.Size()
	if n := len(o.log); n == 0 || len(o.log[n-1]) >= maxBlock {
		o.log = append(o.log, nil)
	}
	last := &o.log[len(o.log)-1]
	*last = append(*last, r)
}

// Extend gives records the next offsets, and takes the slice over.
func (o *Origin) Extend(records []record.Record) {
	if len(records) < minBlock {
		for _, r := range records {
			o.Append(r)
		}
		return
	}
	for i := range records {
		records[i].Offset = o.next + uint64(i)
		o.bytes += records[i].Size()
	}
	o.next += uint64(len(records))
	o.log = append(o.log, slices.Clip(records))
}

// End gives the next offset to the end of the lane.
func (o *Origin) End() {
	o.next++
	o.ended = true
}

// Release lets the offsets below to be sent.
func (o *Origin) Release(to uint64) { o.released = max(o.released, to) }

// Kept returns how many records are kept.
func (o *Origin) Kept() (n int) {
	for _, block := range o.log {
		n += len(block)
	}
	return n
}

// Since returns the records that are kept from an offset on.
func (o *Origin) Since(from uint64) []record.Record {
	records := o.slice(max(from, o.floor), o.next)
	for len(records) > 0 {
		more := o.slice(records[len(records)-1].Offset+1, o.next)
		if len(more) == 0 {
			break
		}
		records = append(records, more...)
	}
	return records
}

// slice returns the records of a range, as far as they are in one block.
func (o *Origin) slice(from, to uint64) []record.Record {
	start := o.floor
	for _, block := range o.log {
		end := start + uint64(len(block))
		if from < end {
			hi := min(to, end) - start
			return block[from-start : hi : hi]
		}
		start = end
	}
	return nil
}

// trim forgets the offsets below floor.
func (o *Origin) trim(floor uint64) {
	for o.floor < floor && len(o.log) > 0 {
		// Batches share a block's array, so its start cannot be cleared.
		gone := o.slice(o.floor, floor)
		o.bytes -= record.Size(gone)
		o.floor += uint64(len(gone))
		if o.log[0] = o.log[0][len(gone):]; len(o.log[0]) == 0 {
			o.log = slices.Delete(o.log, 0, 1)
		}
	}
	o.floor = max(o.floor, floor)
}

// newOrigin resumes a lane from what the ledger holds of it: the unit, and the
// outputs from the unit's floor on, perhaps with some before it.
func newOrigin(u *wire.Unit, outputs []record.Record) *Origin {
	o := &Origin{name: u.Name, generation: u.Generation, epoch: u.Epoch, floor: u.Floor, released: u.Next, next: u.Next, resumed: u.Next, ended: u.Ended, acked: map[string]uint64{}}
	if kept := outputs[Before(outputs, u.Floor):]; len(kept) > 0 {
		o.log, o.bytes = append(o.log, kept), record.Size(kept)
	}
	return o
}
