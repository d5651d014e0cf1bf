// What a value says of its row's event time. From that follow the span of a join that
// has no WITHIN, and whether an order or a group can be settled before the input ends.

package planner

import (
	"fmt"
	"math"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

// A timing describes a value that is a time.
type timing struct {
	low, high int64  // the least and most by which it is after the event time
	tied      bool   // it rises with the event time, and only with that
	bound     string // names a bound of some windows, if the row is the result of one and this is its bound
	unit      int64  // the milliseconds in 1 of it as a number, if that is known
}

// shifted returns the timing of a value that is from low to high later.
func (t timing) shifted(low, high int64) timing {
	limit := func(n int64) int64 { return max(-4*timestamp.MaxSpan, min(n, 4*timestamp.MaxSpan)) }
	return timing{low: limit(t.low + low), high: limit(t.high + high), tied: t.tied && low == high, unit: t.unit}
}

// or returns what holds of a value that may be either.
func (t timing) or(other timing) timing {
	either := timing{low: min(t.low, other.low), high: max(t.high, other.high)}
	if t.bound == other.bound {
		either.bound = t.bound
	}
	if t.unit == other.unit {
		either.unit = t.unit
	}
	either.tied = t.tied && other.tied && (either.low == either.high || either.bound != "")
	return either
}

func (p *planner) zoned() bool { return p.env.Zone != "" && p.env.Zone != "UTC" }

// lengths returns the least and most milliseconds in n of a unit, which is in milliseconds or else months.
func (p *planner) lengths(n float64, ms, months int64) (low, high int64) {
	const clockChange = 2 * 3600_000
	least, most := n*float64(ms+months*28*timestamp.Day), n*float64(ms+months*31*timestamp.Day)
	limit := func(f float64) int64 { return int64(max(-8*timestamp.MaxSpan, min(f, 8*timestamp.MaxSpan))) }
	low, high = limit(math.Floor(min(least, most))), limit(math.Ceil(max(least, most)))
	if ms%timestamp.Day == 0 && p.zoned() {
		return low - clockChange, high + clockChange
	}
	return low, high
}

// timingOf describes e, given what describes its paths and the other values that it is made of.
func (p *planner) timingOf(e *syntax.Expr, known func(*syntax.Expr) (timing, bool)) (timing, bool) {
	if t, ok := known(e); ok {
		return t, true
	}
	switch {
	case makes(e, "TIMESTAMP"):
		return p.timingOf(e.Args[0], known)
	case e.Calls("UNIX_MS"):
		t, ok := p.timingOf(e.Args[0], known)
		t.unit = 1
		return t, ok
	case e.Calls("EPOCH"):
		t, ok := p.timingOf(e.Args[0], known)
		t.unit = 1000
		return t.shifted(-999, 0), ok
	case e.Calls("DATE_TRUNC"):
		t, ok := p.timingOf(e.Args[1], known)
		ms, months := expr.UnitOf(e)
		_, most := p.lengths(1, ms, int64(months))
		return t.shifted(-most, 0), ok
	case e.Calls("DATE_ADD") && isNumber(e.Args[1]):
		t, ok := p.timingOf(e.Args[2], known)
		ms, months := expr.UnitOf(e)
		return t.shifted(p.lengths(value.Parse(e.Args[1].Name).Float(), ms, int64(months))), ok
	case (e.Is("+") || e.Is("-")) && isNumber(e.Args[1]):
		t, ok := p.timingOf(e.Args[0], known)
		n := value.Parse(e.Args[1].Name).Float()
		if e.Is("-") {
			n = -n
		}
		if t.unit != 0 {
			return t.shifted(p.lengths(n, t.unit, 0)), ok
		}
		low, high := p.lengths(n, 1000, 0) // an epoch number counts seconds, or something shorter
		return t.shifted(min(low, 0), max(high, 0)), ok
	case e.Calls("COALESCE"): // as over a FULL JOIN
		t, ok := p.timingOf(e.Args[0], known)
		for _, arg := range e.Args[1:] {
			other, also := p.timingOf(arg, known)
			t, ok = t.or(other), ok && also
		}
		return t, ok
	}
	return timing{}, false
}

func isNumber(e *syntax.Expr) bool { return e.Kind == syntax.Literal && value.Parse(e.Name).IsNumber() }

// timing describes a path of s.
func (s *side) timing(e *syntax.Expr) (timing, bool) {
	if e.Calls("EVENT_TIME") {
		return timing{tied: true}, s.owns(e) && !s.final
	} else if e.Path() == nil || e.Find(s.owns) == nil {
		return timing{}, false
	}
	t, ok := s.times[strings.Join(e.Path(), ".")]
	return t, ok
}

// sideTiming describes a value of one side, against the event time of that side's record.
func (p *planner) sideTiming(e *syntax.Expr) (s *side, t timing, ok bool) {
	if s = p.reader(e); s != nil {
		t, ok = p.timingOf(e, s.timing)
	}
	return s, t, ok
}

// rowTiming describes a value of the rows that are joined, and not yet grouped.
func (p *planner) rowTiming(e *syntax.Expr) (timing, bool) {
	var streams []*side // one of which gives the row its time
	for _, s := range p.sides {
		if !s.Table && s.asOf == nil || len(p.sides) == 1 {
			streams = append(streams, s)
		}
	}
	return p.timingOf(e, func(e *syntax.Expr) (timing, bool) {
		if e.Calls("EVENT_TIME") && e.Stream == "" {
			return timing{tied: true}, !p.anySide(func(s *side) bool { return s.final && !s.Table })
		}
		for _, s := range streams {
			switch t, ok := s.timing(e); {
			case !ok:
			case len(streams) == 1 || p.query.Within != nil && p.query.Within.Ms == 0:
				return t, true
			case p.query.Within != nil: // it may have waited for each of the others
				return t.shifted(-p.query.Within.Ms*int64(len(streams)), 0), true
			}
		}
		return timing{}, false
	})
}

// resultTiming describes a value of the rows that are joined and grouped.
func (p *planner) resultTiming(e *syntax.Expr) (timing, bool) {
	q := p.query
	if !p.grouped || p.instant {
		return p.rowTiming(e)
	} else if !q.Windowed() || q.Rows > 0 || q.Every != nil {
		return timing{}, false
	}
	return p.timingOf(e, func(e *syntax.Expr) (timing, bool) {
		switch {
		case e.Calls("EVENT_TIME"):
			return timing{tied: true}, true
		case e.Calls("WINDOW_END"):
			return timing{low: 1, high: 1, tied: true, bound: "end"}, true
		case e.Calls("WINDOW_START") && q.Size != nil:
			least, most := p.lengths(1, q.Size.Ms, q.Size.Months)
			return timing{low: 1 - most, high: 1 - least, tied: true, bound: fmt.Sprint("start ", q.Size.Ms, q.Size.Months)}, true
		}
		return timing{}, false
	})
}
