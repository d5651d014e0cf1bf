// Lengths of time, as a query spells them.

package timestamp

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// MaxSpan is the longest span: a hundred years.
const MaxSpan = 36525 * Day

// Lengths in milliseconds. A day in a zone may be longer or shorter than Day.
const (
	minute = 60_000
	hour   = 60 * minute
	Day    = 24 * hour
	Week   = 7 * Day
)

var spanUnits = []struct {
	ms    int64
	names []string
}{
	{Week, []string{"w", "week"}},
	{Day, []string{"d", "day"}},
	{hour, []string{"h", "hour"}},
	{minute, []string{"m", "min", "minute"}},
	{1000, []string{"s", "sec", "second"}},
	{1, []string{"ms", "millisecond"}},
}

var spanPart = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-zA-Z]+)`)

// Unit returns the milliseconds in a unit such as "h" or "minutes", or 0.
func Unit(name string) int64 {
	name = strings.ToLower(name)
	for _, u := range spanUnits {
		for i, n := range u.names {
			if name == n || i > 0 && name == n+"s" {
				return u.ms
			}
		}
	}
	return 0
}

// Months returns the months in a unit such as "year" or "quarters", or 0.
func Months(name string) int {
	return map[string]int{"month": 1, "quarter": 3, "year": 12}[strings.TrimSuffix(strings.ToLower(name), "s")]
}

// ParseSpan returns the milliseconds in a span such as "1h30m" or "10 seconds".
func ParseSpan(text string) (ms int64, ok bool) {
	var total float64
	for rest := text; rest != ""; {
		part := spanPart.FindStringSubmatch(rest)
		if part == nil || Unit(part[2]) == 0 {
			return 0, false
		}
		n, _ := strconv.ParseFloat(part[1], 64) // an infinity is out of range
		total, rest = total+float64(n*float64(Unit(part[2]))), rest[len(part[0]):]
	}
	whole := math.Round(total)
	return int64(whole), text != "" && total <= MaxSpan && math.Abs(total-whole) < 0.001
}

// Span writes a span in the largest unit, up to days, that divides it.
func Span(ms int64) string {
	for _, u := range spanUnits[1:] {
		if ms%u.ms == 0 && ms != 0 {
			return strconv.FormatInt(ms/u.ms, 10) + u.names[0]
		}
	}
	return "0s"
}

// Origin returns the time from which spans of a length are counted: for weeks the
// first Monday of 1970, and else its first day.
func Origin(span int64) int64 {
	if span%Week == 0 {
		return 4 * Day
	}
	return 0
}
