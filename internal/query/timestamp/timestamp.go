// Package timestamp reads and writes the times that records hold. A time is in
// Unix milliseconds, within the years 0 to 9999. One without a zone is in UTC.
package timestamp

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/itchyny/timefmt-go"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// The first and last times.
const (
	Min = -62167219200000
	Max = 253402300799999
)

// A unit is what an epoch number counts, in nanoseconds.
type unit int64

const (
	bySize unit = 0
	milli  unit = 1e6
)

var units = map[string]unit{"": bySize, "s": 1e9, "ms": milli, "us": 1e3, "ns": 1}

// A Parser reads times in one format. The zero one reads the default formats.
type Parser struct {
	format  string
	unit    unit
	pattern bool
}

// New returns the parser for a format: s, ms, us, ns or a strftime pattern. The
// empty format is ISO 8601, epoch numbers and 2001/01/31 23:59.
func New(format string) (*Parser, error) {
	if unit, ok := units[format]; ok {
		return &Parser{format: format, unit: unit}, nil
	}
	if !strings.Contains(format, "%") {
		return nil, fmt.Errorf("%q is not a time format; use s, ms, us, ns or a strftime pattern such as %q", format, "%d.%m.%Y %H:%M")
	}
	if _, err := timefmt.Parse(Format(981000000000, format), format); err != nil {
		return nil, fmt.Errorf("%q is not a strftime pattern that can be read: %w", format, err)
	}
	return &Parser{format: format, pattern: true}, nil
}

// Parse returns the time that a JSON value stands for.
func (p *Parser) Parse(value []byte) (unixMs int64, err error) {
	text := value
	switch {
	case len(value) == 0 || string(value) == "null":
		return 0, errors.New("the time is missing")
	case len(value) < 2 || value[0] != '"':
	case bytes.IndexByte(value, '\\') < 0:
		text = value[1 : len(value)-1]
	default:
		text = record.AppendUnquoted(nil, value)
	}
	if ms, ok := p.Text(unsafe.String(unsafe.SliceData(text), len(text))); ok {
		return ms, nil
	}
	if p.format != "" {
		return 0, fmt.Errorf("%s is not a time in the format %q", record.Excerpt(value), p.format)
	}
	return 0, fmt.Errorf("%s is not a time in ISO 8601 or an epoch number; give its `format`", record.Excerpt(value))
}

// Text returns the time that text stands for, if any.
func (p *Parser) Text(text string) (unixMs int64, ok bool) {
	if p.pattern {
		t, err := timefmt.Parse(text, p.format)
		return t.UnixMilli(), err == nil && Valid(t.UnixMilli())
	}
	if ms, ok := calendar(text); ok {
		return ms, true
	}
	if !record.IsNumber(unsafe.Slice(unsafe.StringData(text), len(text))) {
		return 0, false
	}
	if !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return p.Int(n)
		}
	}
	f, _ := strconv.ParseFloat(text, 64) // an infinity is out of range
	return p.Float(f)
}

// Int returns the time of a whole epoch number.
func (p *Parser) Int(n int64) (unixMs int64, ok bool) {
	u := p.unitOf(float64(n))
	if u > milli {
		return n * 1000, Valid(n) && Valid(n*1000)
	}
	per := int64(milli / u)
	unixMs = n / per
	if n%per < 0 {
		unixMs--
	}
	return unixMs, Valid(unixMs)
}

// Float returns the time of an epoch number with a fraction.
func (p *Parser) Float(f float64) (unixMs int64, ok bool) {
	// 1.001 s is a shade under 1001 ms in binary.
	ms := math.Floor(f*(float64(p.unitOf(f))/float64(milli)) + 0.0005)
	return int64(ms), ms >= Min && ms <= Max
}

func (p *Parser) unitOf(n float64) unit {
	switch n = math.Abs(n); {
	case p.unit != bySize:
		return p.unit
	case n < 1e11:
		return 1e9
	case n < 1e14:
		return milli
	case n < 1e17:
		return 1e3
	}
	return 1
}

// Valid reports whether a time is between Min and Max.
func Valid(unixMs int64) bool { return Min <= unixMs && unixMs <= Max }

// Append appends a time in ISO 8601. Its width is fixed, so times sort as text.
func Append(dst []byte, unixMs int64) []byte {
	return time.UnixMilli(unixMs).UTC().AppendFormat(dst, "2006-01-02T15:04:05.000Z")
}

// Format writes a time by a strftime pattern.
func Format(unixMs int64, pattern string) string {
	return timefmt.Format(time.UnixMilli(unixMs).UTC(), pattern)
}

// Floor returns the last multiple of a span at or before a time.
func Floor(unixMs, span int64) int64 {
	rest := unixMs % span
	if rest < 0 {
		rest += span
	}
	return unixMs - rest
}
