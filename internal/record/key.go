package record

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unsafe"
)

// Key returns the canonical JSON of the field at path in a valid record, or
// "null" if there is none. As for Lookup, a member's own name may have dots.
//
// Canonical JSON is what JSON.stringify writes for the value that a script
// sees, with the members of objects sorted by the UTF-16 code units of their
// names. An integer without a point or an exponent keeps all its digits.
// testdata/keys.json holds vectors for other implementations.
func Key(data []byte, path []string) string {
	value := Field(data, path)
	if value == nil && len(path) > 1 {
		value = Lookup(data, strings.Join(path, "."))
	}
	return string(canonical(value))
}

// A Keyer finds the keys of one stream's records. It is for one goroutine.
type Keyer struct {
	scanner Scanner
	rest    []string // of the path, after the name that scanner looks for
	name    string   // the whole path, with dots
}

// NewKeyer returns the Keyer for a path of one name or more.
func NewKeyer(path []string) *Keyer {
	return &Keyer{Scanner{names: path[:1]}, path[1:], strings.Join(path, ".")}
}

// Key is the function of that name, but faster. The result may share data's memory.
func (k *Keyer) Key(data []byte) []byte {
	var found [1]string
	k.scanner.Scan(data, found[:])
	value := unsafe.Slice(unsafe.StringData(found[0]), len(found[0]))
	if len(k.rest) > 0 {
		if value = Field(value, k.rest); value == nil {
			value = Lookup(data, k.name)
		}
	}
	return canonical(value)
}

func canonical(value []byte) []byte {
	switch {
	case len(value) == 0:
		return []byte("null")
	case isCanonical(value):
		return value
	}
	return appendCanonical(nil, value)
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

// isCanonical reports whether value is a scalar with only one spelling.
func isCanonical(value []byte) bool {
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
			dst = AppendEscaped(dst, r)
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
	first := len(dst)
	for element := range Elements(array) {
		if len(dst) > first {
			dst = append(dst, ',')
		}
		dst = appendCanonical(dst, element)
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
