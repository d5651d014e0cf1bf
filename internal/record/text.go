package record

import (
	"bytes"
	"encoding/hex"
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// The two-character escapes of JSON: the letter, and what it stands for.
const (
	escapeLetters = `"\/bfnrt`
	escapeValues  = "\"\\/\b\f\n\r\t"
)

// AppendQuoted appends text as a JSON string, spelled as JSON.stringify spells
// it. Bytes that are not UTF-8 become U+FFFD.
func AppendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for len(text) > 0 {
		plain := 0
		for plain < len(text) && text[plain]-' ' < utf8.RuneSelf-' ' && text[plain] != '"' && text[plain] != '\\' {
			plain++
		}
		dst, text = append(dst, text[:plain]...), text[plain:]
		if len(text) > 0 {
			r, size := utf8.DecodeRune(text)
			dst, text = AppendEscaped(dst, r), text[size:]
		}
	}
	return append(dst, '"')
}

// AppendUnquoted appends the text of a valid JSON string. Half a surrogate
// pair becomes U+FFFD.
func AppendUnquoted(dst, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return append(dst, quoted[1:len(quoted)-1]...)
	}
	for r := range runes(quoted) {
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

// Excerpt returns the start of data as one short line that is safe to print.
// The data need not be valid.
func Excerpt(data []byte) string {
	const maxRunes = 120
	var b strings.Builder
	for n := 0; len(data) > 0; n++ {
		if n == maxRunes {
			return b.String() + "…"
		}
		r, size := utf8.DecodeRune(data)
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
		data = data[size:]
	}
	return b.String()
}

// AppendEscaped appends one character of a JSON string, or half a surrogate
// pair, spelled as JSON.stringify spells it.
func AppendEscaped(dst []byte, r rune) []byte {
	if r >= ' ' && r != '"' && r != '\\' && !utf16.IsSurrogate(r) {
		return utf8.AppendRune(dst, r)
	}
	if i := strings.IndexRune(escapeValues, r); i >= 0 {
		return append(dst, '\\', escapeLetters[i])
	}
	return hex.AppendEncode(append(dst, `\u`...), []byte{byte(r >> 8), byte(r)})
}

// runes yields the characters of a valid JSON string. Half a surrogate pair is
// yielded as it is, since JavaScript keeps it.
func runes(quoted []byte) iter.Seq[rune] {
	return func(yield func(rune) bool) {
		for rest := quoted[1 : len(quoted)-1]; len(rest) > 0; {
			r, size := unescape(rest)
			if size == 0 {
				r, size = utf8.DecodeRune(rest)
			} else if utf16.IsSurrogate(r) {
				low, more := unescape(rest[size:])
				if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
					r, size = pair, size+more
				}
			}
			if !yield(r) {
				return
			}
			rest = rest[size:]
		}
	}
}

// unescape decodes the escape that text starts with. The size is 0 if there is
// no valid one.
func unescape(text []byte) (r rune, size int) {
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if i := strings.IndexByte(escapeLetters, text[1]); i >= 0 {
		return rune(escapeValues[i]), 2
	}
	if len(text) < 6 || text[1] != 'u' {
		return 0, 0
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	if err != nil {
		return 0, 0
	}
	return rune(unit), 6
}
