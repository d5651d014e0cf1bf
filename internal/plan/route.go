package plan

import (
	"fmt"
	"slices"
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
