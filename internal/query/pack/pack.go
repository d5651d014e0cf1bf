// Package pack writes and reads the varints, floats and strings that the state
// of a key is made of.
package pack

import (
	"encoding/binary"
	"math"
)

// Int appends n.
func Int(dst []byte, n int64) []byte { return binary.AppendVarint(dst, n) }

// Len appends the length of a list.
func Len(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// Float appends f. Zero takes one byte.
func Float(dst []byte, f float64) []byte { return binary.AppendUvarint(dst, math.Float64bits(f)) }

// String appends s.
func String(dst []byte, s string) []byte { return append(Len(dst, len(s)), s...) }

// A Reader reads what was appended, in the same order. After a fault it reads
// only zeros, so one check at the end will do.
type Reader struct {
	rest   string
	failed bool
}

// NewReader returns a reader of data.
func NewReader(data string) Reader { return Reader{rest: data} }

// Rest returns what has not been read.
func (r *Reader) Rest() string { return r.rest }

// Skip passes over n bytes of Rest.
func (r *Reader) Skip(n int) { r.rest = r.rest[n:] }

// Done reports whether everything was read, with no fault.
func (r *Reader) Done() bool { return !r.failed && r.rest == "" }

// Fail notes a fault that its caller has found.
func (r *Reader) Fail() { r.rest, r.failed = "", true }

func (r *Reader) uint() (n uint64) {
	for i := range min(len(r.rest), binary.MaxVarintLen64) {
		n |= uint64(r.rest[i]&0x7f) << (7 * i)
		if r.rest[i] < 0x80 {
			r.rest = r.rest[i+1:]
			return n
		}
	}
	r.Fail()
	return 0
}

// Int reads an integer.
func (r *Reader) Int() int64 {
	n := r.uint()
	return int64(n>>1) ^ -int64(n&1)
}

// Len reads the length of a list whose items take at least a byte each.
func (r *Reader) Len() int {
	n := r.uint()
	if n > uint64(len(r.rest)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Float reads a float.
func (r *Reader) Float() float64 { return math.Float64frombits(r.uint()) }

// String reads a string, which shares the memory of the data.
func (r *Reader) String() string {
	if rest := r.rest; rest != "" && rest[0] < 0x80 && int(rest[0]) < len(rest) { // most are short
		r.rest = rest[1+rest[0]:]
		return rest[1 : 1+rest[0]]
	}
	n := r.Len()
	s := r.rest[:n]
	r.rest = r.rest[n:]
	return s
}
