package record

import (
	"bytes"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strconv"
	"unicode/utf16"
)

// Key returns the canonical JSON of the field at path in a valid record, or
// "null" if there is none. A path leads through objects only, and of two
// members with one name the last counts.
//
// Canonical JSON is what JSON.stringify writes for the value that a script
// sees, with the members of objects sorted by the UTF-16 code units of their
// names. An integer without a point or an exponent keeps all its digits.
// testdata/keys.json holds vectors for other implementations.
func Key(data []byte, path []string) string { return string(KeyBytes(data, path)) }

// KeyBytes is Key without a copy: the result may be a part of data.
func KeyBytes(data []byte, path []string) []byte {
	switch value := Field(data, path); {
	case value == nil:
		return []byte("null")
	case isCanonical(value):
		return value
	default:
		return appendCanonical(nil, value)
	}
}

// Field returns the value at path in a valid record, as Key finds it, or nil.
func Field(data []byte, path []string) []byte {
	if len(path) == 0 {
		return bytes.Trim(data, " \t\r\n")
	}
	for _, name := range path {
		if data = field(data, name); data == nil {
			return nil
		}
	}
	return data
}

// Partition returns which of n partitions holds a key. It is the 32-bit FNV-1a
// hash of the key's UTF-8, put through MurmurHash3's finalizer, modulo n.
// Without the finalizer, the low bits would ignore the high bits of each byte.
// State is stored by partition, so this never changes.
func Partition(key string, n int) int {
	h := uint32(2166136261)
	for i := range len(key) {
		h = (h ^ uint32(key[i])) * 16777619
	}
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return int((h ^ h>>16) % uint32(n))
}

// Members yields the quoted name and the value of each member of a valid JSON
// object, as slices of it. It yields nothing for any other value.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		i := skipSpace(object, 0)
		for before := byte('{'); isAt(object, i, before); before = ',' {
			if i = skipSpace(object, i+1); !isAt(object, i, '"') {
				return
			}
			nameEnd, _ := scanString(object, i)
			start := skipSpace(object, skipSpace(object, nameEnd)+1)
			end, want := scanValue(object, start, 0)
			if want != nothing || !yield(object[i:nameEnd], object[start:end]) {
				return
			}
			i = skipSpace(object, end)
		}
	}
}

func field(object []byte, name string) (found []byte) {
	escapes := bytes.IndexByte(object, '\\') >= 0
	var buf []byte
	for quoted, value := range Members(object) {
		text := quoted[1 : len(quoted)-1]
		if escapes {
			buf = AppendUnquoted(buf[:0], quoted)
			text = buf
		}
		if string(text) == name {
			found = value
		}
	}
	return found
}

// isCanonical reports whether value is a scalar with only one spelling.
func isCanonical(value []byte) bool {
	if len(value) == 0 {
		return true
	}
	switch value[0] {
	case '"':
		return bytes.IndexByte(value, '\\') < 0
	case '{', '[':
		return false
	case 't', 'f', 'n':
		return true
	}
	return !bytes.ContainsAny(value, ".eE") && string(value) != "-0"
}

func appendCanonical(dst, value []byte) []byte {
	switch {
	case isCanonical(value):
		return append(dst, value...)
	case value[0] == '"':
		dst = append(dst, '"')
		for r := range runes(value) {
			dst = appendEscaped(dst, r)
		}
		return append(dst, '"')
	case value[0] == '{':
		return appendCanonicalObject(dst, value)
	case value[0] == '[':
		return appendCanonicalArray(dst, value)
	}
	number, err := strconv.ParseFloat(string(value), 64)
	switch {
	case err != nil: // an infinity
		return append(dst, "null"...)
	case number == 0: // of either sign
		return append(dst, '0')
	}
	text, _ := json.Marshal(number) // spelled as in JavaScript; only infinities fail
	return append(dst, text...)
}

func appendCanonicalArray(dst, array []byte) []byte {
	dst = append(dst, '[')
	for i := skipSpace(array, 1); ; {
		end, want := scanValue(array, i, 0)
		if want != nothing {
			break
		}
		dst = appendCanonical(dst, array[i:end])
		if i = skipSpace(array, end); !isAt(array, i, ',') {
			break
		}
		dst, i = append(dst, ','), skipSpace(array, i+1)
	}
	return append(dst, ']')
}

func appendCanonicalObject(dst, object []byte) []byte {
	type member struct{ name, value []byte }
	members := map[string]member{} // by name in big-endian UTF-16, which sorts as JavaScript does
	for name, value := range Members(object) {
		var units []byte
		for r := range runes(name) {
			if r > 0xFFFF {
				high, low := utf16.EncodeRune(r)
				units, r = append(units, byte(high>>8), byte(high)), low
			}
			units = append(units, byte(r>>8), byte(r))
		}
		members[string(units)] = member{name, value}
	}
	dst = append(dst, '{')
	for i, units := range slices.Sorted(maps.Keys(members)) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(appendCanonical(dst, members[units].name), ':')
		dst = appendCanonical(dst, members[units].value)
	}
	return append(dst, '}')
}
