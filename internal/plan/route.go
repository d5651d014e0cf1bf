package plan

import (
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// MaxHops bounds the routes of a topology. Diamonds of stateless operators in
// a row double them each.
const MaxHops = 8192

// AnyPort is the port of a hop that takes every output of the stage before it.
const AnyPort = "*"

// A Hop is one step of a route: a stage, as reached by one path from an origin.
// A hop to a consumer ends its route.
type Hop struct {
	Stage  *Stage
	Input  string // the operator before it
	Port   string // which of that operator's outputs it takes
	Parent int    // -1 when it follows the origin
	End    int    // the hops behind this one are those from the next up to End

	Combined *work.Panes // if not nil, the step before this consumer may combine its rows
}

// A Feed is all the routes from one origin to a consumer.
type Feed struct {
	Origin *Stage
	Hops   []int
}

// Children lists the hops of s's routes that follow parent, which is -1 for
// the origin itself.
func (s *Stage) Children(parent int) []int {
	end := len(s.Hops)
	if parent >= 0 {
		end = s.Hops[parent].End
	}
	var children []int
	for h := parent + 1; h < end; h = s.Hops[h].End {
		children = append(children, h)
	}
	return children
}

// route gives each origin its hops and each consumer its feeds.
func (g *Graph) route() error {
	budget := MaxHops
	for _, origin := range g.Stages {
		if !origin.Origin() {
			continue
		}
		for p, name := range origin.Units() {
			g.lanes[name] = Lane{origin, p}
		}
		if origin.extend(origin, -1, &budget); budget < 0 {
			return fmt.Errorf("the paths from %s through stateless operators have more than %d steps in all; "+
				"give an operator between the branches a key", origin.Name, MaxHops)
		}
		origin.markCombined()
	}
	return nil
}

// markCombined finds the hops that can take combined rows. Their origin is a file, whose
// watermark no record in time can fall behind. They are its only route to their stage, since
// merging routes cuts batches. And they set no row aside, which would be many records.
func (s *Stage) markCombined() {
	if !s.Rereadable() {
		return
	}
	for h := range s.Hops {
		hop := &s.Hops[h]
		if hop.Parent < 0 || hop.Stage.Step() == nil || hop.Stage.Op.SkipErrors {
			continue
		}
		feeds, before := hop.Stage.Feeds, s.Hops[hop.Parent].Stage
		shares := func(e edge) bool { return e.to != hop.Stage && e.port != record.ErrorsPort }
		if hop.Stage.Consumer() && len(feeds[len(feeds)-1].Hops) == 1 && before.Step() != nil && !slices.ContainsFunc(before.readers, shares) {
			if hop.Combined = hop.Stage.Step().Panes(); hop.Combined != nil {
				before.Combining, hop.Stage.Combining = true, true
			}
		}
	}
}

// Combines returns how the step at one of s's hops may combine its rows, or nil.
func (s *Stage) Combines(hop int) *work.Panes {
	for _, h := range s.Children(hop) {
		if s.Hops[h].Combined != nil {
			return s.Hops[h].Combined
		}
	}
	return nil
}

// extend adds the hops behind from, which is s itself or its hop parent.
func (s *Stage) extend(from *Stage, parent int, budget *int) {
	for _, e := range from.readers {
		if *budget--; *budget < 0 {
			return
		}
		h := len(s.Hops)
		s.Hops = append(s.Hops, Hop{Stage: e.to, Input: from.speaksFor(), Port: e.port, Parent: parent})
		if e.to.Consumer() {
			e.to.feed(s, h)
		} else {
			s.extend(e.to, h, budget)
		}
		s.Hops[h].End = len(s.Hops)
	}
}

func (s *Stage) feed(origin *Stage, hop int) {
	if n := len(s.Feeds); n == 0 || s.Feeds[n-1].Origin != origin {
		s.Feeds = append(s.Feeds, Feed{Origin: origin})
	}
	last := &s.Feeds[len(s.Feeds)-1]
	last.Hops = append(last.Hops, hop)
}

// HopTo returns a hop of s that brings records to a stage, or -1. It takes them as
// from input if one does. Only a step cannot do with any other.
func (s *Stage) HopTo(stage, input string) int {
	if h := slices.IndexFunc(s.Hops, func(h Hop) bool { return h.Stage.Name == stage && h.Input == input }); h >= 0 {
		return h
	}
	return slices.IndexFunc(s.Hops, func(h Hop) bool { return h.Stage.Name == stage && h.Stage.Step() == nil })
}
