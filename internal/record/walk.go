package record

// Walking through valid JSON. This checks nothing: given anything else it finds
// nonsense, but stays in bounds.

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
)

// For looking at the eight bytes of a word at once.
const ones, tops = 0x0101010101010101, 0x8080808080808080

// Field returns the value at path in a valid record, or nil. A path leads through
// objects only, and of two members with one name the last counts.
func Field(data []byte, path []string) []byte {
	if len(path) == 0 {
		return bytes.Trim(data, " \t\r\n")
	}
	for _, name := range path {
		object := data
		data = nil
		for quoted, value := range Members(object) {
			if says(quoted, name) {
				data = value
			}
		}
	}
	return data
}

// Lookup returns the value that a user's name for a field stands for in a valid
// record, or nil. Each dot in it leads into an object or is a part of a member's own
// name, so log.time is found in {"log":{"time":1}} and in {"log.time":1}. If a
// record has both, the nested one counts, as for Field.
func Lookup(data []byte, name string) []byte {
	for i := range len(name) {
		if name[i] != '.' {
			continue
		}
		if object := Field(data, []string{name[:i]}); object != nil {
			if value := Lookup(object, name[i+1:]); value != nil {
				return value
			}
		}
	}
	return Field(data, []string{name})
}

// Roots returns the names of the members in which Lookup may find a field.
func Roots(name string) (roots []string) {
	for i := range len(name) {
		if name[i] == '.' {
			roots = append(roots, name[:i])
		}
	}
	return append(roots, name)
}

// says reports whether a JSON string stands for text.
func says(quoted []byte, text string) bool {
	if len(quoted) == len(text)+2 && string(quoted[1:len(quoted)-1]) != text || len(quoted) < len(text)+2 {
		return false // escapes only lengthen it
	}
	if bytes.IndexByte(quoted, '\\') < 0 {
		return len(quoted) == len(text)+2
	}
	return string(AppendUnquoted(nil, quoted)) == text
}

// Members yields the quoted name and the value of each member of a valid JSON
// object, as slices of it. It yields nothing for any other value.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for i, before := skipSpace(object, 0), byte('{'); isAt(object, i, before); before = ',' {
			if i = skipSpace(object, i+1); !isAt(object, i, '"') {
				return
			}
			nameEnd := skipString(object, i)
			start := skipSpace(object, skipSpace(object, nameEnd)+1)
			end := skipValue(object, start)
			if end == start || !yield(object[i:nameEnd], object[start:end]) {
				return
			}
			i = skipSpace(object, end)
		}
	}
}

// Elements yields each element of a valid JSON array, and nothing for any other value.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !isAt(array, skipSpace(array, 0), '[') {
			return
		}
		for element, rest := Next(array); len(element) > 0 && yield(element); {
			element, rest = Next(rest)
		}
	}
}

// Next returns the first element of a valid array, or of the rest that it has returned
// before. After the last the element is empty.
func Next(array []byte) (element, rest []byte) {
	i := skipSpace(array, 0)
	if !isAt(array, i, ',') && !isAt(array, i, '[') {
		return nil, nil
	}
	start := skipSpace(array, i+1)
	end := skipValue(array, start)
	return array[start:end], array[end:]
}

func skipSpace(data []byte, i int) int {
	for i < len(data) && data[i] <= ' ' && (data[i] == ' ' || data[i] == '\n' || data[i] == '\t' || data[i] == '\r') {
		i++
	}
	return i
}

func isAt(data []byte, i int, c byte) bool { return uint(i) < uint(len(data)) && data[i] == c }

// skipValue returns the index after the value that starts at i.
func skipValue(data []byte, i int) int {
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

func skipString(data []byte, i int) int {
	for i++; i < len(data); {
		if i+8 <= len(data) {
			word := binary.LittleEndian.Uint64(data[i : i+8])
			quotes, slashes := word^'"'*ones, word^'\\'*ones
			found := ((quotes-ones)&^quotes | (slashes-ones)&^slashes) & tops
			if found == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(found) >> 3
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

// skipScalar passes a number or a word.
func skipScalar(data []byte, i int) int {
	for uint(i) < uint(len(data)) && !endsScalar[data[i]] {
		i++
	}
	return i
}

var endsScalar = [256]bool{',': true, '}': true, ']': true, ' ': true, '\t': true, '\r': true, '\n': true}
