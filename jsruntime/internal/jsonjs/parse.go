package jsonjs

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/unistring"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// maxShared is the longest text whose strings are slices of it. A script that
// keeps one field of a longer record should not keep the whole record alive.
const maxShared = 1 << 10

// Parse returns the value of a JSON text.
func (c *Codec) Parse(text string) (goja.Value, error) {
	return (&parser{Codec: c, text: text}).whole()
}

func (p *parser) whole() (goja.Value, error) {
	v := p.value(0)
	if p.next(); v == nil || p.pos < len(p.text) {
		p.members, p.items = nil, nil
		return nil, fmt.Errorf("invalid or too deeply nested JSON at byte %d", p.pos)
	}
	return v, nil
}

// The methods of a parser return nil or false at an error, with pos at it.
type parser struct {
	*Codec
	text  string
	pos   int
	light bool // the object at the top may be light
}

// next skips spaces and returns the byte after them, or 0 at the end.
func (p *parser) next() byte {
	for ; p.pos < len(p.text); p.pos++ {
		if b := p.text[p.pos]; b > ' ' || b != ' ' && b != '\t' && b != '\n' && b != '\r' {
			return b
		}
	}
	return 0
}

// take consumes b if it is the next byte after any spaces.
func (p *parser) take(b byte) bool {
	if p.next() != b {
		return false
	}
	p.pos++
	return true
}

// at reports whether b is the very next byte.
func (p *parser) at(b byte) bool { return p.pos < len(p.text) && p.text[p.pos] == b }

func (p *parser) value(depth int) goja.Value {
	switch p.next() {
	case '"':
		return p.string()
	case '{':
		return p.object(depth + 1)
	case '[':
		return p.array(depth + 1)
	case 't':
		return p.literal("true", p.vm.ToValue(true))
	case 'f':
		return p.literal("false", p.vm.ToValue(false))
	case 'n':
		return p.literal("null", goja.Null())
	}
	return p.number()
}

func (p *parser) literal(word string, v goja.Value) goja.Value {
	if !strings.HasPrefix(p.text[p.pos:], word) {
		return nil
	}
	p.pos += len(word)
	return v
}

func (p *parser) object(depth int) goja.Value {
	if depth > record.MaxDepth {
		return nil
	}
	p.pos++
	base := len(p.members)
	for !p.take('}') {
		if len(p.members) > base && !p.take(',') {
			return nil
		}
		name, ok := p.name()
		if !ok || !p.take(':') {
			return nil
		}
		v := p.value(depth)
		if v == nil {
			return nil
		}
		p.members = append(p.members, member{name, v})
	}
	var o *goja.Object
	if p.light && depth == 1 && mayBeLight(p.members[base:]) {
		o = p.newLight(p.members[base:])
	} else {
		o = p.newObject(p.members[base:])
	}
	clear(p.members[base:])
	p.members = p.members[:base]
	return o
}

// newObject returns a plain object. Of members with one name, the first gives
// the position and the last the value.
func (c *Codec) newObject(members []member) *goja.Object {
	o := c.vm.CreateObject(nil) // with no prototype, __proto__ is a name like any other
	for _, m := range members {
		if m.name.AsUtf16() == nil {
			_ = o.Set(string(m.name), m.value) // a new object refuses nothing
		} else { // a Go string cannot hold a lone surrogate
			must(c.define(nil, o, c.nameValue(m.name), m.value))
		}
	}
	_ = o.SetPrototype(c.objectProto)
	return o
}

func (p *parser) array(depth int) goja.Value {
	if depth > record.MaxDepth {
		return nil
	}
	p.pos++
	base := len(p.items)
	for !p.take(']') {
		if len(p.items) > base && !p.take(',') {
			return nil
		}
		v := p.value(depth)
		if v == nil {
			return nil
		}
		p.items = append(p.items, v)
	}
	a := p.vm.NewArray(p.items[base:]...)
	clear(p.items[base:])
	p.items = p.items[:base]
	return a
}

