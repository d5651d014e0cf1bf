// Whether a step can go on with the state of the one that it replaces.

package step

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Shape is the same for two keyed steps if one can go on with the other's state and output.
func (s *Step) Shape() string {
	if s.Group == nil && s.Join == nil && s.Move == nil {
		return ""
	}
	shape := Step{Version: stateVersion, Zone: s.stateZone(), Group: s.Group, Join: s.Join, Move: s.Move}
	if s.Shuffle != nil { // the next step may yet have to read rows that were written before
		shape.Shuffle, shape.Select = s.Shuffle, s.Select
	}
	text, _ := json.Marshal(shape) // nothing in it can fail
	return string(text)
}

// stateZone returns s.Zone if its keys, windows or totals would be others in another zone.
func (s *Step) stateZone() string {
	var texts []string
	if g := s.Group; g != nil {
		if g.daily() {
			return s.Zone
		}
		texts = slices.Clone(g.By)
		for _, c := range g.Aggregates {
			texts = append(texts, c.Expr)
		}
	} else if s.Join != nil {
		for _, in := range s.Join.Inputs {
			texts = slices.Concat(texts, in.Key, in.Only)
		}
	}
	for _, text := range texts {
		if e, err := syntax.ParseExpr(text); err == nil && e.Find(expr.ReadsTime) != nil {
			return s.Zone
		}
	}
	return ""
}

// Strands says what next, which replaces s, would do to the state of s's keys, as
// the end of a sentence about the query. It is for the causes that the query's text
// does not show, and returns "" for any other.
func (s *Step) Strands(next *Step, keys iter.Seq[string]) string {
	weeks := s.Group != nil && next.Group != nil && s.Group.Slide == next.Group.Slide && s.Group.Origin != next.Group.Origin
	rekeys := s.Join != nil && next.Join != nil && s.Version == 1 && next.Version > 1
	zones := s.stateZone() != next.stateZone() && s.Zone != next.Zone
	if !weeks && !rekeys && !zones {
		return ""
	}
	for key := range keys {
		switch {
		case weeks:
			return "has open windows of weeks that start on Thursday, and would now start them on Monday"
		case zones:
			return fmt.Sprintf("has state in the zone %s, and would go on in %s", cmp.Or(s.Zone, "UTC"), cmp.Or(next.Zone, "UTC"))
		case s.Join.hasSpelledPart(key):
			return fmt.Sprintf("holds rows under the text key %s, and would now look for them under what that spells", record.Excerpt([]byte(key)))
		}
	}
	return ""
}

func (j *Join) hasSpelledPart(key string) bool {
	parts := []string{key}
	if len(j.Inputs[0].Key) != 1 {
		parts = slices.Collect(value.Elements(key))
	}
	return slices.ContainsFunc(parts, func(part string) bool {
		v := value.Parse(part)
		return v.Spelled().Kind() != v.Kind()
	})
}
