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

// Continues reports whether s can go on with the state and the output of a keyed step.
// It may have more aggregates, which start empty, and then also pass on more fields.
func (s *Step) Continues(old *Step) bool {
	if s.Group == nil || old.Group == nil {
		return s.shape() == old.shape()
	}
	less, group := *s, *s.Group
	less.Group, group.Aggregates = &group, within(old.Group.Aggregates, group.Aggregates)
	less.Select = within(old.Select, s.Select)
	return less.shape() == old.shape()
}

// within returns the columns that are also among others.
func within(columns, others []Column) []Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c Column) bool { return !slices.Contains(others, c) })
}

// shape is what gives the state and the output of s their meaning.
func (s *Step) shape() string {
	shape := Step{Zone: s.stateZone(), Group: s.Group, Move: s.Move, Over: s.Over, Sorted: s.Sorted}
	if s.Join != nil {
		shape.Join = new(*s.Join)
		shape.Join.Inputs = slices.Clone(s.Join.Inputs)
		for i := range shape.Join.Inputs {
			shape.Join.Inputs[i].Brief = false
		}
	}
	if s.Match != nil { // it holds rows, and nothing of how they matched
		shape.Match = &Match{By: s.Match.By, Fields: s.Match.Fields}
	}
	if s.Shuffle != nil { // the next step may yet have to read rows that were written before
		shape.Shuffle, shape.Select = s.Shuffle, s.Select
	}
	text, _ := json.Marshal(shape) // nothing in it can fail
	return string(text)
}

// stateZone returns s.Zone if its keys, windows or totals would be others in another zone.
func (s *Step) stateZone() string {
	var texts []string
	switch g := s.Group; {
	case g != nil:
		if g.daily() {
			return s.Zone
		}
		texts = slices.Clone(g.By)
		for _, c := range g.Aggregates {
			texts = append(texts, c.Expr)
		}
	case s.Join != nil:
		for _, in := range s.Join.Inputs {
			texts = slices.Concat(texts, in.Key, in.Only)
		}
	case s.Over != nil:
		texts = s.Over.By
	case s.Match != nil:
		texts = s.Match.By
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
func (s *Step) Strands(next *Step, keys iter.Seq2[string, []byte]) string {
	weeks := s.Group != nil && next.Group != nil && s.Group.Slide == next.Group.Slide && s.Group.Origin != next.Group.Origin
	rekeys := s.Join != nil && next.Join != nil && s.Version == 1 && next.Version > 1
	zones := s.stateZone() != next.stateZone() && s.Zone != next.Zone
	shifts := s.Group != nil && next.Group != nil && !slices.Equal(s.Group.Aggregates, next.Group.Aggregates) && next.Continues(s)
	if !weeks && !rekeys && !zones && !shifts {
		return ""
	}
	for key, state := range keys {
		switch {
		case weeks:
			return "has open windows of weeks that start on Thursday, and would now start them on Monday"
		case zones:
			return fmt.Sprintf("has state in the zone %s, and would go on in %s", cmp.Or(s.Zone, "UTC"), cmp.Or(next.Zone, "UTC"))
		case shifts && len(state) > 1 && state[1] != 0: // it has no tags
			return fmt.Sprintf("has state from the first release for the key %s, and can gain an aggregate only once that has had another record", record.Excerpt([]byte(key)))
		case rekeys && s.Join.hasSpelledPart(key):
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