func (p *parser) name() (unistring.String, bool) {
	if p.next() != '"' {
		return "", false
	}
	if s, ok := p.simpleString(); ok {
		return unistring.String(s), true
	}
	if s := p.anyString(); s != nil {
		return nameOf(s), true
	}
	return "", false
}

func (p *parser) string() goja.Value {
	s, ok := p.simpleString()
	if !ok {
		return p.anyString()
	}
	if len(p.text) > maxShared {
		return p.vm.ToValue(strings.Clone(s))
	}
	return p.vm.ToValue(s)
}

// simple marks the ASCII bytes that stand for themselves in a JSON string.
var simple = func() (table [256]bool) {
	for b := ' '; b < utf8.RuneSelf; b++ {
		table[b] = b != '"' && b != '\\'
	}
	return table
}()

// simpleString consumes a string if all its bytes are simple.
func (p *parser) simpleString() (string, bool) {
	rest, n := p.text[p.pos+1:], 0
	for n < len(rest) && simple[rest[n]] {
		n++
	}
	if n == len(rest) || rest[n] != '"' {
		return "", false
	}
	p.pos += n + 2
	return rest[:n], true
}

// The short escapes of JSON, and the characters that they stand for.
const (
	escapes = `"\bfnrt/`
	escaped = "\"\\\b\f\n\r\t/"
)

// anyString decodes to UTF-16, because UTF-8 cannot hold a lone surrogate.
func (p *parser) anyString() goja.String {
	units := make([]uint16, 0, 64)
	for p.pos++; p.pos < len(p.text); {
		rest := p.text[p.pos:]
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case r == '"':
			p.pos++
			return goja.StringFromUTF16(units)
		case r < ' ':
			return nil
		case r != '\\':
			units = utf16.AppendRune(units, r)
		case len(rest) >= 6 && rest[1] == 'u':
			unit, err := strconv.ParseUint(rest[2:6], 16, 16)
			if err != nil {
				return nil
			}
			units, size = append(units, uint16(unit)), 6
		case len(rest) >= 2 && strings.IndexByte(escapes, rest[1]) >= 0:
			units, size = append(units, uint16(escaped[strings.IndexByte(escapes, rest[1])])), 2
		default:
			return nil
		}
		p.pos += size
	}
	return nil
}

// A decimal of up to exactDigits digits is an exact integer over an exact
// power of ten, so one division rounds it correctly.
const exactDigits = 15

var powersOfTen = [exactDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

func (p *parser) number() goja.Value {
	start, sign := p.pos, 1.0
	if p.at('-') {
		p.pos++
		sign = -1
	}
	leadingZero := p.at('0')
	mantissa, whole := p.digits(0)
	if whole == 0 || leadingZero && whole > 1 {
		return nil
	}
	var decimals, exponent int // counts of digits
	if p.at('.') {
		p.pos++
		if mantissa, decimals = p.digits(mantissa); decimals == 0 {
			return nil
		}
	}
	if p.at('e') || p.at('E') {
		if p.pos++; p.at('+') || p.at('-') {
			p.pos++
		}
		if _, exponent = p.digits(0); exponent == 0 {
			return nil
		}
	}
	text := p.text[start:p.pos]
	switch {
	case exponent == 0 && whole+decimals <= exactDigits:
		return p.vm.ToValue(sign * float64(mantissa) / powersOfTen[decimals])
	case exponent == 0 && decimals == 0 && (whole > exactDigits+1 || mantissa > maxExact):
		n, _ := new(big.Int).SetString(text, 10)
		return p.vm.ToValue(n)
	}
	f, _ := strconv.ParseFloat(text, 64) // out of range is an infinity, as in JavaScript
	return p.vm.ToValue(f)
}

// digits consumes digits, appends them to n (which may wrap), and counts them.
func (p *parser) digits(n uint64) (uint64, int) {
	rest, count := p.text[p.pos:], 0
	for ; count < len(rest) && isDigit(rest[count]); count++ {
		n = n*10 + uint64(rest[count]-'0')
	}
	p.pos += count
	return n, count
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
