package instance

import (
	"fmt"
	"math"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/eventtime"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	clockEvery = 500 * time.Millisecond
	// travel is how long a record may take from its source and keep its time of arrival.
	travel = 200 * time.Millisecond
	// quietAfter is the silence after which nothing waits for a live input, unless `idle` is set.
	quietAfter = 30 * time.Second

	ownClock = "" // a unit's other clocks are those of the lanes that it reads
)

// A stamper gives records the event time that their operator's `time:` names.
type stamper struct {
	*holder
	rule *eventtime.Rule
}

func newStamper(h *holder) stamper {
	t := h.stage.Op.Time
	if t == nil {
		return stamper{holder: h}
	}
	rule, err := eventtime.NewRule(t.Field, t.Format, t.Lateness)
	if err != nil {
		h.fail(fmt.Sprintf("operator %s: %v", h.stage.Op.Name, err))
	}
	return stamper{h, rule}
}

// stamp reports whether r may go on, perhaps as an error, and then returns its reject if
// those are kept. Otherwise the instance has failed. It is the nth record of its operator.
func (s stamper) stamp(c *wire.Clock, r *record.Record, n uint64, counts *wire.Counts) (refused *wire.Reject, ok bool) {
	if r.Port != "" { // a side output has a shape of its own, and keeps its time
		if c.Running && r.Time < c.Watermark {
			r.FallBehind(c.Watermark)
		}
		return nil, true
	}
	late, err := s.rule.Stamp(c, r)
	if late {
		counts.Late++
	}
	if err == nil {
		return nil, true
	}
	op := s.stage.Op
	what := fmt.Sprintf("operator %s: record %d: %v (on record %s)", op.Name, n, err, record.Excerpt(r.Data))
	if op.KeepErrors {
		refused = s.reject(work.Call{Record: *r, Input: op.Name}, err.Error())
	} else if !op.SkipErrors {
		s.fail(what + "; `on_error: skip` would pass over it")
		return nil, false
	}
	s.log([]work.Log{{Level: "warn", Text: "skipped: " + what}})
	r.Data, r.Port = record.Skipped(what, r.Data), record.ErrorsPort
	return refused, true
}

// A clock passes records on, and gives them a watermark. That may depend on when
// they come, so unlike a file's it is committed with them.
type clock struct {
	stamper
	heard  map[string]time.Time // by lane
	ticked time.Time
}

func newClock(h *holder) *clock {
	c := &clock{stamper: newStamper(h), heard: map[string]time.Time{}}
	for name := range h.inbox.Open() {
		c.heard[name] = h.now
	}
	return c
}

func (c *clock) proceed() {
	u, moved := c.units[0], false
	for c.failure == "" && !u.Ended && !c.blocked() && c.inbox.Pending() {
		for _, run := range c.inbox.Peek(math.MaxInt) {
			if c.failure == "" && c.take(run.Lane, run.Records) {
				c.advance(run)
			}
		}
		moved = true
	}
	switch {
	case c.failure != "" || c.updating() || u.Ended:
	case c.inbox.Ended():
		c.end()
	case c.still():
	case moved || !c.now.Before(c.wake()):
		c.tick()
	}
}

// take emits all of some records, or fails and emits none.
func (c *clock) take(lane string, calls []work.Call) bool {
	if len(calls) == 0 {
		return true
	}
	u := c.units[0]
	c.heard[lane] = c.now
	if c.rule == nil {
		lane = ownClock
	}
	k, counts := c.clockOf(lane), u.Counts.Plus(nil)
	for i := range calls {
		r := &calls[i].Record
		if counts.In++; c.rule == nil {
			// A device's clock may be wrong, and a record may have been held up on its way.
			r.Time = max(min(r.Time, c.now.UnixMilli()), k.Watermark)
			k.Running, k.Watermark = true, r.Time
			continue
		}
		port := r.Port
		refused, ok := c.stamp(k, r, counts.In, counts)
		if !ok {
			return false
		}
		if r.Port != port {
			counts.Errors++
		}
		if refused != nil {
			c.setAside(refused) // with those kept, none of the rest can fail
		}
	}
	for _, call := range calls {
		c.emit(0, call.Record)
	}
	u.Counts = counts
	c.setClock(lane, k)
	return true
}

// tick lets time pass for the lanes that are silent, and sends the watermark.
func (c *clock) tick() {
	c.ticked = c.now
	if c.rule == nil {
		k := c.clockOf(ownClock)
		if !c.inbox.Pending() {
			k.Running, k.Watermark = true, max(k.Watermark, c.now.Add(-travel).UnixMilli())
		}
		c.setClock(ownClock, k)
		c.announce(k.Reading())
		return
	}
	var lanes []*wire.Watermark
	for name, origin := range c.inbox.Open() {
		if c.inbox.Pending() || c.heard[name].IsZero() { // it is we who are slow, or its peer is new
			c.heard[name] = c.now
		}
		k, silence, idle := c.clockOf(name), c.now.Sub(c.heard[name]), c.stage.Op.Time.Idle
		silent := idle > 0 && silence >= idle
		if silent {
			c.rule.Drift(k, c.now, silence)
			c.setClock(name, k)
		}
		w := k.Reading()
		w.Idle = silent || idle == 0 && origin.Live() && silence >= quietAfter
		lanes = append(lanes, w)
	}
	c.announce(eventtime.Merge(lanes...))
}

func (c *clock) step(any)   {}
func (c *clock) busy() bool { return false }

func (c *clock) wake() time.Time {
	t := c.stage.Op.Time
	fixed := t != nil && t.Idle == 0 && (c.announced.GetIdle() || !c.stage.Live()) // only a record can change it
	if !c.stage.Timed || fixed || c.failure != "" || c.still() || c.units[0].Ended {
		return time.Time{}
	}
	return c.ticked.Add(clockEvery)
}
