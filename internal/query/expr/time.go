// Functions of time. They read whatever `time:` reads, go by the clocks and the
// calendar of the Row's zone, and write ISO 8601 in UTC.

package expr

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

func (r *Row) zone() *time.Location { return cmp.Or(r.Zone, time.UTC) }

func (r *Row) parser() *timestamp.Parser {
	if r.anyFormat == nil {
		r.anyFormat = timestamp.Default(r.zone())
	}
	return r.anyFormat
}

// ReadsTime reports whether e is a call or a CAST whose result may depend on the zone.
func ReadsTime(e *syntax.Expr) bool {
	if e.Is("CAST") {
		to, _ := e.Args[1].Text()
		return functions[to].zoned
	}
	return e.Kind == syntax.Call && functions[e.Name].zoned
}

// Zoned is ReadsTime, and also true of a comparison that may be between two dates.
func Zoned(e *syntax.Expr) bool {
	isNoDate := func(e *syntax.Expr) bool {
		text, _ := e.Text()
		return e.Kind == syntax.Literal && !timestamp.Dated(text)
	}
	if e.Is("BETWEEN") {
		return !isNoDate(e.Args[1]) || !isNoDate(e.Args[2])
	}
	return ReadsTime(e) || e.Kind == syntax.Operator && orders[e.Name].sorts() && !slices.ContainsFunc(e.Args, isNoDate)
}

// Timestamp returns a time as text, or null if it is out of range.
func (r *Row) Timestamp(unixMs int64) value.Value {
	if !timestamp.Valid(unixMs) {
		return null
	}
	start := len(r.scratch)
	r.scratch = timestamp.Append(r.scratch, unixMs)
	return value.OfText(r.since(start))
}

// instant compiles an expression where a time is wanted. ok is false for a null.
func (r *Row) instant(e *syntax.Expr, p *timestamp.Parser) func() (unixMs int64, ok bool) {
	f := r.Compile(e)
	return func() (int64, bool) {
		v, reference := f(), r.Time
		if v.IsNull() {
			return 0, false
		} else if r.Lenient {
			reference = timestamp.Unknown
		}
		ms, err := p.Text(r.text(v), reference, timestamp.Unknown)
		if err != nil {
			r.refuse(e, v, strings.Replace(err.Error(), "`format`", "format to TIMESTAMP", 1))
		}
		return ms, err == nil
	}
}

// ofTime compiles the function that applies f to the time in e.
func (r *Row) ofTime(e *syntax.Expr, p *timestamp.Parser, f func(unixMs int64) value.Value) Func {
	instant := r.instant(e, p)
	return func() value.Value {
		if ms, ok := instant(); ok {
			return f(ms)
		}
		return null
	}
}

func (r *Row) local(unixMs int64) time.Time { return time.UnixMilli(unixMs).In(r.zone()) }

// wall returns what the clocks show at a time, in UTC, where every day is as long as the next.
func (r *Row) wall(unixMs int64) time.Time {
	return time.UnixMilli(timestamp.Wall(r.zone(), unixMs)).UTC()
}

// fromWall reverses wall.
func (r *Row) fromWall(unixMs int64) value.Value {
	return r.Timestamp(timestamp.Instant(r.zone(), unixMs, timestamp.Unknown))
}

func date(r *Row, call *syntax.Expr) Func {
	return r.ofTime(call.Args[0], r.parser(), func(ms int64) value.Value {
		start := len(r.scratch)
		r.scratch = r.local(ms).AppendFormat(r.scratch, time.DateOnly)
		return value.OfText(r.since(start))
	})
}

func parseTime(r *Row, call *syntax.Expr) Func {
	if len(call.Args) == 1 {
		return r.ofTime(call.Args[0], r.parser(), r.Timestamp)
	}
	p, err := timestamp.New(constantText(call, 1, "a format"), r.zone())
	if err != nil {
		syntax.Fail(call.Args[1].At, "%v", err)
	}
	return r.ofTime(call.Args[0], p, r.Timestamp)
}

func part[N ~int | ~int64](of func(time.Time) N) function {
	return function{fewest: 1, most: 1, zoned: true, compile: func(r *Row, call *syntax.Expr) Func {
		return r.ofTime(call.Args[0], r.parser(), func(ms int64) value.Value { return value.OfInt(int64(of(r.local(ms)))) })
	}}
}

