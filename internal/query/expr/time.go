// Functions of time. They read whatever `time:` reads, and write ISO 8601 in UTC.

package expr

import (
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

var anyFormat = timestamp.Default(time.UTC)

// Timestamp returns a time as text, or null if it is out of range.
func (r *Row) Timestamp(unixMs int64) value.Value {
	if !timestamp.Valid(unixMs) {
		return null
	}
	start := len(r.scratch)
	r.scratch = timestamp.Append(r.scratch, unixMs)
	return value.OfText(r.since(start))
}

// ofTime returns the body that applies f to the time in an argument.
func ofTime(arg int, p *timestamp.Parser, f func(r *Row, t time.Time, args []value.Value) value.Value) body {
	return func(r *Row, args []value.Value) value.Value {
		if ms, err := p.Text(r.text(args[arg]), timestamp.Unknown, timestamp.Unknown); err == nil {
			return f(r, time.UnixMilli(ms).UTC(), args)
		}
		return null
	}
}

func iso(r *Row, t time.Time, _ []value.Value) value.Value { return r.Timestamp(t.UnixMilli()) }

var (
	toTimestamp = ofTime(0, anyFormat, iso)
	date        = ofTime(0, anyFormat, func(r *Row, t time.Time, _ []value.Value) value.Value {
		return value.OfText(r.Timestamp(t.UnixMilli()).Text()[:len(time.DateOnly)])
	})
)

func parseTime(call *syntax.Expr) body {
	if len(call.Args) == 1 {
		return toTimestamp
	}
	p, err := timestamp.New(constantText(call, 1, "a format"), time.UTC)
	if err != nil {
		syntax.Fail(call.Args[1].At, "%v", err)
	}
	return ofTime(0, p, iso)
}

func part[N ~int | ~int64](of func(time.Time) N) function {
	return function{fewest: 1, most: 1, body: ofTime(0, anyFormat, func(_ *Row, t time.Time, _ []value.Value) value.Value {
		return value.OfInt(int64(of(t)))
	})}
}

func strftime(call *syntax.Expr) body {
	pattern := constantText(call, 0, "a pattern such as '%H:%M'")
	return ofTime(1, anyFormat, func(_ *Row, t time.Time, _ []value.Value) value.Value {
		return value.OfText(timestamp.Format(t, pattern))
	})
}

// unitOf reads a call's first argument. One of the results is zero.
func unitOf(call *syntax.Expr) (ms int64, months int) {
	const what = "a unit such as 'hour' or 'month', or a length of time such as '10s',"
	name := constantText(call, 0, what)
	if months = map[string]int{"month": 1, "quarter": 3, "year": 12}[strings.TrimSuffix(strings.ToLower(name), "s")]; months > 0 {
		return 0, months
	} else if ms = timestamp.Unit(name); ms > 0 {
		return ms, 0
	}
	ms, ok := timestamp.ParseSpan(name)
	if !ok || ms == 0 {
		syntax.Fail(call.Args[0].At, "%s expects %s not %q", call.Name, what, name)
	}
	return ms, 0
}

func dateTrunc(call *syntax.Expr) body {
	ms, months := unitOf(call)
	var origin int64
	if name, _ := call.Args[0].Text(); timestamp.Unit(name) == timestamp.Unit("week") {
		origin = 4 * timestamp.Unit("day") // the first Monday
	}
	return ofTime(1, anyFormat, func(r *Row, t time.Time, _ []value.Value) value.Value {
		if months == 0 {
			return r.Timestamp(timestamp.Floor(t.UnixMilli()-origin, ms) + origin)
		}
		month := t.Month() - (t.Month()-1)%time.Month(months)
		return iso(r, time.Date(t.Year(), month, 1, 0, 0, 0, 0, time.UTC), nil)
	})
}

func dateAdd(call *syntax.Expr) body {
	ms, months := unitOf(call)
	return ofTime(2, anyFormat, func(r *Row, t time.Time, args []value.Value) value.Value {
		if months == 0 {
			if span, ok := bounded(value.Round(value.Multiply(args[1], value.OfInt(ms)), 0), timestamp.Max-timestamp.Min); ok {
				return r.Timestamp(t.UnixMilli() + span)
			}
		} else if n, ok := bounded(args[1], 120_000); ok {
			later := t.AddDate(0, int(n)*months, 0)
			if later.Day() != t.Day() { // that month is too short
				later = later.AddDate(0, 0, -later.Day())
			}
			return iso(r, later, nil)
		}
		return null
	})
}

// bounded returns a whole number that is no further from zero than limit.
func bounded(v value.Value, limit int64) (int64, bool) {
	n, ok := v.Whole()
	return n, ok && -limit <= n && n <= limit
}

// dateDiff counts the whole units from one time to another.
func dateDiff(call *syntax.Expr) body {
	ms, months := unitOf(call)
	return ofTime(1, anyFormat, func(r *Row, from time.Time, args []value.Value) value.Value {
		end, err := anyFormat.Text(r.text(args[2]), timestamp.Unknown, timestamp.Unknown)
		if err != nil {
			return null
		} else if months == 0 {
			return value.OfInt((end - from.UnixMilli()) / ms)
		}
		to, sign := time.UnixMilli(end).UTC(), 1
		if to.Before(from) {
			from, to, sign = to, from, -1
		}
		n := (to.Year()-from.Year())*12 + int(to.Month()-from.Month())
		if from.AddDate(0, n, 0).After(to) {
			n--
		}
		return value.OfInt(int64(sign * n / months))
	})
}
