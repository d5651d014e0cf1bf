package scheduler

// A controller subscribes to the few daemons that it has to know about: those that
// run its topology or might, and the coordinators on the way down to them.

import (
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	renewEvery = wire.SurveyLease / 3
	wantedFor  = 2 * renewEvery // after it was last needed
	patience   = time.Second    // for an answer
)

// wants are things that are wanted, each until some time.
type wants[K comparable] map[K]time.Time

// add wants k for a while longer, and reports whether it is new.
func (w *wants[K]) add(now time.Time, k K) bool {
	if *w == nil {
		*w = wants[K]{}
	}
	_, known := (*w)[k]
	(*w)[k] = now.Add(wantedFor)
	return !known
}

func (w wants[K]) expire(now time.Time) {
	maps.DeleteFunc(w, func(_ K, until time.Time) bool { return !now.Before(until) })
}

// surveys are a controller's subscriptions.
type surveys struct {
	daemons map[string]*subscription
	peers   wants[string] // those to which links are wanted
}

type subscription struct {
	levels     wants[uint32] // 0 stands for the daemon's own links
	due        time.Time
	unanswered time.Time // since when it has had a question to answer
	sent       bool      // that question
}

// ask wants a cluster from its coordinator, or at level 0 a daemon's links.
func (s *surveys) ask(now time.Time, c cluster) {
	if s.daemons == nil {
		s.daemons = map[string]*subscription{}
	}
	sub := s.daemons[c.peer]
	if sub == nil {
		sub = &subscription{}
		s.daemons[c.peer] = sub
	}
	if sub.levels.add(now, c.level) {
		sub.hasten(now)
	}
}

// askAbout wants the links to a peer, from all whose links are wanted.
func (s *surveys) askAbout(now time.Time, peer string) {
	if !s.peers.add(now, peer) {
		return
	}
	for _, sub := range s.daemons {
		if _, links := sub.levels[0]; links {
			sub.hasten(now)
		}
	}
}

func (sub *subscription) hasten(now time.Time) {
	if sub.due, sub.sent = now, false; sub.unanswered.IsZero() {
		sub.unanswered = now
	}
}

// awaited reports whether some answer is still worth waiting for.
func (s *surveys) awaited(now time.Time) bool {
	for _, sub := range s.daemons {
		if !sub.unanswered.IsZero() && now.Sub(sub.unanswered) < patience {
			return true
		}
	}
	return false
}

// wake returns when a survey is next due, or zero.
func (s *surveys) wake() (at time.Time) {
	for _, sub := range s.daemons {
		at = earliest(at, sub.due)
	}
	return at
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Surveys returns those that are due, by the daemon to whose coordinator actor
// each should go. Call it after Place and Adapt.
func (c *Controller) Surveys(s Situation) map[string]*wire.Survey {
	due := map[string]*wire.Survey{}
	c.surveys.peers.expire(s.Now)
	for daemon, sub := range c.surveys.daemons {
		if sub.levels.expire(s.Now); len(sub.levels) == 0 {
			delete(c.surveys.daemons, daemon)
		} else if !s.Now.Before(sub.due) {
			sub.due, sub.sent = s.Now.Add(renewEvery), true
			due[daemon] = c.survey(daemon, sub)
		}
	}
	return due
}

func (c *Controller) survey(daemon string, sub *subscription) *wire.Survey {
	survey := &wire.Survey{}
	for _, level := range slices.Sorted(maps.Keys(sub.levels)) {
		if level == 0 {
			survey.Peers = slices.Sorted(maps.Keys(c.surveys.peers))
		} else {
			survey.Levels = append(survey.Levels, level)
		}
	}
	for _, r := range c.reservations {
		if c.atlas.daemonOf(r.Peer) == daemon {
			survey.Reservations = append(survey.Reservations, r)
		}
	}
	return survey
}

// Descending reports whether Place or Adapt is waiting for sightings, and should follow each.
func (c *Controller) Descending() bool { return c.founding != nil || c.descent != nil }

// Sight takes a daemon's answer to a survey.
func (c *Controller) Sight(now time.Time, daemon string, s *wire.Sighting) {
	sub := c.surveys.daemons[daemon]
	if sub == nil {
		return
	}
	if sub.sent {
		sub.unanswered = time.Time{}
	}
	c.atlas.add(now, daemon, s)
	c.outdated, c.active = true, true
}