func strftime(r *Row, call *syntax.Expr) Func {
	pattern := constantText(call, 0, "a pattern such as '%H:%M'")
	return r.ofTime(call.Args[1], r.parser(), func(ms int64) value.Value { return value.OfText(timestamp.Format(r.local(ms), pattern)) })
}

// UnitOf reads a call's first argument. One of the results is zero.
func UnitOf(call *syntax.Expr) (ms int64, months int) {
	const what = "a unit such as 'hour' or 'month', or a length of time such as '10s',"
	name := constantText(call, 0, what)
	if months = timestamp.Months(name); months > 0 {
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

func dateTrunc(r *Row, call *syntax.Expr) Func {
	span, months := UnitOf(call)
	origin := timestamp.Origin(span)
	if name, _ := call.Args[0].Text(); r.Lenient && timestamp.Unit(name) == 0 {
		origin = 0 // only the unit 'week' started on Monday, and no span
	}
	return r.ofTime(call.Args[1], r.parser(), func(ms int64) value.Value {
		t := r.wall(ms)
		if months > 0 {
			return r.fromWall(time.Date(t.Year(), t.Month()-(t.Month()-1)%time.Month(months), 1, 0, 0, 0, 0, time.UTC).UnixMilli())
		}
		start := timestamp.Floor(t.UnixMilli()-origin, span) + origin
		if same := ms - (t.UnixMilli() - start); span < timestamp.Day && timestamp.Wall(r.zone(), same) == start {
			return r.Timestamp(same) // an hour that occurs twice is two hours
		}
		return r.fromWall(start)
	})
}

func dateAdd(r *Row, call *syntax.Expr) Func {
	unit, months := UnitOf(call)
	amount := r.numeric(call.Args[1])
	return r.ofTime(call.Args[2], r.parser(), func(ms int64) value.Value {
		n := amount()
		v := r.later(ms, n, unit, months)
		if v.IsNull() && !n.IsNull() {
			return r.refuse(call.Args[1], n, "leads to no time; months must be whole, and years within 0 to 9999")
		}
		return v
	})
}

// later adds n of a unit to a time. Days and months keep the time of day.
func (r *Row) later(unixMs int64, n value.Value, unit int64, months int) value.Value {
	if months > 0 {
		count, ok := bounded(n, 120_000)
		if !ok {
			return null
		}
		t := r.wall(unixMs)
		later := t.AddDate(0, int(count)*months, 0)
		if later.Day() != t.Day() { // that month is too short
			later = later.AddDate(0, 0, -later.Day())
		}
		return r.fromWall(later.UnixMilli())
	}
	switch span, ok := bounded(value.Round(value.Multiply(n, value.OfInt(unit)), 0), timestamp.Max-timestamp.Min); {
	case !ok:
		return null
	case unit%timestamp.Day == 0 && span != 0:
		return r.fromWall(r.wall(unixMs).UnixMilli() + span)
	default:
		return r.Timestamp(unixMs + span)
	}
}

// bounded returns a whole number that is no further from zero than limit.
func bounded(v value.Value, limit int64) (int64, bool) {
	n, ok := v.Whole()
	return n, ok && -limit <= n && n <= limit
}

// dateDiff counts the whole units from one time to another.
func dateDiff(r *Row, call *syntax.Expr) Func {
	unit, months := UnitOf(call)
	last := r.instant(call.Args[2], r.parser())
	return r.ofTime(call.Args[1], r.parser(), func(start int64) value.Value {
		end, ok := last()
		if !ok {
			return null
		} else if unit%timestamp.Day != 0 {
			return value.OfInt((end - start) / unit)
		}
		from, to, sign := r.wall(start), r.wall(end), 1
		if months == 0 {
			return value.OfInt((to.UnixMilli() - from.UnixMilli()) / unit)
		} else if to.Before(from) {
			from, to, sign = to, from, -1
		}
		n := (to.Year()-from.Year())*12 + int(to.Month()-from.Month())
		if from.AddDate(0, n, 0).After(to) {
			n--
		}
		return value.OfInt(int64(sign * n / months))
	})
}
