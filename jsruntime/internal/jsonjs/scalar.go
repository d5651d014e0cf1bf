package jsonjs

import (
	"math"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/unistring"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// appendNumber writes a finite number as JavaScript does.
func appendNumber(dst []byte, f float64) []byte {
	switch abs := math.Abs(f); {
	case abs <= maxExact && float64(int64(f)) == f:
		return strconv.AppendInt(dst, int64(f), 10)
	case 1e-6 <= abs && abs < 1e21:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	if n := len(dst); string(dst[n-4:n-1]) == "e-0" { // Go pads the exponent
		dst = append(dst[:n-2], dst[n-1])
	}
	return dst
}

func appendString(dst []byte, s goja.String) []byte {
	text := s.String()
	if isSimple(text) {
		return appendQuoted(dst, text)
	}
	return appendUnits(dst, unitsOf(s))
}

func appendName(dst []byte, name unistring.String) []byte {
	if isSimple(string(name)) {
		return appendQuoted(dst, string(name))
	}
	if units := name.AsUtf16(); units != nil {
		return appendUnits(dst, units[1:])
	}
	return appendUnits(dst, utf16.Encode([]rune(name)))
}

func isSimple(s string) bool {
	for i := range len(s) {
		if !simple[s[i]] {
			return false
		}
	}
	return true
}

func appendQuoted(dst []byte, s string) []byte {
	return append(append(append(dst, '"'), s...), '"')
}

// appendUnits writes any string, escaping only what JSON.stringify escapes.
func appendUnits(dst []byte, units []uint16) []byte {
	dst = append(dst, '"')
	for i := 0; i < len(units); i++ {
		r := rune(units[i])
		if utf16.IsSurrogate(r) && i+1 < len(units) {
			if pair := utf16.DecodeRune(r, rune(units[i+1])); pair != utf8.RuneError {
				r = pair
				i++
			}
		}
		dst = record.AppendEscaped(dst, r)
	}
	return append(dst, '"')
}
