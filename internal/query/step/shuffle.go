// Addressing a row to a keyed step.

package step

import (
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"strconv"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

const (
	keyLabel   = `,"` + KeyField + `":`
	idLabel    = `,"` + IDField + `":`
	textsLabel = `,"` + textsField + `":`
	goneNote   = `,"` + goneField + `":true`
	onlyKey    = "[]"
)

var seed = []byte(`{"` + KeyField + `":` + onlyKey + goneNote + `}`)

// A verdict is what becomes of a row.
type verdict uint8

const (
	send verdict = iota
	bury         // only its address is sent, to remove an older row
	drop
)

type shuffler struct {
	*Shuffle
	row              *expr.Row
	key, id, current []expr.Func
	values, texts    []value.Value // of the row at hand
	side             string
	order            expr.Ordering
	rank             []byte
}

func newShuffler(row *expr.Row, r *Shuffle) *shuffler {
	s := &shuffler{
		Shuffle: r, row: row,
		key: row.All(parseAll(r.Key)), id: row.All(parseAll(r.ID)), current: row.Conditions(parseAll(r.Current)),
		side: sideNote(r.Side),
	}
	if r.Rank != "" {
		e := parse(r.Rank)
		if e.Kind != syntax.Windowed {
			syntax.Fail(0, "%s lacks its OVER", r.Rank)
		}
		_, _, order, _ := e.Window()
		s.order = row.Ordering(order)
	}
	return s
}

// appendRank appends a key that sorts as the row does. The keys of a step are finished in
// order, so that sorts more rows than one key could hold. Those that tie are spread by their offset.
func (r *shuffler) appendRank(dst []byte, offset uint64) []byte {
	var exact bool
	if r.rank, exact = r.order.AppendKey(r.rank[:0]); exact {
		r.rank = binary.BigEndian.AppendUint32(r.rank, uint32(offset>>8))
	}
	return append(hex.AppendEncode(append(dst, '"'), r.rank), '"')
}

func sideNote(side int) string { return `,"` + sideField + `":` + strconv.Itoa(side) }

// appendTuple appends the canonical JSON of one value, or of an array of any
// other number of them.
func appendTuple(dst []byte, parts []value.Value) []byte {
	if len(parts) == 1 {
		return parts[0].AppendKey(dst)
	}
	dst = append(dst, '[')
	for i, part := range parts {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = part.AppendKey(dst)
	}
	return append(dst, ']')
}

// compute returns the values of parts. They are good until its next call.
func (r *shuffler) compute(parts []expr.Func) []value.Value {
	r.values = r.values[:0]
	for _, part := range parts {
		r.values = append(r.values, part())
	}
	return r.values
}

// appendJoinKey appends a key under which "7" meets 7. So do "7" and "7.0", which as
// texts are not equal, so the row also says how it was written, for sameTexts.
func (r *shuffler) appendJoinKey(dst []byte) (_ []byte, hasNull bool) {
	parts := r.compute(r.key)
	r.texts = r.texts[:0]
	spelled := false
	for i, v := range parts {
		hasNull = hasNull || v.IsNull()
		if parts[i] = v.Spelled(); parts[i].Kind() == v.Kind() || r.row.Lenient {
			parts[i], v = v, value.Value{}
		}
		r.texts, spelled = append(r.texts, v), spelled || !v.IsNull()
	}
	if dst = appendTuple(dst, parts); spelled {
		dst = appendTuple(append(dst, textsLabel...), r.texts)
	}
	return dst, hasNull
}

// sameTexts reports whether two rows with one key are equal in it, given their textsField.
func sameTexts(a, b string) bool {
	if a == "" || b == "" || a == b {
		return true
	} else if a[0] != '[' {
		return false
	}
	var i int64
	for x := range value.Elements(a) {
		if y := value.Element(b, i); x != y && x != "null" && y != "null" {
			return false
		}
		i++
	}
	return true
}

// append appends the members that address the row.
func (r *shuffler) append(dst []byte, call *work.Call) ([]byte, verdict) {
	if dst = append(dst, keyLabel...); r.Rank != "" {
		return r.appendRank(dst, call.Offset), send
	} else if !r.Join {
		return appendTuple(dst, r.compute(r.key)), send
	}
	dst, hasNull := r.appendJoinKey(dst)
	unwanted := hasNull && !r.KeepNull
	if unwanted && len(r.id) == 0 {
		return dst, drop
	}
	if dst = append(dst, r.side...); len(r.id) > 0 {
		dst = appendTuple(append(dst, idLabel...), r.compute(r.id))
	}
	if unwanted || !r.row.Hold(r.current) {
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
