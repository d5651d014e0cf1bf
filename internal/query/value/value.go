// Package value holds the values that queries compute with, and reads them from
// JSON. A Value is passed in registers, and points into the bytes that it was
// read from, so the common operations allocate nothing.
package value

import (
	"math"
	"strconv"
	"strings"
	"unsafe"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A Kind is a type of value. Kinds are in the order that MIN and MAX use.
type Kind uint8

// The kinds. Int, Big and Float are all numbers, and compare as such.
const (
	Null Kind = iota
	Bool
	Int   // fits an int64
	Big   // an integer that does not
	Float // finite
	Text
	Compound // an array or an object
)

// A Value is a JSON value. The zero one is null.
type Value struct {
	kind  Kind
	plain bool   // s is the text itself, not JSON
	n     int64  // a Bool, an Int, or the bits of a Float
	s     string // how it was spelled; empty for a computed number
}

// The two truths.
var (
	True  = Value{kind: Bool, n: 1}
	False = Value{kind: Bool}
)

// OfBool returns b as a value.
func OfBool(b bool) Value {
	if b {
		return Value{kind: Bool, n: 1}
	}
	return Value{kind: Bool}
}

// OfInt returns n as a value.
func OfInt(n int64) Value { return Value{kind: Int, n: n} }

// OfFloat returns f as a value, or null if it is not finite.
func OfFloat(f float64) Value {
	if !(math.Abs(f) <= math.MaxFloat64) {
		return Value{}
	}
	return Value{kind: Float, n: int64(math.Float64bits(f))}
}

// OfText returns s as a value.
func OfText(s string) Value { return Value{kind: Text, plain: true, s: s} }

// Parse returns the value of valid JSON with no space around it. The empty
// string, which is a missing field, is null.
func Parse(json string) Value {
	if json == "" {
		return Value{}
	}
	switch json[0] {
	case '"':
		return Value{kind: Text, s: json}
	case '{', '[':
		return Value{kind: Compound, s: json}
	case 'n':
		return Value{}
	case 't', 'f':
		return OfBool(json[0] == 't')
	}
	return parseNumber(json)
}

// Kind returns the type of v.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.kind == Null }

// IsTrue reports whether v is true, and not merely something other than false.
func (v Value) IsTrue() bool { return v.kind == Bool && v.n != 0 }

// IsNumber reports whether v is an Int, a Big or a Float.
func (v Value) IsNumber() bool { return v.kind-Int <= Float-Int }

// Int returns the value of an Int.
func (v Value) Int() int64 { return v.n }

// Float returns the float that is nearest to a number.
func (v Value) Float() float64 {
	switch v.kind {
	case Int:
		return float64(v.n)
	case Big:
		f, _ := strconv.ParseFloat(v.s, 64) // an infinity makes its result null
		return f
	}
	return math.Float64frombits(uint64(v.n))
}

// Whole returns v if it is a number with no fraction that fits an int64.
func (v Value) Whole() (n int64, ok bool) {
	if v.kind == Float {
		f := v.Float()
		return int64(f), f == math.Trunc(f) && math.Abs(f) < 1<<63
	}
	return v.n, v.kind == Int
}

// Text returns what a Text says, and the JSON of anything else.
func (v Value) Text() string {
	switch {
	case v.plain:
		return v.s
	case v.kind == Text:
		return unquote(v.s)
	case v.s != "":
		return v.s
	}
	return String(v.Append(nil))
}

func unquote(json string) string {
	if len(json) < 2 {
		return ""
	} else if strings.IndexByte(json, '\\') < 0 {
		return json[1 : len(json)-1]
	}
	return String(record.AppendUnquoted(make([]byte, 0, len(json)), Bytes(json)))
}

// Spelled returns the number or the truth that a Text spells, and else v. A number
// must be in JSON's syntax, so 007 and +41 stay the codes that they may well be.
func (v Value) Spelled() Value {
	if v.kind != Text {
		return v
	}
	switch text := v.Text(); {
	case text == "":
	case text[0] <= '9':
		if record.IsNumber(Bytes(text)) {
			if n := parseNumber(text); !n.IsNull() {
				return n
			}
		}
	case len(text) == 4 && strings.EqualFold(text, "true"):
		return True
	case len(text) == 5 && strings.EqualFold(text, "false"):
		return False
	}
	return v
}

// Append appends the JSON of v. A value that was read keeps its spelling.
func (v Value) Append(dst []byte) []byte {
	switch {
	case v.plain:
		return record.AppendQuoted(dst, Bytes(v.s))
	case v.s != "":
		return append(dst, v.s...)
	case v.kind == Int:
		return strconv.AppendInt(dst, v.n, 10)
	case v.kind == Float:
		return appendFloat(dst, v.Float())
	case v.kind == Bool:
		return strconv.AppendBool(dst, v.n != 0)
	}
	return append(dst, "null"...)
}

// AppendKey appends the canonical JSON of v, which equal values share.
func (v Value) AppendKey(dst []byte) []byte {
	switch {
	case v.kind == Int || v.kind == Float:
		v.s = ""
	case v.kind == Compound || v.kind == Text && !v.plain && strings.IndexByte(v.s, '\\') >= 0:
		return append(dst, record.Key(Bytes(v.s), nil)...)
	}
	return v.Append(dst)
}

// Size is the bytes that v points to.
func (v Value) Size() int { return len(v.s) }

// Keep returns v with its bytes copied over buf, and that buffer.
func (v Value) Keep(buf []byte) (Value, []byte) {
	buf = append(buf[:0], v.s...)
	v.s = String(buf)
	return v, buf
}

// String returns b as a string without a copy. It is good until b is changed.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes returns s as bytes without a copy. They must not be changed.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
