// The sorts of JSON value that decide a column's type.

package sql

import (
	"regexp"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A kind is a set of the sorts of JSON value.
type kind uint8

const (
	null kind = 0
	text kind = 1 << iota
	number
	boolean
	nested
	instant // text that is a time with a zone; only typeOf tells it apart
)

func kindOf(value []byte) kind {
	switch value[0] {
	case 'n':
		return null
	case '"':
		return text
	case 't', 'f':
		return boolean
	case '{', '[':
		return nested
	}
	return number
}

var (
	zonedTime = regexp.MustCompile(`^"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)"$`)
	inUTC     = timestamp.Default(time.UTC)
)

// typeOf is kindOf for the value of a new column.
func typeOf(value []byte) kind {
	if zonedTime.Match(value) {
		if _, err := inUTC.Parse(value, timestamp.Unknown, timestamp.Unknown); err == nil {
			return instant
		}
	}
	return kindOf(value)
}

// textOf returns what a JSON string says. NUL becomes U+FFFD, since PostgreSQL
// refuses it and most of SQLite stops at it.
func textOf(value []byte) string {
	return strings.ReplaceAll(string(record.AppendUnquoted(nil, value)), "\x00", "\uFFFD")
}

// plainText returns what a JSON string says, and any other value as it is written.
func plainText(value []byte) string {
	if kindOf(value) == text {
		return textOf(value)
	}
	return string(value)
}
