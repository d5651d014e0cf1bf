package cluster

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// A searcher finds the cluster that the daemon should be in. It measures the members of one
// cluster, and goes down a level through the nearest. A root searches to join another tree. A
// member searches now and then, to see whether another cluster is much nearer than its own.
type searcher struct {
	*daemon
	leader   *leader
	follower *follower

	search *search // under way, or nil
	pacing searchPacing
	review review
	seekAt time.Time // when a root next seeks another tree
}

const (
	seekEvery  = 2 * time.Second
	firstPause = 2 * time.Second // between searches; each is eight times the last while nothing changes
	lastPause  = 10 * time.Minute
	reviewIn   = 20 * time.Second
	// A change in the tree's height makes members look again if it has so many levels at most. In a
	// taller tree they are so many that they would flood the top.
	lookLevels = 3
	// A member moves if that divides the product of two distances by this much: those to
	// its coordinator, and to its nearest fellow member.
	worthMoving = 3
)

// A search is at one cluster on its way down.
type search struct {
	coordinator string
	level       uint32
	optional    bool
	list        *wire.MemberList // nil until the coordinator has answered
	until       time.Time
}

// searchPacing times a member's searches for a nearer cluster.
type searchPacing struct {
	pause time.Duration
	next  time.Time
}

// A review is a daemon's one search from the top after it has joined. The clusters that it went down
// through then may since have split, and left it apart from its neighbours.
type review struct {
	at   time.Time
	done bool
}

func (sr *searcher) lookSoon() {
	if sr.pacing.pause != firstPause {
		sr.pacing.pause, sr.pacing.next = firstPause, sr.now.Add(sr.jitter(firstPause))
	}
}

func (sr *searcher) explore() {
	if sr.search != nil {
		sr.descend()
	}
	switch {
	case sr.search != nil || !sr.peers.takesPart(sr.self):
	case sr.parent != nil:
		if sr.parent.list != nil {
			sr.lookElsewhere()
		}
	case sr.peers.senior != sr.self && sr.due(sr.seekAt):
		sr.seek(sr.peers.senior)
	}
}

func (sr *searcher) seek(through string) {
	sr.send(through, &wire.Seek{Seeker: sr.self, Height: sr.height()})
	sr.seekAt = sr.after(sr.jitter(seekEvery))
}

func (sr *searcher) onSeek(s *wire.Seek) {
	switch {
	case s.Seeker == sr.self || !sr.peers.takesPart(s.Seeker) || s.Hops > hierarchy.MaxLevels || s.Height >= hierarchy.MaxLevels:
	case sr.parent != nil:
		chain := sr.chain()
		sr.send(chain[len(chain)-1], &wire.Seek{Seeker: s.Seeker, Height: s.Height, Hops: s.Hops + 1})
	case sr.search != nil: // it is about to be no root
	case sr.height() < s.Height:
		sr.seek(s.Seeker)
	default:
		if len(sr.led) == int(s.Height) {
			sr.leader.create([]string{s.Seeker})
		}
		sr.send(s.Seeker, &wire.MemberList{Level: sr.top().level, Members: sr.top().ids()})
	}
}

// lookElsewhere starts a search that is due. But for the review, it starts one level up, or now and then higher: each level has a cluster's size times
// the daemons beneath it, and so gets that much less of their searches. It asks the member that it is
// under there, which spreads the answers over the whole cluster.
func (sr *searcher) lookElsewhere() {
	if sr.review.at.IsZero() {
		sr.review.at = sr.now.Add(sr.jitter(reviewIn))
	}
	reviewing := !sr.review.done && sr.due(sr.review.at)
	switch {
	case reviewing:
		sr.review.done = true
		sr.due(sr.pacing.next)
	case sr.due(sr.pacing.next):
		sr.pacing.pause = min(8*sr.pacing.pause, lastPause)
		sr.pacing.next = sr.after(sr.jitter(sr.pacing.pause))
	default:
		return
	}
	if sr.remoteness(sr.parent.coordinator, sr.parent.members()) <= worthMoving*hierarchy.Nearest*hierarchy.Nearest {
		return // as on a LAN, no cluster could be worth moving to, and a search would dial many daemons
	}
	chain, up := sr.parent.list.Chain, 1
	for up < len(chain)-1 && (reviewing || sr.rand.IntN(sr.size) == 0) {
		up++
	}
	if len(chain) > 1 && len(sr.parent.members()) > hierarchy.LeastMembers(sr.parent.level) { // it leaves no cluster too small
		sr.inquire(chain[up-1], sr.parent.level+uint32(up), !reviewing)
	}
}

func (sr *searcher) inquire(coordinator string, level uint32, optional bool) {
	sr.search = &search{coordinator: coordinator, level: level, optional: optional, until: sr.after(patience)}
	sr.send(coordinator, &wire.Inquiry{Level: level, Optional: optional})
}

// onAnswer takes the answer to an Inquiry or a Seek.
func (sr *searcher) onAnswer(from string, r *wire.MemberList) {
	s := sr.search
	if s == nil && sr.parent == nil || s != nil && s.list == nil && s.coordinator == from && s.level == r.Level {
		sr.search = &search{coordinator: from, level: r.Level, optional: s != nil && s.optional, list: r, until: sr.after(patience)}
	}
}

func (sr *searcher) descend() {
	s, goal := sr.search, sr.height()+1
	if s.list == nil {
		if sr.due(s.until) {
			sr.search = nil
		}
		return
	}
	ways := slices.DeleteFunc(slices.Clone(s.list.Members), func(id string) bool {
		return id == sr.self || !sr.peers.takesPart(id) || s.level == goal+1 && sr.parent.is(id, goal)
	})
	switch {
	case s.level < goal || len(ways) == 0:
		sr.search = nil
	case s.level == goal && sr.parent == nil:
		sr.follower.join(s.coordinator, goal)
	case slices.ContainsFunc(ways, func(id string) bool { return sr.links[id] == nil }) && !sr.due(s.until):
	case s.level == goal:
		if sr.search = nil; worthMoving*sr.remoteness(s.coordinator, ways) < sr.remoteness(sr.parent.coordinator, sr.parent.members()) {
			sr.follower.join(s.coordinator, goal)
		}
	default:
		// A daemon behind a congested link is far from all alike, so only differences tell it the way.
		_, shortest := sr.closest(ways)
		ways = slices.DeleteFunc(ways, func(id string) bool { return hierarchy.Distance(sr.links[id]) > shortest+hierarchy.Nearest })
		sr.inquire(ways[sr.rand.IntN(len(ways))], s.level-1, s.optional)
	}
}

func (sr *searcher) remoteness(coordinator string, members []string) float64 {
	_, d := sr.closest(members)
	return d * hierarchy.Distance(sr.links[coordinator])
}
