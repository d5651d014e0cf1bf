// What the engine and the planner need to know of a step.

package step

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

// Check returns an error unless s can be run.
func (s *Step) Check() error {
	_, err := newMachine(s)
	return err
}

// Keyed reports whether s has state.
func (s *Step) Keyed() bool {
	return s.Group != nil || s.Join != nil || s.Move != nil || s.Over != nil || s.Match != nil
}

// Timed reports whether s needs watermarks. Its keys' timers are then in event time.
func (s *Step) Timed() bool {
	return s.Windowed() || s.TTL > 0 || s.Join != nil && s.Join.Expires || s.Move != nil && s.Move.TTL > 0
}

// Windowed reports whether what s emits waits for the watermark.
func (s *Step) Windowed() bool {
	return s.DropsLate() || s.Group != nil && s.Group.Every > 0 || s.Over != nil && s.Over.Pace == EachWindow
}

// DropsLate reports whether s has the port for late records.
func (s *Step) DropsLate() bool {
	return s.Sorted != nil || s.Over != nil && s.Over.Span > 0 ||
		s.Group != nil && (s.Group.Size > 0 || s.Group.Gap > 0) || s.Join != nil && s.Join.timely()
}

// Final reports whether s emits nothing until its input ends.
func (s *Step) Final() bool {
	return s.Group != nil && s.Group.Final || s.Over != nil && s.Over.Pace == AtEnd
}

// Lingers reports whether only a TTL could make s forget a key.
func (s *Step) Lingers() bool {
	switch g, o := s.Group, s.Over; {
	case g != nil:
		return g.Size == 0 && g.Gap == 0 && !g.Final
	case o != nil:
		return (o.Pace == EachRow || o.Pace == EachTime) && !o.Limit
	}
	return s.Match != nil && (s.Match.Within == 0 || s.Match.history() > 0)
}

// Growth says what s would keep for ever of a stream that never ends, and what to do
// about it. It is "" if its state is bounded.
func (s *Step) Growth() string {
	switch {
	case s.Final():
		return "keeps its state and emits nothing until its input ends; give it a WINDOW"
	case s.Lingers() && s.collects():
		return "keeps every value for as long as its key lives; give it a WINDOW or a frame, or use an APPROX_ aggregate"
	case s.single():
	case s.Lingers() && s.TTL == 0:
		return "keeps state for every key that it has seen; if new ones keep coming, give the query a `ttl:`"
	case s.Join != nil:
		for _, in := range s.Join.Inputs {
			if (in.Hold == Latest || in.Hold == ByID) && in.TTL == 0 && in.Name[0] != '(' {
				return "keeps a row of " + in.Name + " for every key that it has seen; if new ones keep coming, give that stream a `ttl:`"
			}
		}
	}
	return ""
}

// single reports whether s has only one key.
func (s *Step) single() bool {
	return s.Group != nil && s.Group.By == nil || s.Over != nil && s.Over.By == nil || s.Match != nil && s.Match.By == nil ||
		s.Join != nil && s.Join.Inputs[0].Key == nil && !slices.ContainsFunc(s.Join.Inputs, func(in Input) bool { return in.Hold == ByID })
}

// Limits reports whether s is a LIMIT with no order.
func (s *Step) Limits() bool { return s.Over != nil && s.Over.Limit }

// Reached reports whether s is a LIMIT that emits no more, once it has taken so many rows.
func (s *Step) Reached(rows uint64) bool {
	return s.Limits() && rows >= uint64(s.Over.Top)
}

// collects reports whether s has a tally that grows, and that no window or frame bounds.
func (s *Step) collects() bool {
	return (s.Group == nil || s.Group.Rows == 0) && s.Match == nil && slices.ContainsFunc(s.Exprs(), func(e *syntax.Expr) bool {
		if e.Kind != syntax.Windowed {
			return expr.IsAggregate(e) && expr.Grows(e)
		}
		call, _, _, frame := e.Window()
		return frame != nil && frame.From == -syntax.Unbounded && expr.Grows(call)
	})
}

// Unnests reports whether e is a field that s fills with the elements of an array.
func (s *Step) Unnests(e *syntax.Expr) bool {
	return e.Kind == syntax.Field && slices.Contains(s.unnested(), e.Name)
}

func (s *Step) unnested() (names []string) {
	for _, u := range s.Unnest {
		names = append(names, u.Name, u.Index)
	}
	return names
}

// TotalKey returns the key that must be finished even if no record came, or "".
func (s *Step) TotalKey() string {
	if s.Group != nil && s.Group.Final && len(s.Group.By) == 0 {
		return onlyKey
	}
	return ""
}

func (j *Join) timely() bool { return len(j.Inputs) > 0 && j.Inputs[0].Hold == Recent }

// Impure reports whether s may answer the same record in two ways.
func (s *Step) Impure() bool {
	return slices.ContainsFunc(s.Exprs(), func(e *syntax.Expr) bool { return e.Find(expr.ReadsClock) != nil })
}

// Tables names the inputs of s that must be read to their end before any other.
func (s *Step) Tables() (names []string) {
	if s.Join == nil {
		return nil
	}
	for _, in := range s.Join.Inputs {
		if in.Hold == Table {
			names = append(names, in.From)
		}
	}
	return names
}

// Reads returns the fields of its input that s looks at, unless it needs the whole record.
func (s *Step) Reads() (fields []string, whole bool) {
	if fields, whole = syntax.Fields(append(s.Exprs(), (&Step{Where: s.Verify}).Exprs()...), s.unnested()...); whole {
		return nil, true
	}
	return append(fields, s.Keep...), s.Keyed() || s.Shuffle != nil && s.Shuffle.Cause
}

// Exprs returns all that s evaluates, but for what Check would refuse.
func (s *Step) Exprs() (all []*syntax.Expr) {
	texts, columns := slices.Clone(s.Where), s.Select
	if s.Shuffle != nil {
		texts = slices.Concat(texts, s.Shuffle.Key, s.Shuffle.ID, s.Shuffle.Current, []string{s.Shuffle.Rank})
	}
	if s.Group != nil {
		columns = slices.Concat(columns, s.Group.Aggregates)
	}
	if s.Over != nil {
		columns = slices.Concat(columns, s.Over.Functions)
	}
	if s.Match != nil {
		columns = slices.Concat(columns, s.Match.Define)
		for _, l := range s.Match.Lookups {
			texts = append(texts, l.Expr)
		}
	}
	for _, u := range s.Unnest {
		texts = append(texts, u.Expr)
	}
	if s.Join != nil {
		for _, in := range s.Join.Inputs {
			texts = append(texts, in.On...)
		}
	}
	for _, c := range columns {
		texts = append(texts, c.Expr)
	}
	for _, text := range texts {
		if e, err := syntax.ParseExpr(text); err == nil {
			all = append(all, e)
		}
	}
	return all
}
