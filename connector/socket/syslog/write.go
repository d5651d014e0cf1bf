package syslog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// Format returns the message of RFC 5424 for a JSON value, from the fields that Parse gives. A value
// without a field "message" is itself the message, and one without a "time" gets the given one.
func Format(value []byte, at time.Time) ([]byte, error) {
	field := func(name string) string {
		if v := template.Value(record.Field(value, []string{name})); v != nil && v[0] != 'n' {
			return v.Text()
		}
		return ""
	}
	stated := cmp.Or(field("severity"), field("level"), "info")
	severity := slices.IndexFunc(levels, func(level string) bool {
		return stated == strconv.Itoa(slices.Index(levels, level)) || isLevel(strings.ToLower(stated), level)
	})
	if severity < 0 {
		return nil, fmt.Errorf("the severity %q is not 0 to 7, or one of %s", record.Excerpt([]byte(stated)), strings.Join(levels, ", "))
	}
	facility, err := strconv.ParseUint(cmp.Or(field("facility"), "1"), 10, 8)
	if err != nil || facility > maxPriority/8 {
		return nil, fmt.Errorf("the facility is not a number from 0 to %d", maxPriority/8)
	}
	if v := record.Field(value, []string{"time"}); v != nil && v[0] != 'n' {
		ms, err := timestamp.Default(at.Location()).Parse(v, at.UnixMilli(), timestamp.Unknown)
		if err != nil {
			return nil, fmt.Errorf("the field time cannot be read: %w", err)
		}
		at = time.UnixMilli(ms)
	}
	text := field("message")
	if record.Field(value, []string{"message"}) == nil {
		text = template.Value(value).Text()
	}
	return fmt.Appendf(nil, "<%d>1 %s %s %s %s %s - %s", int(facility)*8+severity, timestamp.Append(nil, at.UnixMilli()),
		word(field("host"), 255), word(field("app"), 48), word(field("pid"), 128), word(field("msgid"), 32), text), nil
}

// isLevel also takes the spellings of logging libraries, such as error, warn and critical.
func isLevel(name, level string) bool {
	return strings.HasPrefix(name, level) || name == "warn" && level == "warning"
}

// word returns text as one field of the header, which has only visible ASCII.
func word(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' {
			return '_'
		}
		return r
	}, text)
	return cmp.Or(text[:min(len(text), limit)], "-")
}
