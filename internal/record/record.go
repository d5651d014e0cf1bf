// Package record defines the unit that flows through a topology: one JSON
// value, kept as the bytes that it was read as, so that no number is rounded
// and no key is reordered on the way.
package record

// Limits on one record.
const (
	MaxSize  = 16 << 20 // bytes of JSON
	MaxDepth = 500      // nested arrays and objects
)

// ErrorsPort is the side output on which skipped records leave an operator.
const ErrorsPort = "errors"

// A Record is a JSON value and what travels with it. Data is shared between
// copies and never written to.
type Record struct {
	Data   []byte // valid JSON in UTF-8, on one line
	Offset uint64 // in the lane, of the origin's record that this one derives from
	Time   int64  // event time, in Unix milliseconds
	Port   string // the side output that it left its operator on; empty for the main one
	Meta   string // a JSON object of what the source knew, such as {"path":"a.csv"}; may be empty
}

// overhead is what a Record occupies beside its Data, so that limits in bytes
// also bound streams of tiny records.
const overhead = 72

// Size is the memory that r accounts for, in bytes.
func (r Record) Size() int { return len(r.Data) + overhead }

// Size is the memory that records account for, in bytes.
func Size(records []Record) int {
	total := 0
	for i := range records {
		total += len(records[i].Data) + overhead
	}
	return total
}
