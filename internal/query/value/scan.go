// Finding fields in a record's bytes. Records are valid JSON, so this checks
// nothing; given anything else it finds nonsense, but stays in bounds.

package value

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
)

// A Scanner picks some top-level fields out of records. It is for one goroutine.
//
// The records of a stream mostly have the same fields in the same order. So it
// remembers what led up to each value of the last record, and need only compare
// that to know both where the next value starts and whether it is wanted.
type Scanner struct {
	names  []string
	labels [32]label
}

// A label is the text before a value, such as `,"delay":`.
type label struct {
	text [32]byte
	size int // 0 if it is not known, or is too long
	slot int // or -1
}

// NewScanner returns the scanner for names, which must differ.
func NewScanner(names []string) *Scanner { return &Scanner{names: names} }

// Scan sets fields[i] to the JSON of the field with the i-th name, or to "" if
// the record has none. Of two fields with one name the last counts.
func (s *Scanner) Scan(data string, fields []string) {
	clear(fields[:len(s.names)])
	i := skipSpace(data, 0)
	if len(s.names) == 0 || i >= len(data) || data[i] != '{' {
		return
	}
	for n := 0; i < len(data) && data[i] != '}'; n++ {
		l := &s.labels[min(n, len(s.labels)-1)]
		start := i + l.size
		if l.size == 0 || start >= len(data) || !l.is(data[i:start]) {
			start = s.learn(l, data, i)
		}
		if start = skipSpace(data, start); start >= len(data) {
			return
		}
		switch data[start] {
		case '"':
			i = skipString(data, start)
		case '{', '[':
			i = skipValue(data, start)
		default:
			i = skipScalar(data, start)
		}
		if l.slot >= 0 {
			fields[l.slot] = data[start:i]
		}
		i = skipSpace(data, i)
	}
}

// is compares text of the label's size in two overlapping reads, if they cover it.
func (l *label) is(text string) bool {
	a, b, n := Bytes(text), l.text[:len(text)], len(text)
	le := binary.LittleEndian
	switch {
	case n > 16 || n < 4:
		return text == string(b)
	case n >= 8:
		return le.Uint64(a) == le.Uint64(b) && le.Uint64(a[n-8:]) == le.Uint64(b[n-8:])
	}
	return le.Uint32(a) == le.Uint32(b) && le.Uint32(a[n-4:]) == le.Uint32(b[n-4:])
}

// learn sets l to the label that starts at i, and returns the index after it.
func (s *Scanner) learn(l *label, data string, i int) int {
	name := skipSpace(data, i+1)
	if name >= len(data) || data[name] != '"' {
		return len(data)
	}
	nameEnd := skipString(data, name)
	end := skipSpace(data, nameEnd) + 1
	if end >= len(data) {
		return len(data)
	}
	if l.slot, l.size = slices.Index(s.names, unquote(data[name:nameEnd])), 0; end-i <= len(l.text) {
		l.size = copy(l.text[:], data[i:end])
	}
	return end
}

// Members yields the name and the JSON of each member of an object, and nothing
// for any other value.
func Members(json string) iter.Seq2[Value, string] {
	return func(yield func(Value, string) bool) {
		for i, before := 0, byte('{'); i < len(json) && json[i] == before; before = ',' {
			if i = skipSpace(json, i+1); i >= len(json) || json[i] != '"' {
				return
			}
			nameEnd := skipString(json, i)
			start := min(skipSpace(json, skipSpace(json, nameEnd)+1), len(json))
			end := skipValue(json, start)
			if !yield(Value{kind: Text, s: json[i:nameEnd]}, json[start:end]) {
				return
			}
			i = skipSpace(json, end)
		}
	}
}

// Elements yields the JSON of each element of an array, and nothing for any
// other value.
func Elements(json string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i, before := 0, byte('['); i < len(json) && json[i] == before; before = ',' {
			start := skipSpace(json, i+1)
			end := skipValue(json, start)
			if end == start || !yield(json[start:end]) {
				return
			}
			i = skipSpace(json, end)
		}
	}
}

// Member returns the JSON of an object's member, or "".
func Member(json, name string) (found string) {
	for n, member := range Members(json) {
		if n.Text() == name {
			found = member
		}
	}
	return found
}

// Element returns the JSON of an array's element, or "". The first is 0 and the
// last is -1.
func Element(json string, index int64) string {
	if index < 0 {
		for range Elements(json) {
			index++
		}
	}
	for element := range Elements(json) {
		if index == 0 {
			return element
		}
		index--
	}
	return ""
}

// Trim returns JSON without the space around it.
func Trim(json string) string {
	for json != "" && json[len(json)-1] <= ' ' {
		json = json[:len(json)-1]
	}
	return json[skipSpace(json, 0):]
}

func skipSpace(data string, i int) int {
	for i < len(data) && data[i] <= ' ' {
		i++
	}
	return i
}

// skipString returns the index after the string that starts at i. It looks for
// quotes and backslashes eight bytes at a time.
func skipString(data string, i int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for i++; i < len(data); {
		if i+8 <= len(data) {
			word := binary.LittleEndian.Uint64(Bytes(data[i : i+8]))
			quotes, slashes := word^'"'*ones, word^'\\'*ones
			found := ((quotes-ones)&^quotes | (slashes-ones)&^slashes) & tops
			if found == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(found) / 8
		}
		switch data[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
		i++
	}
	return len(data)
}

var endsScalar = [256]bool{',': true, '}': true, ']': true, ' ': true, '\t': true, '\r': true, '\n': true}

func skipScalar(data string, i int) int {
	for i < len(data) && !endsScalar[data[i]] {
		i++
	}
	return i
}

// skipValue returns the index after the value that starts at i.
func skipValue(data string, i int) int {
	if i < len(data) && data[i] != '"' && data[i]|0x20 != '{' {
		return skipScalar(data, i)
	}
	for depth := 0; i < len(data); {
		switch data[i] {
		case '"':
			i = skipString(data, i)
		case '{', '[':
			i, depth = i+1, depth+1
		case '}', ']':
			i, depth = i+1, depth-1
		default:
			i++
		}
		if depth == 0 {
			break
		}
	}
	return i
}
