package record

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"unicode/utf8"
)

// ErrTooLarge is the error for a record of more than MaxSize bytes.
var ErrTooLarge = fmt.Errorf("the record is larger than the limit of %d MiB", MaxSize>>20)

// A SyntaxError says where and why bytes are not a record.
type SyntaxError struct {
	Offset int // in bytes, from 0
	Column int // in characters since the last line feed, from 1
	Reason string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s at column %d", e.Reason, e.Column) }

// Validate returns nil if data is one JSON value that JavaScript's JSON.parse
// accepts, in valid UTF-8 and within MaxSize and MaxDepth. Otherwise it returns
// ErrTooLarge or a *SyntaxError. It allocates nothing for valid data.
func Validate(data []byte) error {
	if len(data) > MaxSize {
		return ErrTooLarge
	}
	i, want := scanValue(data, skipSpace(data, 0), 0)
	if want == nothing {
		if i = skipSpace(data, i); i == len(data) {
			return nil
		}
		want = wantEnd
	}
	line := data[bytes.LastIndexByte(data[:i], '\n')+1 : i]
	return &SyntaxError{Offset: i, Column: utf8.RuneCount(line) + 1, Reason: want.insteadOf(data[i:])}
}

// IsNumber reports whether text is exactly one JSON number.
func IsNumber(text []byte) bool {
	end, want := scanNumber(text, 0)
	return want == nothing && end == len(text)
}

// An expectation is what a scan needed where it stopped. Each scan function
// starts at data[i], and returns either the index after what it read and
// nothing, or the index of the fault and what should have been there.
type expectation uint8

const (
	nothing expectation = iota
	wantValue
	wantName
	wantColon
	wantObjectEnd
	wantArrayEnd
	wantQuote
	wantEscape
	wantDigit
	wantEnd
	wantShallower
)

var expectations = [...]string{
	wantValue:     "a JSON value",
	wantName:      "a name in double quotes",
	wantColon:     "':'",
	wantObjectEnd: "',' or '}'",
	wantArrayEnd:  "',' or ']'",
	wantQuote:     "a closing quote",
	wantEscape:    `an escape such as \n or \u00e9`,
	wantDigit:     "a digit",
	wantEnd:       "the end of the record",
}

func (e expectation) insteadOf(rest []byte) string {
	r, size := utf8.DecodeRune(rest)
	switch {
	case e == wantShallower:
		return fmt.Sprintf("nesting is deeper than the limit of %d", MaxDepth)
	case size == 0:
		return fmt.Sprintf("expected %s but the text ends", expectations[e])
	case r == utf8.RuneError && size == 1:
		return fmt.Sprintf("byte 0x%02X is not UTF-8", rest[0])
	case e == wantQuote:
		return fmt.Sprintf("a string holds an unescaped %q", r)
	}
	return fmt.Sprintf("expected %s but found %q", expectations[e], r)
}

func scanValue(data []byte, i, depth int) (int, expectation) {
	if i >= len(data) {
		return i, wantValue
	}
	switch c := data[i]; {
	case c == '"':
		return scanString(data, i)
	case c == '-' || c-'0' <= 9:
		return scanNumber(data, i)
	case c == '{':
		return scanObject(data, i, depth+1)
	case c == '[':
		return scanArray(data, i, depth+1)
	}
	for _, word := range [...]string{"true", "false", "null"} {
		if end := i + len(word); end <= len(data) && string(data[i:end]) == word {
			return end, nothing
		}
	}
	return i, wantValue
}

func scanObject(data []byte, i, depth int) (_ int, want expectation) {
	if depth > MaxDepth {
		return i, wantShallower
	}
	if i = skipSpace(data, i+1); isAt(data, i, '}') {
		return i + 1, nothing
	}
	for {
		if !isAt(data, i, '"') {
			return i, wantName
		}
		if i, want = scanString(data, i); want != nothing {
			return i, want
		}
		if i = skipSpace(data, i); !isAt(data, i, ':') {
			return i, wantColon
		}
		if i, want = scanValue(data, skipSpace(data, i+1), depth); want != nothing {
			return i, want
		}
		if i = skipSpace(data, i); !isAt(data, i, ',') {
			break
		}
		i = skipSpace(data, i+1)
	}
	if !isAt(data, i, '}') {
		return i, wantObjectEnd
	}
	return i + 1, nothing
}

func scanArray(data []byte, i, depth int) (_ int, want expectation) {
	if depth > MaxDepth {
		return i, wantShallower
	}
	if i = skipSpace(data, i+1); isAt(data, i, ']') {
		return i + 1, nothing
	}
	for {
		if i, want = scanValue(data, i, depth); want != nothing {
			return i, want
		}
		if i = skipSpace(data, i); !isAt(data, i, ',') {
			break
		}
		i = skipSpace(data, i+1)
	}
	if !isAt(data, i, ']') {
		return i, wantArrayEnd
	}
	return i + 1, nothing
}

func scanString(data []byte, i int) (int, expectation) {
	for i = skipPlain(data, i+1); i < len(data); i = skipPlain(data, i) {
		switch c := data[i]; {
		case c == '"':
			return i + 1, nothing
		case c == '\\':
			_, size := unescape(data[i:])
			if size == 0 {
				return i + 1, wantEscape
			}
			i += size
		case c < ' ':
			return i, wantQuote
		case c < utf8.RuneSelf:
			i++
		default:
			_, size := utf8.DecodeRune(data[i:])
			if size == 1 {
				return i, wantQuote
			}
			i += size
		}
	}
	return i, wantQuote
}

// skipPlain goes to the next quote, backslash, control character or byte that is not
// ASCII, but no further than into the last word. Borrows may also mark the bytes above
// that one, so only the lowest mark counts.
func skipPlain(data []byte, i int) int {
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i : i+8])
		// Flipping a bit makes the quote the only character that joins the controls below '!'.
		if marks := (word | ((word ^ 2*ones) - '!'*ones) | ((word ^ '\\'*ones) - ones)) & tops; marks != 0 {
			return i + bits.TrailingZeros64(marks)>>3
		}
	}
	return i
}

func scanNumber(data []byte, i int) (int, expectation) {
	start := i + oneIf(isAt(data, i, '-'))
	if i = skipDigits(data, start); i == start {
		return i, wantDigit
	} else if data[start] == '0' {
		i = start + 1
	}
	if isAt(data, i, '.') {
		if start, i = i+1, skipDigits(data, i+1); i == start {
			return i, wantDigit
		}
	}
	if i < len(data) && data[i]|0x20 == 'e' {
		if i++; isAt(data, i, '+') || isAt(data, i, '-') {
			i++
		}
		if start, i = i, skipDigits(data, i); i == start {
			return i, wantDigit
		}
	}
	return i, nothing
}

func skipDigits(data []byte, i int) int {
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i:i+8]) ^ '0'*ones
		if others := (word | (word + (0x80-10)*ones)) & tops; others != 0 {
			return i + bits.TrailingZeros64(others)>>3
		}
	}
	for i < len(data) && data[i]-'0' <= 9 {
		i++
	}
	return i
}
