// Package timestamp reads and writes the times that records hold. A time is in
// Unix milliseconds, within the years 0 to 9999.
package timestamp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unsafe"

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

var units = map[string]unit{"s": 1e9, "ms": milli, "us": 1e3, "ns": 1}

// Unknown stands for a reference or a previous time where there is none.
const Unknown = math.MinInt64

// Why a text is no time, as the end of a sentence that starts with it.
var (
	errNoTime    = errors.New("is not a time in ISO 8601 or an epoch number; give its `format`")
	errAmbiguous = errors.New("could be a date or an epoch number; give its `format`, such as %Y%m%d or s")
)

// A Parser reads times in one format and zone.
type Parser struct {
	zone     *time.Location
	unit     unit
	pattern  pattern
	yearless bool
	mismatch error
}

// New returns the parser for a format: s, ms, us, ns or a strftime pattern. The
// empty format is ISO 8601, epoch numbers, 20010131 and 2001/01/31 23:59. Times
// that name no zone are in the given one.
func New(format string, zone *time.Location) (p *Parser, err error) {
	if format == "" {
		return Default(zone), nil
	}
	p = &Parser{zone: zone, unit: units[format], mismatch: fmt.Errorf("is not a time in the format %q", format)}
	if p.unit != bySize {
		return p, nil
	} else if !strings.Contains(format, "%") {
		return nil, fmt.Errorf("%q is not a time format; use s, ms, us, ns or a strftime pattern such as %q", format, "%d.%m.%Y %H:%M")
	} else if p.pattern, err = compile(format); err != nil {
		return nil, err
	}
	p.yearless = p.pattern.yearless()
	return p, nil
}

// Default returns the parser for the empty format.
func Default(zone *time.Location) *Parser { return &Parser{zone: zone, mismatch: errNoTime} }

// Yearless reports whether the format has dates without a year, so that Parse needs a reference.
func (p *Parser) Yearless() bool { return p.yearless }

// Parse returns the time that a JSON value stands for.
//
// A date without a year is in the latest year that puts it at most a day after
// reference. A local time that occurs twice or never is placed as Instant says,
// by the stream's previous time. Either may be Unknown.
func (p *Parser) Parse(value []byte, reference, previous int64) (unixMs int64, err error) {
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
	if unixMs, err = p.Text(unsafe.String(unsafe.SliceData(text), len(text)), reference, previous); err != nil {
		return 0, fmt.Errorf("%s %w", record.Excerpt(value), err)
	}
	return unixMs, nil
}

// Text is Parse for text without quotes. Its error is the end of a sentence that
// starts with the text.
func (p *Parser) Text(text string, reference, previous int64) (unixMs int64, err error) {
	r, ok := reading{year: 1900}, false
	switch {
	case p.yearless && reference != Unknown:
		return p.latest(text, reference, previous)
	case p.pattern != nil:
		ok = p.pattern.read(text, &r)
	case Dated(text) && r.calendar(text):
		ok = true
	case record.IsNumber(unsafe.Slice(unsafe.StringData(text), len(text))):
		return p.number(text, previous)
	default:
		ok = r.compact(text)
	}
	if !ok {
		return 0, p.mismatch
	}
	return p.place(&r, previous)
}

// place returns the instant of a reading.
func (p *Parser) place(r *reading, previous int64) (unixMs int64, err error) {
	unixMs, ok := r.wall()
	switch {
	case r.hasOffset:
		unixMs -= int64(r.offset)
	case r.zone != "":
		offset, known := offsetNamed(r.zone, p.zone, unixMs)
		if !known {
			return 0, fmt.Errorf("is in the zone %s, which has several meanings or none; set `tz` to the zone that uses that name", r.zone)
		}
		unixMs -= offset
	case p.zone != time.UTC:
		unixMs = Instant(p.zone, unixMs, previous)
	}
	if !ok || !Valid(unixMs) {
		return 0, p.mismatch
	}
	return unixMs, nil
}

// latest reads a date that has no year.
func (p *Parser) latest(text string, reference, previous int64) (unixMs int64, err error) {
	limit := max(Min, min(reference, Max)) + Day
	last := time.UnixMilli(limit + Day).UTC().Year() // in any zone
	for year := last; year >= last-9; year-- {       // February 29 may be eight years back
		r := reading{year: year}
		if err = p.mismatch; p.pattern.read(text, &r) {
			if unixMs, err = p.place(&r, previous); err == nil && unixMs <= limit {
				return unixMs, nil
			}
		}
	}
	return 0, cmp.Or(err, p.mismatch)
}

// number reads an epoch number, or a date that is only digits.
func (p *Parser) number(text string, previous int64) (unixMs int64, err error) {
	whole := !strings.ContainsAny(text, ".eE")
	if whole && p.unit == bySize && (strings.HasPrefix(text, "19") || strings.HasPrefix(text, "20")) {
		// As epoch numbers, 8 digits would be in 1970, 12 in 1976, and 14 or 17 after 2500.
		var r reading
		switch n, isDate := len(text), r.compact(text); {
		case isDate && (n == 8 || n == 14 || n == 17):
			return p.place(&r, previous)
		case n == 8 || n == 12 && isDate:
			return 0, errAmbiguous
		}
	}
	var ok bool
	if whole {
		n, _ := strconv.ParseInt(text, 10, 64) // one that is too long comes out as the largest
		unixMs, ok = p.integer(n)
		ok = ok && n != math.MaxInt64 && n != math.MinInt64
	}
	if !ok {
		f, _ := strconv.ParseFloat(text, 64) // an infinity is out of range
		unixMs, ok = p.float(f)
	}
	if !ok {
		return 0, p.mismatch
	}
	return unixMs, nil
}

// integer returns the time of a whole epoch number.
func (p *Parser) integer(n int64) (unixMs int64, ok bool) {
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

// float returns the time of an epoch number with a fraction.
func (p *Parser) float(f float64) (unixMs int64, ok bool) {
	// 1.001 s is a shade under 1001 ms in binary.
	ms := math.Floor(float64(f*(float64(p.unitOf(f))/float64(milli))) + 0.0005)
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

// Floor returns the last multiple of a span at or before a time.
func Floor(unixMs, span int64) int64 {
	rest := unixMs % span
	if rest < 0 {
		rest += span
	}
	return unixMs - rest
}
