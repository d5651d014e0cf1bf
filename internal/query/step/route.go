// Addressing a row to a keyed step.

package step

import (
	"hash/crc32"
	"strconv"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
)

const (
	keyLabel = `,"` + KeyField + `":`
	idLabel  = `,"` + IDField + `":`
	goneNote = `,"` + goneField + `":true`
	onlyKey  = "[]"
)

var seed = []byte(`{"` + KeyField + `":` + onlyKey + goneNote + `}`)

// A verdict is what becomes of a row.
type verdict uint8

const (
	send verdict = iota
	bury         // only its address is sent, to remove an older row
	drop
)

type router struct {
	*Route
	key, id, current []expr.Func
	side             string
}

func newRouter(row *expr.Row, r *Route) *router {
	return &router{
		Route: r,
		key:   row.All(parseAll(r.Key)), id: row.All(parseAll(r.ID)), current: row.All(parseAll(r.Current)),
		side: sideNote(r.Side),
	}
}

func sideNote(side int) string { return `,"` + sideField + `":` + strconv.Itoa(side) }

// appendTuple appends the canonical JSON of one value, or of an array of any
// other number of them.
func appendTuple(dst []byte, parts []expr.Func) (_ []byte, hasNull bool) {
	if len(parts) == 1 {
		v := parts[0]()
		return v.AppendKey(dst), v.IsNull()
	}
	dst = append(dst, '[')
	for i, part := range parts {
		if i > 0 {
			dst = append(dst, ',')
		}
		v := part()
		dst, hasNull = v.AppendKey(dst), hasNull || v.IsNull()
	}
	return append(dst, ']'), hasNull
}

// append appends the members that address the row.
func (r *router) append(dst []byte, call *work.Call) ([]byte, verdict) {
	dst, hasNull := appendTuple(append(dst, keyLabel...), r.key)
	if !r.Join {
		return dst, send
	}
	unwanted := hasNull && !r.KeepNull
	if unwanted && len(r.id) == 0 {
		return dst, drop
	}
	if dst = append(dst, r.side...); len(r.id) > 0 {
		dst, _ = appendTuple(append(dst, idLabel...), r.id)
	}
	if unwanted || !expr.Hold(r.current) {
		return append(dst, goneNote...), bury
	}
	if r.Cause { // offsets tell the records of one lane apart, and checksums those of several
		dst = appendNote(dst, causeField, int64(call.Offset<<32|uint64(crc32.ChecksumIEEE(call.Data))))
	}
	return dst, send
}

func appendNote(dst []byte, field string, n int64) []byte {
	return strconv.AppendInt(append(append(append(dst, `,"`...), field...), `":`...), n, 10)
}
