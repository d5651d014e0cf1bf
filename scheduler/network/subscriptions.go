package network

import (
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// Patience is how long a mapping waits for one daemon's report.
const Patience = time.Second

const (
	renewEvery = wire.LinkLease / 3
	wantedFor  = 2 * renewEvery // after it was last needed
)

// wants is a set whose members expire, each at the time that it maps to.
type wants[K comparable] map[K]time.Time

// add keeps k in the set for wantedFor, and reports whether it is new.
func (w *wants[K]) add(now time.Time, k K) bool {
	if *w == nil {
		*w = wants[K]{}
	}
	_, known := (*w)[k]
	(*w)[k] = now.Add(wantedFor)
	return !known
}

// renew extends the members that were added since some time.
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

// Subscriptions are a topology's link subscriptions. A topology subscribes only to the daemons that run it or
// might, and to the coordinators on the way down to them.
type Subscriptions struct {
	daemons map[string]*subscription
	peers   wants[string] // those to which links are wanted
}

type subscription struct {
	levels     wants[uint32] // 0 stands for the daemon's links to the peers that are wanted of all
	peers      []string      // those to which links are wanted of this daemon alone, sorted; replaced, never changed
	inUse      []string      // those of them that a mapping relies on
	peersUntil time.Time
	due        time.Time
	unanswered time.Time // since when a new request has had no report; zero if none waits
	sent       bool      // that request has been sent
}

func (s *Subscriptions) of(daemon string) *subscription {
	if s.daemons == nil {
		s.daemons = map[string]*subscription{}
	}
	if s.daemons[daemon] == nil {
		s.daemons[daemon] = &subscription{}
	}
	return s.daemons[daemon]
}

// Ask subscribes to a cluster at its coordinator, or at level 0 to a daemon's links.
func (s *Subscriptions) Ask(now time.Time, c Cluster) {
	if sub := s.of(c.Peer); sub.levels.add(now, c.Level) {
		sub.sendNow(now)
	}
}

// AskOf subscribes to one daemon's links to some peers, in place of those that it last named.
// The daemon may measure them by turns, but for those in use.
func (s *Subscriptions) AskOf(now time.Time, daemon string, peers, inUse []string) {
	sub := s.of(daemon)
	if slices.ContainsFunc(peers, func(id string) bool { _, has := slices.BinarySearch(sub.peers, id); return !has }) {
		sub.sendNow(now)
	}
	sub.peers, sub.inUse, sub.peersUntil = slices.Sorted(slices.Values(peers)), inUse, now.Add(wantedFor)
}

// AskAbout adds a peer to the subscription of every daemon whose links Ask has subscribed to.
func (s *Subscriptions) AskAbout(now time.Time, peer string) {
	if !s.peers.add(now, peer) {
		return
	}
	for _, sub := range s.daemons {
		if _, links := sub.levels[0]; links {
			sub.sendNow(now)
		}
	}
}

func (sub *subscription) sendNow(now time.Time) {
	if sub.due, sub.sent = now, false; sub.unanswered.IsZero() {
		sub.unanswered = now
	}
}

// Renew extends all that was asked for since some time. A mapping among far peers takes longer than a
// request lasts.
func (s *Subscriptions) Renew(now, since time.Time) {
	s.peers.renew(now, since)
	for _, sub := range s.daemons {
		sub.levels.renew(now, since)
		if !sub.peersUntil.Before(since.Add(wantedFor)) {
			sub.peersUntil = now.Add(wantedFor)
		}
	}
}

// Awaited reports whether some answer is still worth waiting for.
func (s *Subscriptions) Awaited(now time.Time) bool {
	for _, sub := range s.daemons {
		if !sub.unanswered.IsZero() && now.Sub(sub.unanswered) < Patience {
			return true
		}
	}
	return false
}

// Wake returns when a subscription is next due, or zero.
func (s *Subscriptions) Wake() (at time.Time) {
	for _, sub := range s.daemons {
		at = wire.Earliest(at, sub.due)
	}
	return at
}

// Due drops what is no longer wanted, and returns the messages to send now, by daemon. Each
// carries the reservations on that daemon and its tabs.
func (s *Subscriptions) Due(now time.Time, topology string, view *View, reservations []*wire.Reservation) map[string]*wire.LinkSubscription {
	due := map[string]*wire.LinkSubscription{}
	s.peers.expire(now)
	for daemon, sub := range s.daemons {
		if !now.Before(sub.peersUntil) {
			sub.peers, sub.inUse = nil, nil
		}
		if sub.levels.expire(now); len(sub.levels)+len(sub.peers) == 0 {
			delete(s.daemons, daemon)
		} else if !now.Before(sub.due) {
			sub.due, sub.sent = now.Add(renewEvery), true
			due[daemon] = s.message(topology, sub)
			for _, r := range reservations {
				if view.DaemonOf(r.Peer) == daemon {
					due[daemon].Reservations = append(due[daemon].Reservations, r)
					due[daemon].InUse = append(due[daemon].InUse, slices.Sorted(maps.Keys(r.Bandwidth))...)
				}
			}
		}
	}
	return due
}

func (s *Subscriptions) message(topology string, sub *subscription) *wire.LinkSubscription {
	m := &wire.LinkSubscription{Topology: topology, Peers: slices.Clone(sub.peers), InUse: slices.Clone(sub.inUse)}
	for _, level := range slices.Sorted(maps.Keys(sub.levels)) {
		if level == 0 {
			m.Peers = slices.AppendSeq(m.Peers, maps.Keys(s.peers))
		} else {
			m.Levels = append(m.Levels, level)
		}
	}
	slices.Sort(m.Peers)
	m.Peers = slices.Compact(m.Peers)
	m.Peers = m.Peers[:min(len(m.Peers), hierarchy.MaxNamed)] // or it would be dropped, reservations and all
	return m
}

// Has reports whether there is a subscription to a daemon.
func (s *Subscriptions) Has(daemon string) bool { return s.daemons[daemon] != nil }

// Resend makes the subscription to a daemon due now, if there is one.
func (s *Subscriptions) Resend(now time.Time, daemon string) {
	if sub := s.daemons[daemon]; sub != nil {
		sub.due = now
	}
}

// Answered returns the subscriptions as they are once a daemon has sent a report. It leaves s as it is.
func (s *Subscriptions) Answered(daemon string) Subscriptions {
	next := *s
	if sub := s.daemons[daemon]; sub != nil && sub.sent && !sub.unanswered.IsZero() {
		next.daemons = maps.Clone(s.daemons)
		next.daemons[daemon] = new(*sub)
		next.daemons[daemon].unanswered = time.Time{}
	}
	return next
}

// Clone returns a copy that shares nothing with s.
func (s *Subscriptions) Clone() Subscriptions {
	next := Subscriptions{daemons: make(map[string]*subscription, len(s.daemons)), peers: maps.Clone(s.peers)}
	for daemon, old := range s.daemons {
		sub := *old
		sub.levels = maps.Clone(old.levels)
		next.daemons[daemon] = &sub
	}
	return next
}
