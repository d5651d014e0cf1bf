package instance

import (
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// flushAfter is how long the input of a sink must be silent during a halt or an update before it
// closes its files, so that the last records do not each get one.
const flushAfter = 200 * time.Millisecond

// rolling is what a sink has if its connector rolls files. Such a connector keeps its state as keys
// in the ledger, and may hold committed records that it has yet to publish. It publishes in a Roll,
// which comes only when all that it has written is committed.
type rolling struct {
	loaded  bool              // its keys
	changes map[string][]byte // for the next commit; nil until it has asked for them

	underWay bool
	due      time.Time // of the next Roll; zero if none is wanted
	wroteAt  time.Time
}

func (s *sink) rolls() bool { return s.stage.Connector().Abilities.Rolls }

// restores reports whether the keys are still being loaded.
func (s *sink) restores() bool {
	r := &s.rolling
	if s.rolls() && r.changes == nil && s.request.body == nil {
		s.state, r.changes = map[string][]byte{}, map[string][]byte{}
		s.load(wire.Load_PART_KEYS, nil, true)
	}
	return s.rolls() && !r.loaded
}

func (s *sink) restore(page *wire.Page) {
	r := &s.rolling
	if r.changes == nil { // the last page of the takeover
		return
	}
	for _, k := range page.Keys {
		s.state[k.Key] = k.State
	}
	if r.loaded = len(page.Cursor) == 0; r.loaded {
		r.due = s.now
	} else {
		s.load(wire.Load_PART_KEYS, page.Cursor, true)
	}
}

// held counts the records that the sink has taken and not published.
func (s *sink) held() uint64 {
	c := s.units[0].Counts
	return c.In - c.Errors - c.Out
}

// progressed takes the outcome of a Write or a Roll.
func (s *sink) progressed(p work.Progress) {
	r, c := &s.rolling, s.units[0].Counts
	out := c.In - c.Errors - min(p.Held, c.In-c.Errors)
	s.changed = s.changed || len(p.Changes) > 0 || out != c.Out
	for _, k := range p.Changes {
		r.changes[k.Key] = k.State
	}
	if c.Out, r.due = out, (time.Time{}); p.Due != 0 {
		r.due = time.UnixMilli(p.Due)
	}
}

// flushesAt returns when the sink is to publish all that it holds, or zero.
func (s *sink) flushesAt() time.Time {
	switch {
	case s.held() == 0 || s.inbox.Pending():
	case s.inbox.Ended():
		return s.now
	case s.still():
		return s.rolling.wroteAt.Add(flushAfter)
	}
	return time.Time{}
}

// awaitsRoll starts a Roll if one is due and all is committed, and reports whether records must wait.
func (s *sink) awaitsRoll() bool {
	if !s.rolls() {
		return false
	}
	r, reached := &s.rolling, func(at time.Time) bool { return !at.IsZero() && !at.After(s.now) }
	all := reached(s.flushesAt())
	if !r.underWay && !all && !reached(r.due) {
		return false
	}
	if !r.underWay && s.settled() {
		r.underWay = true
		s.do(Roll{All: all})
	}
	return true
}

func (s *sink) wake() time.Time {
	if !s.rolls() || s.units[0].Ended {
		return time.Time{}
	}
	if at := wire.Earliest(s.rolling.due, s.flushesAt()); at.After(s.now) {
		return at
	}
	return time.Time{} // it waits for a commit or a task
}

func (r *rolling) seal(c *wire.Change) {
	for _, key := range slices.Sorted(maps.Keys(r.changes)) {
		c.Keys = append(c.Keys, &wire.KeyState{Key: key, State: r.changes[key]})
	}
	clear(r.changes)
}
