package record

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unsafe"
)

// A Scanner checks the records of one stream, or picks fields out of them. The
// zero value knows no fields. It is for one goroutine.
//
// The records of a stream mostly have the same fields in the same order. So it
// remembers what led up to each value of the last record, and need only compare
// that to know where the next value starts, that all before it is valid, and
// whether it is wanted.
type Scanner struct {
	names  []string
	labels [32]label // the last serves all further members
}

// A label is the valid text before a member's value, such as `,"delay":`.
type label struct {
	size int
	slot int // in names, or -1

	text [48]byte // if it fits

	// Two words cover a label of up to 16 bytes: its first, and the one that starts at
	// last. Ones stand for what follows it. A longer one has words that nothing matches.
	words [2]uint64
	last  int
	after uint64
}

// NewScanner returns a Scanner that looks for names, which must differ.
func NewScanner(names ...string) *Scanner { return &Scanner{names: names} }

// Validate is the function of that name, but faster on the usual record.
func (s *Scanner) Validate(data []byte) error {
	if len(data) <= MaxSize && s.read(data, nil, false) {
		return nil
	}
	return Validate(data)
}

// Scan sets fields[i] to the JSON of the field with the i-th name in a valid
// record, or to "" if it has none. Of two fields with one name the last counts.
// The strings share data's memory.
func (s *Scanner) Scan(data []byte, fields []string) {
	if len(s.names) > 0 {
		clear(fields)
		s.read(data, fields, true)
	}
}

// Pick is Validate and Scan in one pass. It reports true only of a valid object, though not of every one.
func (s *Scanner) Pick(data []byte, fields []string) bool {
	clear(fields)
	return len(data) <= MaxSize && s.read(data, fields, false)
}

// read goes through the members of an object, and fills fields. Unless data is trusted, it reports as Pick does.
func (s *Scanner) read(data []byte, fields []string, trusted bool) bool {
	for i, n := 0, 0; ; n++ {
		l := &s.labels[min(n, len(s.labels)-1)]
		if !l.isAt(data, i) {
			if i == len(data)-1 {
				return n > 0 && data[i] == '}'
			} else if !s.learn(l, data[i:], n == 0) {
				return false
			}
		}
		start := i + l.size
		if uint(start) >= uint(len(data)) {
			return false
		}

		// Plain text and plain numbers are passed here, since a call would cost as much again.
		var plain bool
		if first := data[start]; first == '"' {
			i = skipPlain(data, start+1) + 1
			plain = isAt(data, i-1, '"')
		} else {
			whole := start + oneIf(first == '-')
			i = skipDigits(data, whole)
			if plain = i > whole && (data[whole] != '0' || i == whole+1); plain && isAt(data, i, '.') {
				fraction := i + 1
				i = skipDigits(data, fraction)
				plain = i > fraction
			}
			plain = plain && uint(i) < uint(len(data)) && data[i]|0x20 != 'e'
		}
		if !plain {
			start = skipSpace(data, start)
			if trusted {
				i = skipValue(data, start)
			} else if end, want := scanValue(data, start, 1); want == nothing {
				i = end
			} else {
				return false
			}
			if i == start {
				return false
			}
		}
		if uint(l.slot) < uint(len(fields)) {
			fields[l.slot] = unsafe.String(&data[start], i-start)
		}
	}
}

// oneIf spares a branch that could not be foreseen.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// isAt may deny that l is at data[i], if it is long or the end is near.
func (l *label) isAt(data []byte, i int) bool {
	last := i + l.last
	return last+8 <= len(data) &&
		binary.LittleEndian.Uint64(data[i:i+8])|l.after == l.words[0] &&
		binary.LittleEndian.Uint64(data[last:last+8])|l.after == l.words[1]
}

// learn sets l to the label that text starts with, or reports that there is none.
func (s *Scanner) learn(l *label, text []byte, first bool) bool {
	if l.size > 0 && l.size <= len(l.text) && bytes.HasPrefix(text, l.text[:l.size]) {
		return true
	}
	opener := byte(',')
	if first {
		opener = '{'
	}
	name := skipSpace(text, 0)
	if !isAt(text, name, opener) {
		return false
	}
	if name = skipSpace(text, name+1); !isAt(text, name, '"') {
		return false
	}
	nameEnd, want := scanString(text, name)
	colon := skipSpace(text, nameEnd)
	if want != nothing || !isAt(text, colon, ':') {
		return false
	}

	*l = label{size: skipSpace(text, colon+1), after: math.MaxUint64}
	copy(l.text[:], text[:l.size])
	l.slot = slices.IndexFunc(s.names, func(wanted string) bool { return says(text[name:nameEnd], wanted) })
	if l.size <= 16 {
		l.last, l.after = max(l.size-8, 0), l.after<<(8*l.size)
		l.words = [2]uint64{binary.LittleEndian.Uint64(l.text[:]) | l.after, binary.LittleEndian.Uint64(l.text[l.last:]) | l.after}
	}
	return true
}
