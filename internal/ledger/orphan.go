package ledger

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// carries reports whether next has a stage that can go on with s's units.
func carries(s *plan.Stage, next *plan.Graph) bool {
	n := next.Stage(s.Name)
	return n != nil && n.Kind == s.Kind && n.Partitions == s.Partitions && n.Rereadable() == s.Rereadable() &&
		(s.Kind != plan.Keyed || n.Op.Key == s.Op.Key)
}

// moved reports whether next gives a connector another file, or another way of
// reading or writing it, so that its checkpoint means nothing.
func (l *Ledger) moved(s *plan.Stage, next *plan.Graph) bool {
	n := next.Stage(s.Name)
	was, is := s.Connector(), n.Connector()
	if was == nil || is == nil {
		return was != is
	}
	samePeer := slices.Equal(s.Op.Place.Allow, n.Op.Place.Allow) &&
		(len(n.Op.Place.Allow) > 0 || l.place.Deploy.Deployer == next.Deploy.Deployer)
	if s.Kind == plan.Sink {
		return !samePeer || was.Type != is.Type || was.Path != is.Path || was.Format != is.Format
	}
	same := *is
	same.Rate, same.Written = was.Rate, was.Written // neither changes a record
	return !samePeer || !reflect.DeepEqual(*was, same)
}

// reopens reports whether a connector starts anew under next. A source that has
// delivered nothing does, since the fix may be to its file.
func (l *Ledger) reopens(s *plan.Stage, next *plan.Graph) bool {
	return l.moved(s, next) || s.Rereadable() && !l.begun(s)
}

// begun reports whether a consumer has committed any of a source's lane.
func (l *Ledger) begun(s *plan.Stage) bool {
	return slices.ContainsFunc(l.positions(s, s.Unit(0), nil), func(p *wire.Position) bool { return p.GetOffset() > 0 })
}

// orphans says what next would leave behind, or nothing. Undelivered outputs
// count only when the old version has no chance left to deliver them.
func (l *Ledger) orphans(next *plan.Graph, undelivered bool) string {
	const remedy = "; to start over without it, deploy with --fresh"
	for _, s := range l.place.Stages {
		if carries(s, next) {
			switch {
			case s.Rereadable() && l.moved(s, next) && l.begun(s):
				return fmt.Sprintf("source %s is part of the way through %s, and the update gives it another file, "+
					"format or peer, which would orphan its position; give the new source another name%s", s.Name, s.Op.Source.Path, remedy)
			case s.Consumer() && l.revives(s, next):
				return fmt.Sprintf("%s has already reached the end of its input, and the update gives it more%s", s.Op.Name, remedy)
			}
			continue
		}
		for _, name := range s.Units() {
			if from, to := Range(unitPrefix(keysTag, name)); len(keysIn(l.store, from, to, 1)) > 0 {
				return fmt.Sprintf("the update removes %s, or changes its key or partitions, which would orphan its state%s", s.Name, remedy)
			}
			if undelivered && stores(s) && l.least(s, name, nil).GetOffset() < l.units[name].Next {
				keep := "keep it"
				if s.Helper() {
					keep = "keep it and its readers, with `deterministic: false`,"
				}
				return fmt.Sprintf("the update would orphan output of %s that has not been delivered; %s until that is done%s", s.Op.Name, keep, remedy)
			}
		}
	}
	return ""
}

// revives reports whether next gives a consumer that has ended an input that has not.
func (l *Ledger) revives(s *plan.Stage, next *plan.Graph) bool {
	if !slices.ContainsFunc(s.Units(), func(name string) bool { return l.units[name].Ended }) {
		return false
	}
	had := inputs(s)
	return slices.ContainsFunc(next.Stage(s.Name).Feeds, func(feed plan.Feed) bool {
		return !slices.Contains(had, feed.Origin.Unit(0)) || !carries(l.place.Stage(feed.Origin.Name), next)
	})
}
