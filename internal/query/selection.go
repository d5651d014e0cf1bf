// What a reader needs of a stream, so that readers can share what is sent.

package query

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

// A Selection is the part of a stream that a reader needs. The zero one is all
// of it. Its reader applies the filter again, so the fields that the filter
// reads count as among its Fields.
type Selection struct {
	Filter []string `json:"filter,omitempty"` // conditions that all hold, in canonical form, sorted
	Fields []string `json:"fields,omitempty"` // top-level, sorted; none is every one
}

// needs returns, by stream, what the steps that read it need between them.
func needs(parts []Part) map[string]Selection {
	readers := map[string][]*Step{}
	for _, part := range parts {
		if part.Step != nil && part.Step.Stream != "" {
			readers[part.Step.Stream] = append(readers[part.Step.Stream], part.Step)
		}
	}
	all := map[string]Selection{}
	for stream, steps := range readers {
		var read []*syntax.Expr
		filter := slices.DeleteFunc(slices.Clone(steps[0].Where), func(condition string) bool {
			e, err := syntax.ParseExpr(condition)
			return err != nil || e.Find(expr.Varies) != nil || e.Find(steps[0].Unnests) != nil ||
				steps[0].Zone != "" && e.Find(expr.Zoned) != nil // a channel has no zone
		})
		for _, s := range steps {
			read = append(read, s.Exprs()...)
			filter = slices.DeleteFunc(filter, func(condition string) bool {
				return !slices.Contains(s.Where, condition) || s.Shuffle != nil && s.Shuffle.Seed
			})
		}
		all[stream] = Selection{Filter: sorted(filter), Fields: fieldsOf(read, nil)}
	}
	return all
}

func sorted(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

// fieldsOf adds to fields those that exprs read. It is nil if they read the whole record.
func fieldsOf(exprs []*syntax.Expr, fields []string) []string {
	read, whole := syntax.Fields(exprs)
	if whole {
		return nil
	}
	return sorted(append(read, fields...))
}

func (s Selection) conditions() []*syntax.Expr { return (&Step{Where: s.Filter}).Exprs() }

// fields returns what the records of s hold, or nil for all.
func (s Selection) fields() []string {
	if len(s.Fields) == 0 {
		return nil
	}
	return fieldsOf(s.conditions(), s.Fields)
}

// Covers reports whether a reader with a need can build on a stream of s.
func (s Selection) Covers(need Selection) bool {
	if have, want := s.fields(), need.fields(); have != nil {
		if want == nil || slices.ContainsFunc(want, func(field string) bool { return !slices.Contains(have, field) }) {
			return false
		}
	}
	given := need.conditions()
	return !slices.ContainsFunc(s.Filter, func(condition string) bool {
		e, err := syntax.ParseExpr(condition)
		return err != nil || !slices.ContainsFunc(given, func(g *syntax.Expr) bool { return implies(g, e) })
	})
}

// implies reports whether b is sure to hold where a does. Beyond conditions that
// are the same, it knows that x > 60 implies x > 15. Texts have no one order:
// they may be compared as dates or as numbers.
func implies(a, b *syntax.Expr) bool {
	if a.String() == b.String() {
		return true
	}
	direction := func(e *syntax.Expr) (int, bool) {
		d, ok := map[string]int{"<": -1, "<=": -1, "=": 0, ">=": 1, ">": 1}[e.Name]
		return d, ok && e.Kind == syntax.Operator && e.Args[1].Kind == syntax.Literal
	}
	from, okA := direction(a)
	to, okB := direction(b)
	if !okA || !okB || to == 0 || from == -to || a.Args[0].String() != b.Args[0].String() {
		return false
	}
	x, y := value.Parse(a.Args[1].Name), value.Parse(b.Args[1].Name)
	beyond := value.Compare(x, y) * to
	return x.IsNumber() && y.IsNumber() && (beyond > 0 || beyond == 0 && (b.Is("<=") || b.Is(">=")))
}

// Widen returns the selection that has the fields of both, if they have the same filter.
func (s Selection) Widen(need Selection) (Selection, bool) {
	if !slices.Equal(s.Filter, need.Filter) {
		return s, false
	} else if len(s.Fields) == 0 || len(need.Fields) == 0 {
		return Selection{Filter: s.Filter}, true
	}
	return Selection{Filter: s.Filter, Fields: sorted(slices.Concat(s.Fields, need.Fields))}, true
}

// Step returns the step that selects s, or nil if that is everything. A field
// that a record lacks is also missing from its output.
func (s Selection) Step() *Step {
	if len(s.Filter) == 0 && len(s.Fields) == 0 {
		return nil
	}
	selects := &Step{Version: step.Version, Where: s.Filter, Keep: s.fields()}
	if selects.Keep == nil {
		selects.Select = everything
	}
	return selects
}

func (s Selection) String() string {
	if selects := s.Step(); selects != nil {
		return selects.String()
	}
	return "STREAM *"
}
