// Finding fields in a record's bytes. Records are valid JSON, so this checks
// nothing; given anything else it finds nonsense, but stays in bounds.

package value

import (
	"encoding/binary"
	"iter"
	"math/bits"
)

// A Scanner picks some top-level fields out of records.
type Scanner struct {
	names []string
	// Most fields are not wanted. They are told by their length and first byte.
	lengths [256]uint64
}

// NewScanner returns the scanner for names, which must differ.
func NewScanner(names []string) *Scanner {
	s := &Scanner{names: names}
	for _, name := range names {
		s.lengths[(name + `"`)[0]] |= 1 << (len(name) % 64)
	}
	return s
}

// Scan sets fields[i] to the JSON of the field with the i-th name, or to "" if
// the record has none. Of two fields with one name the last counts.
func (s *Scanner) Scan(data string, fields []string) {
	clear(fields[:len(s.names)])
	i := skipSpace(data, 0)
	if len(s.names) == 0 || i >= len(data) || data[i] != '{' {
		return
	}
	for {
		if i = skipSpace(data, i+1); i+1 >= len(data) || data[i] != '"' {
			return
		}
		nameEnd, escaped := skipString(data, i)
		if nameEnd >= len(data) {
			return
		}
		name := data[i+1 : nameEnd-1]
		wanted := s.lengths[data[i+1]]&(1<<(uint(len(name))%64)) != 0
		if escaped {
			name, wanted = unquote(data[i:nameEnd]), true
		}
		start := skipSpace(data, skipSpace(data, nameEnd)+1)
		if start >= len(data) {
			return
		} else if data[start] == '"' {
			i, _ = skipString(data, start)
		} else {
			i = skipValue(data, start)
		}
		if wanted {
			for n, want := range s.names {
				if name == want {
					fields[n] = data[start:i]
					break
				}
			}
		}
		if i = skipSpace(data, i); i >= len(data) || data[i] != ',' {
			return
		}
	}
}

// Members yields the name and the JSON of each member of an object, and nothing
// for any other value.
func Members(json string) iter.Seq2[Value, string] {
	return func(yield func(Value, string) bool) {
		for i, before := 0, byte('{'); i < len(json) && json[i] == before; before = ',' {
			if i = skipSpace(json, i+1); i >= len(json) || json[i] != '"' {
				return
			}
			nameEnd, _ := skipString(json, i)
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
func skipString(data string, i int) (end int, escaped bool) {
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
			return i + 1, escaped
		case '\\':
			i, escaped = i+1, true
		}
		i++
	}
	return len(data), escaped
}

var endsScalar = [256]bool{',': true, '}': true, ']': true, ' ': true, '\t': true, '\r': true, '\n': true}

// skipValue returns the index after the value that starts at i.
func skipValue(data string, i int) int {
	if i < len(data) && data[i] != '"' && data[i]|0x20 != '{' {
		for i < len(data) && !endsScalar[data[i]] {
			i++
		}
		return i
	}
	for depth := 0; i < len(data); {
		switch data[i] {
		case '"':
			i, _ = skipString(data, i)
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
