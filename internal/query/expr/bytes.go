// Hashes, base64, hex and bits. No value holds bytes that are not text, so a function of
// bytes takes them straight from a decoder that is its argument, as in HEX(FROM_BASE64(x)).

package expr

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash/crc32"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

var decoders = map[string]struct {
	format string
	decode func(text string) ([]byte, error)
}{
	"FROM_BASE64": {"base64", fromBase64},
	"UNHEX":       {"hex", hex.DecodeString},
}

// fromBase64 reads either alphabet, with or without padding.
func fromBase64(text string) ([]byte, error) {
	if text = strings.TrimRight(text, "=\r\n"); strings.ContainsAny(text, "-_") {
		return base64.RawURLEncoding.DecodeString(text)
	}
	return base64.RawStdEncoding.DecodeString(text)
}

// bytes compiles an expression where bytes are wanted. Its Text may not be UTF-8.
func (r *Row) bytes(e *syntax.Expr) Func {
	d, ok := decoders[e.Name]
	if e.Kind != syntax.Call || !ok || len(e.Args) != 1 {
		return r.Compile(e)
	}
	return r.apply(strict(func(r *Row, args []value.Value) value.Value {
		data, err := d.decode(r.text(args[0]))
		if err != nil {
			return r.refuse(e.Args[0], args[0], "is not "+d.format)
		}
		return value.OfText(value.String(data))
	}), r.All(e.Args))
}

func decode(r *Row, call *syntax.Expr) Func {
	f := r.bytes(call)
	return func() value.Value {
		v := f()
		if !utf8.ValidString(v.Text()) {
			return r.Fail("%s gives bytes that are not text; put it straight into HEX, BASE64, GET_BYTE or a hash", call.Words())
		}
		return v
	}
}

// ofBytes defines a function of some bytes and of so many numbers.
func ofBytes(numbers int, f func(data []byte, args []value.Value) value.Value) function {
	return function{fewest: 1 + numbers, most: 1 + numbers, compile: func(r *Row, call *syntax.Expr) Func {
		return r.apply(strict(func(r *Row, args []value.Value) value.Value {
			if text := r.text(args[0]); r.room(2 * len(text)) {
				return f(value.Bytes(text), args)
			}
			return null
		}), append([]Func{r.bytes(call.Args[0])}, each(call.Args[1:], r.numeric)...))
	}}
}

func digest(sum func(data []byte) []byte) function {
	return ofBytes(0, func(data []byte, _ []value.Value) value.Value { return value.OfText(hex.EncodeToString(sum(data))) })
}

func md5Sum(data []byte) []byte    { return new(md5.Sum(data))[:] }
func sha1Sum(data []byte) []byte   { return new(sha1.Sum(data))[:] }
func sha256Sum(data []byte) []byte { return new(sha256.Sum256(data))[:] }

func checksum(data []byte, _ []value.Value) value.Value {
	return value.OfInt(int64(crc32.ChecksumIEEE(data)))
}

// hashOf has 53 bits, which every reader of JSON keeps.
func hashOf(r *Row, args []value.Value) value.Value { return value.OfInt(int64(r.hash(args[0]) >> 11)) }

func toBase64(data []byte, _ []value.Value) value.Value {
	return value.OfText(base64.StdEncoding.EncodeToString(data))
}

func toHex(data []byte, args []value.Value) value.Value {
	if n, ok := args[0].Whole(); ok {
		return value.OfText(strings.ToUpper(strconv.FormatUint(uint64(n), 16)))
	}
	return value.OfText(strings.ToUpper(hex.EncodeToString(data)))
}

func octetLength(data []byte, _ []value.Value) value.Value { return value.OfInt(int64(len(data))) }

func getByte(data []byte, args []value.Value) value.Value {
	if at, ok := args[1].Whole(); ok && 0 <= at && at < int64(len(data)) {
		return value.OfInt(int64(data[at]))
	}
	return null
}

// bitwise defines a function of one or two integers of 64 bits.
func bitwise(arity int, f func(a, b int64) value.Value) function {
	return function{fewest: arity, most: arity, compile: func(r *Row, call *syntax.Expr) Func {
		return r.apply(strict(func(r *Row, args []value.Value) value.Value {
			var operands [2]int64
			for i, arg := range args {
				var ok bool
				if operands[i], ok = arg.Whole(); !ok {
					return r.refuse(call.Args[i], arg, "is not an integer of 64 bits")
				}
			}
			return f(operands[0], operands[1])
		}), each(call.Args, r.numeric))
	}}
}

func bitAnd(a, b int64) value.Value   { return value.OfInt(a & b) }
func bitOr(a, b int64) value.Value    { return value.OfInt(a | b) }
func bitXor(a, b int64) value.Value   { return value.OfInt(a ^ b) }
func bitNot(a, _ int64) value.Value   { return value.OfInt(^a) }
func bitCount(a, _ int64) value.Value { return value.OfInt(int64(bits.OnesCount64(uint64(a)))) }

// shiftLeft loses no bits, since integers have any length.
func shiftLeft(a, n int64) value.Value {
	if n < 0 {
		return null
	}
	return value.Multiply(value.OfInt(a), value.Integer(value.Power(value.OfInt(2), value.OfInt(n)), math.Trunc))
}

func shiftRight(a, n int64) value.Value {
	if n < 0 {
		return null
	}
	return value.OfInt(a >> n)
}
