package ledger

import (
	"encoding/binary"
	"errors"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A Reader is an ordered map of bytes. It reports no errors: whoever provides
// it keeps the first one, and acts on nothing that was read or written since.
type Reader interface {
	// Get returns a copy of a value, or nil.
	Get(key []byte) []byte
	// Scan visits the keys in [from, to) in order until visit returns false.
	// Its arguments are valid only during the call.
	Scan(from, to []byte, visit func(key, value []byte) bool)
}

// A Store is a Reader that sees its own writes.
type Store interface {
	Reader
	Set(key, value []byte)
	Delete(key []byte)
	DeleteRange(from, to []byte)
}

// The keys of a ledger. Names of units hold no zero byte.
//
//	h                  Head
//	u UNIT             Unit
//	c HASH             a bundle, the archive of the sources, or the signed deploy of a past version
//	v                  History
//	k UNIT 0 KEY       KeyState, without its key; of a buffer, with Records as the state
//	p UNIT 0 KEY 0 N   KeyState, with the Nth patch to that and the timer since
//	t UNIT 0 TIME KEY  a mark that the key has that timer
//	i                  a mark that all timers have such a mark
//	o UNIT 0 OFFSET    Records: the outputs of one commit, which end before OFFSET
//	a UNIT 0 OFFSET    ParcelRef, while those are stubs and the records are needed
//	j                  RejectTotals
//	r SERIAL           KeptReject
//	x HASH             the serial of the entry for a payload and a cause
//	s LANE 0 PLACE     a mark that a stateless hop's reject is counted, until all its consumers are past it
//	m                  LateTotals
//	l SERIAL           KeptReject, of a record that came too late
//	n                  Notes, without their lines
//	g SERIAL           Notes, with only a chunk of lines
const (
	headTag    = "h"
	unitTag    = "u"
	codeTag    = "c"
	keysTag    = "k"
	patchTag   = "p"
	timerTag   = "t"
	indexedTag = "i"
	outputsTag = "o"
	parcelTag  = "a"
	totalsTag  = "j"
	rejectTag  = "r"
	alikeTag   = "x"
	countedTag = "s"

	lateTotalsTag = "m"
	lateTag       = "l"

	historyTag = "v"
	notesTag   = "n"
	chunkTag   = "g"
)

func unitKey(unit string) []byte { return []byte(unitTag + unit) }
func codeKey(hash string) []byte { return []byte(codeTag + hash) }

func unitPrefix(tag, unit string) []byte { return []byte(tag + unit + "\x00") }

func stateKey(unit, key string) []byte { return append(unitPrefix(keysTag, unit), key...) }

func outputsKey(unit string, end uint64) []byte {
	return binary.BigEndian.AppendUint64(unitPrefix(outputsTag, unit), end)
}

func refKey(ref *wire.ParcelRef) []byte {
	return binary.BigEndian.AppendUint64(unitPrefix(parcelTag, ref.Unit), ref.End)
}

// Range returns the bounds of the keys that begin with prefix, whose last byte
// must be below 255.
func Range(prefix []byte) (from, to []byte) {
	to = append([]byte(nil), prefix...)
	to[len(to)-1]++
	return prefix, to
}

// keysIn returns copies of the keys in [from, to), at most limit if it is positive.
func keysIn(r Reader, from, to []byte, limit int) (keys [][]byte) {
	r.Scan(from, to, func(key, _ []byte) bool {
		keys = append(keys, append([]byte(nil), key...))
		return len(keys) != limit
	})
	return keys
}

// ErrDamaged marks a store whose contents make no sense.
var ErrDamaged = errors.New("the store is damaged")
