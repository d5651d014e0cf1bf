package lane

import (
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// An Origin numbers the records of one lane, and keeps them until every
// consumer has acknowledged them.
//
//	floor <= released <= next
//
// Offsets below floor are acknowledged and gone. Those below released may be sent.
type Origin struct {
	name     string
	epoch    uint64
	floor    uint64
	released uint64
	next     uint64
	ended    bool            // offset next-1 is the end, and has no record
	log      []record.Record // from floor on
	bytes    int             // in log

	announced []announcement // by offset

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
	if n := len(o.log); n == cap(o.log) {
		// The log slides along its array, so it is always growing. By append's
		// quarters, each record would be copied four times.
		o.log = append(make([]record.Record, 0, 2*n+1), o.log...)
	}
	o.log = append(o.log, r)
	o.bytes += r.Size()
}

// End gives the next offset to the end of the lane.
func (o *Origin) End() {
	o.next++
	o.ended = true
}

// Release lets the offsets below to be sent.
func (o *Origin) Release(to uint64) { o.released = max(o.released, to) }

// Since returns the records that are kept from an offset on.
func (o *Origin) Since(from uint64) []record.Record { return o.slice(max(from, o.floor), o.next) }

func (o *Origin) slice(from, to uint64) []record.Record {
	n := uint64(len(o.log))
	lo, hi := min(from-o.floor, n), min(to-o.floor, n)
	return o.log[lo:hi:hi]
}

// trim forgets the offsets below floor.
func (o *Origin) trim(floor uint64) {
	if floor <= o.floor {
		return
	}
	gone := o.slice(o.floor, floor)
	o.bytes -= record.Size(gone)
	o.floor, o.log = floor, o.log[len(gone):]
	// Batches share the log's array, so its start cannot be cleared, and pins
	// what it points to until the array is replaced.
	if len(o.log) == 0 {
		o.log = nil
	}
}

// newOrigin resumes a lane from what the ledger holds of it: the unit, and the
// outputs from the unit's floor on, perhaps with some before it.
func newOrigin(u *wire.Unit, outputs []record.Record) *Origin {
	log := outputs[Before(outputs, u.Floor):]
	return &Origin{
		name: u.Name, epoch: u.Epoch, floor: u.Floor, released: u.Next, next: u.Next, ended: u.Ended,
		log: log, bytes: record.Size(log), acked: map[string]uint64{},
	}
}
