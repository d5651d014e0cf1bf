// Package parquet turns records into a Parquet file, and a Parquet file into records.
//
// A file is written from all its records at once, so its columns can be chosen to hold every one
// of them: objects become structs, arrays become lists, and values that share no type stay JSON.
package parquet

import (
	"bytes"
	"math"
	"strconv"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A Kind is the type of a column, by its name in `types:`.
type Kind string

// The kinds that a topology may declare.
const (
	Boolean   Kind = "boolean"
	Integer   Kind = "integer"
	Number    Kind = "number"
	String    Kind = "string"
	Timestamp Kind = "timestamp"
	JSON      Kind = "json"
)

const (
	null   Kind = ""
	object Kind = "object"
	array  Kind = "array"
)

const (
	maxColumns = 1000 // of a file; each takes buffers while it is written
	maxNested  = 200  // fields of a nested object, beyond which their names are taken to be data
	maxDepth   = 16
	maxExact   = 1 << 53 // a double holds every integer up to this
)

// A shape is the narrowest type that holds all the values that were seen at one place in the records.
type shape struct {
	name, quoted string
	kind         Kind
	wide         bool // some integer is beyond maxExact

	fields  []*shape // of an object, in the order in which they came; an array has one
	indexes map[string]int

	// Set once all is seen.
	first, last int      // its columns
	members     [][]byte // of the object that is being written, by field
}

// add widens s to hold a JSON value.
func (s *shape) add(value []byte, depth int) {
	if s.kind == JSON {
		return
	}
	switch kind := s.kindOf(value); {
	case kind == null:
		return
	case s.kind == null || s.kind == kind:
		s.kind = kind
	case isNumeric(s.kind) && isNumeric(kind):
		s.kind = Number
	default:
		s.kind = JSON
	}
	switch {
	case s.kind == JSON, s.kind == Number && s.wide, depth == maxDepth && (s.kind == object || s.kind == array):
		s.flatten()
	case s.kind == object:
		s.addMembers(value, depth)
	case s.kind == array:
		if s.fields == nil {
			s.fields = []*shape{{}}
		}
		for element := range record.Elements(value) {
			s.fields[0].add(element, depth+1)
		}
	}
}

func (s *shape) addMembers(value []byte, depth int) {
	i := -1
	for quoted, member := range record.Members(value) {
		i = s.index(quoted, i+1)
		if len(s.fields) > maxColumns || depth > 0 && len(s.fields) > maxNested {
			s.flatten()
			return
		}
		s.fields[i].add(member, depth+1)
	}
}

// flatten gives up on the structure of s, and keeps its values as JSON.
func (s *shape) flatten() { s.kind, s.fields, s.indexes = JSON, nil, nil }

// index returns the place of a field, which it adds if it is new. Most records have theirs at guess.
func (s *shape) index(quoted []byte, guess int) int {
	if guess < len(s.fields) && s.fields[guess].quoted == string(quoted) {
		return guess
	}
	name := string(record.AppendUnquoted(nil, quoted))
	i, known := s.indexes[name]
	if !known {
		if s.indexes == nil {
			s.indexes = map[string]int{}
		}
		i, s.indexes[name] = len(s.fields), len(s.fields)
		s.fields = append(s.fields, &shape{name: name, quoted: string(quoted)})
	}
	return i
}

func isNumeric(k Kind) bool { return k == Integer || k == Number }

func (s *shape) kindOf(value []byte) Kind {
	switch value[0] {
	case 'n':
		return null
	case 't', 'f':
		return Boolean
	case '"':
		return String
	case '{':
		return object
	case '[':
		return array
	}
	if n, ok := parseInteger(value); ok {
		s.wide = s.wide || n > maxExact || n < -maxExact
		return Integer
	}
	if len(value) < 19 && bytes.IndexByte(value, 'e') < 0 && bytes.IndexByte(value, 'E') < 0 {
		return Number
	}
	if n, _ := strconv.ParseFloat(string(value), 64); math.IsInf(n, 0) || !bytes.ContainsAny(value, ".eE") {
		return JSON // no double holds it, or not all its digits
	}
	return Number
}

// parseInteger is strconv.ParseInt for a JSON value, without the cost of an error.
func parseInteger(value []byte) (n int64, ok bool) {
	digits := bytes.TrimPrefix(value, []byte("-"))
	for _, c := range digits {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	if len(digits) > 18 {
		n, err := strconv.ParseInt(string(value), 10, 64)
		return n, err == nil
	} else if len(digits) < len(value) {
		n = -n
	}
	return n, true
}

// width counts the columns of s.
func (s *shape) width() (n int) {
	for _, field := range s.fields {
		n += field.width()
	}
	return max(n, 1)
}

// narrow flattens the widest fields until s has at most maxColumns.
func (s *shape) narrow() {
	for s.width() > maxColumns {
		widest := s.fields[0]
		for _, field := range s.fields {
			if field.width() > widest.width() {
				widest = field
			}
		}
		widest.flatten()
	}
}
