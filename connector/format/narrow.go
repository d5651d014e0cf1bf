package format

import (
	"slices"
	"strconv"
	"strings"
)

// A Narrowing is the fields that a reader's records need to have. It may leave the others
// out, and then names the record's place in its first, for the message if the record fails:
//
//	{"$line":5012,"delay":"n/a"}
//
// A record that lacks one of them stays whole, so that a warning can say what it has instead.
type Narrowing []string

// Optional reports whether a record may lack the ith field, and still be narrowed. A name
// with dots is mostly that of a nested field, whose root is among the others.
func (n Narrowing) Optional(i int) bool { return strings.Contains(n[i], ".") }

// Fits reports whether records with some columns may be narrowed.
func (n Narrowing) Fits(columns []string) bool {
	for i, field := range n {
		if !n.Optional(i) && !slices.Contains(columns, field) {
			return false
		}
	}
	return n != nil
}

// Equal tells nil, which is every field, from none.
func (n Narrowing) Equal(other Narrowing) bool {
	return (n == nil) == (other == nil) && slices.Equal(n, other)
}

// Narrow applies to the Reads that follow. With nil, records are whole again.
func (r *Reader) Narrow(fields Narrowing) {
	if d, ok := r.decoder.(interface{ narrow(Narrowing) }); ok && !fields.Equal(r.narrowing) {
		r.narrowing = fields
		d.narrow(fields)
	}
}

func beginNarrow(dst []byte, line int) []byte {
	return strconv.AppendInt(append(dst, `{"$line":`...), int64(line), 10)
}
