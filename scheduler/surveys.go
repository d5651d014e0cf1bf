package scheduler

// A controller subscribes to the few daemons that it has to know about: those that
// run its topology or might, and the coordinators on the way down to them.

import (
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

const (
	renewEvery = wire.LinkLease / 3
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

// renew wants anew what has been wanted since some time.
func (w wants[K]) renew(now, since time.Time) {
	for k, until := range w {
		if !until.Before(since.Add(wantedFor)) {
			w[k] = now.Add(wantedFor)
		}
	}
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
	levels     wants[uint32] // 0 stands for the daemon's links to the peers that are wanted of all
	peers      wants[string] // those to which links are wanted of this daemon alone
	due        time.Time
	unanswered time.Time // since when it has had a question to answer
	sent       bool      // that question
}

func (s *surveys) of(daemon string) *subscription {
	if s.daemons == nil {
		s.daemons = map[string]*subscription{}
	}
	if s.daemons[daemon] == nil {
		s.daemons[daemon] = &subscription{}
	}
	return s.daemons[daemon]
}

// ask wants a cluster from its coordinator, or at level 0 a daemon's links.
func (s *surveys) ask(now time.Time, c cluster) {
	if sub := s.of(c.peer); sub.levels.add(now, c.level) {
		sub.hasten(now)
	}
}

// askOf wants one daemon's links to some peers.
func (s *surveys) askOf(now time.Time, daemon string, peers []string) {
	sub := s.of(daemon)
	for _, peer := range peers {
		if sub.peers.add(now, peer) {
			sub.hasten(now)
		}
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

// renew keeps what a descent has asked for, which among far peers takes longer than a want lasts.
func (s *surveys) renew(now, since time.Time) {
	s.peers.renew(now, since)
	for _, sub := range s.daemons {
		sub.levels.renew(now, since)
		sub.peers.renew(now, since)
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
		at = wire.Earliest(at, sub.due)
	}
	return at
}

// Surveys returns those that are due, by the daemon to whose coordinator actor
// each should go. Call it after Place and Adapt.
func (c *Controller) Surveys(s Situation) map[string]*wire.LinkSubscription {
	due := map[string]*wire.LinkSubscription{}
	c.surveys.peers.expire(s.Now)
	for daemon, sub := range c.surveys.daemons {
		sub.peers.expire(s.Now)
		if sub.levels.expire(s.Now); len(sub.levels)+len(sub.peers) == 0 {
			delete(c.surveys.daemons, daemon)
		} else if !s.Now.Before(sub.due) {
			sub.due, sub.sent = s.Now.Add(renewEvery), true
			due[daemon] = c.survey(daemon, sub)
		}
	}
	return due
}

func (c *Controller) survey(daemon string, sub *subscription) *wire.LinkSubscription {
	survey := &wire.LinkSubscription{Peers: slices.Collect(maps.Keys(sub.peers))}
	for _, level := range slices.Sorted(maps.Keys(sub.levels)) {
		if level == 0 {
			survey.Peers = slices.AppendSeq(survey.Peers, maps.Keys(c.surveys.peers))
		} else {
			survey.Levels = append(survey.Levels, level)
		}
	}
	slices.Sort(survey.Peers)
	survey.Peers = slices.Compact(survey.Peers)
	survey.Peers = survey.Peers[:min(len(survey.Peers), hierarchy.MaxNamed)] // or it would be dropped, reservations and all
	for _, r := range c.reservations {
		if c.atlas.daemonOf(r.Peer) == daemon {
			survey.Reservations = append(survey.Reservations, r)
		}
	}
	return survey
}

func (c *Controller) descending() bool { return c.founding != nil || c.descent != nil }

// Sight takes a daemon's answer to a survey, unless it is not sound. It reports whether
// that was the last which Place or Adapt was waiting for, so that they should follow at once.
func (c *Controller) Sight(now time.Time, daemon string, s *wire.LinkReport) (proceed bool) {
	sub := c.surveys.daemons[daemon]
	if sub == nil || !hierarchy.SoundSighting(s) {
		return false
	}
	if sub.sent {
		sub.unanswered = time.Time{}
	}
	c.atlas.add(now, daemon, s)
	c.outdated, c.active = true, true
	return c.descending() && !c.surveys.awaited(now)
}
