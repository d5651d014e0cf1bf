package instance

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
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
	// lullGap is the longest that two answers to a wire.Lull may be apart, and vouch for the time between.
	lullGap = 4 * clockEvery

	// announceEvery is the number of records behind which a watermark goes although nothing has asked for it.
	announceEvery = 256

	ownClock = "" // has the watermark of a unit's lane; its other clocks are those of its streams
)

// A clock passes records on, and gives them a watermark. That may depend on when
// they come, so unlike a file's it is committed with them.
//
// Each stream has a clock of its own. A stream is a lane or, behind a source with
// `place.each`, one host's part of a lane, which is named LANE HOST.
type clock struct {
	stamper
	plainRole
	gathered []*plan.Stage // the sources upstream whose hosts share a lane here
	arrivals bool          // a record's time is still that of its arrival

	heard  map[string]time.Time // by stream
	hosts  int                  // that the sources have had
	joined time.Time            // when the last of them did
	idle   map[string]time.Time // by stream: when it was last heard before it was found idle
	ticked time.Time
	asked  time.Time // for a lull

	reading *wire.Watermark // the last that it has worked out
	wanted  *wire.Want      // the earliest that is not yet served
	poked   bool            // by a Want, since the last tick
	unsaid  int             // records since the last watermark

	// The supervisor has found nothing upstream down or held back, from one of these times to the other.
	lullFrom, lullTo time.Time
}

func newClock(h *holder) *clock {
	c := &clock{stamper: newStamper(h), heard: map[string]time.Time{}, idle: map[string]time.Time{}, arrivals: true}
	for _, s := range h.place.Upstream(h.stage) {
		if s.Each() && s.Op != h.stage.Op {
			c.gathered = append(c.gathered, s)
		}
		c.arrivals = c.arrivals && s.Kind != plan.Clock && !s.Stamps() && s.Subscribes() == nil
	}
	return c
}

func (c *clock) proceed() {
	u, moved := c.units[0], false
	if own := u.Clocks[ownClock]; c.rule == nil && own.GetRunning() {
		c.wall.reach(own.Watermark)
	}
	for c.failure == "" && !u.Ended && !c.blocked() && c.inbox.Pending() {
		for _, run := range c.inbox.Peek(math.MaxInt) {
			if c.failure == "" && c.take(run.Lane, run.Records) {
				c.passMarker(run)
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
	case moved || c.poked || c.reading == nil || !c.wake().IsZero() && !c.now.Before(c.wake()):
		c.tick()
	}
}

// take emits all of some records, or fails and emits none.
func (c *clock) take(lane string, calls []work.Call) bool {
	counts, moved := c.units[0].Counts.Plus(nil), map[string]*wire.Clock{}
	from, _ := c.place.Lane(lane)
	var k *wire.Clock
	for i := range calls {
		r := &calls[i].Record
		if i == 0 || len(c.gathered) > 0 && r.Meta != calls[i-1].Meta {
			stream := c.streamOf(lane, r)
			k = cmp.Or(moved[stream], c.clockOf(stream))
			moved[stream], c.heard[stream] = k, c.now
		}
		if counts.In++; !c.takeOne(k, r, from.Origin.Live(), counts) {
			return false
		}
	}
	for _, call := range calls {
		c.emit(0, call.Record)
	}
	if c.Virtual { // only here does it show which records are late, or have no time
		c.Observe(recordsWithPorts(calls))
	}
	c.units[0].Counts, c.unsaid = counts, c.unsaid+len(calls)
	c.setClocks(moved)
	return true
}

func recordsWithPorts(calls []work.Call) []record.Record {
	records := make([]record.Record, len(calls))
	for n, call := range calls {
		records[n] = call.Record
	}
	return records
}

func (c *clock) streamOf(lane string, r *record.Record) string {
	if c.rule == nil {
		return ownClock
	}
	if len(c.gathered) > 0 && r.Meta != "" {
		if host := record.Field([]byte(r.Meta), []string{"host"}); host != nil {
			return lane + " " + string(host)
		}
	}
	return lane
}

func (c *clock) takeOne(k *wire.Clock, r *record.Record, live bool, counts *wire.Counts) bool {
	arrival := c.wall.now().UnixMilli()
	if c.rule == nil { // a device's clock may be wrong, and a record may have been held up on its way
		if r.Time < k.Watermark {
			r.Time = c.wall.arrival(r.Time)
		}
		r.Time = max(min(r.Time, arrival), k.Watermark)
		k.Running, k.Watermark = true, r.Time
		return true
	}
	if c.arrivals && r.Time != 0 {
		arrival = r.Time
	}
	switch timed, err := c.stamp(k, r, arrival, max(k.Reading().At(), ownWatermark(c.units[0])), counts); {
	case err != nil:
		refused, ok := c.refuse(r, counts.In, err)
		if counts.Errors++; refused != nil {
			c.setAside(refused) // with those kept, none of the rest can fail
		}
		return ok
	case timed && live:
		c.rule.SeeLive(k, r.Time, arrival, c.wall.now())
	case timed:
		c.rule.SeeFinite(k, r.Time)
	}
	return true
}

// tick lets time pass for the streams that are silent, and sends the watermark.
func (c *clock) tick() {
	c.ticked = c.now
	if c.rule == nil {
		k := c.clockOf(ownClock)
		if arrived := c.wall.now(); !c.inbox.Pending() {
			if !c.Virtual {
				arrived = arrived.Add(-travel)
			}
			k.Running, k.Watermark = true, max(k.Watermark, arrived.UnixMilli())
		}
		c.setClock(ownClock, k)
		c.offer(k.Reading())
		return
	}
	var readings []*wire.Watermark
	moved, hosts, quiet := map[string]*wire.Clock{}, map[string]bool{}, false
	for lane, origin := range c.inbox.Open() {
		for _, stream := range c.streamsOf(lane) {
			if c.inbox.Pending() || c.heard[stream].IsZero() { // it is we who are slow, or it is new
				c.heard[stream] = c.now
			}
			k := c.clockOf(stream)
			readings = append(readings, c.read(stream, k, origin.Live(), c.heard[stream]))
			if stored := c.units[0].Clocks[stream]; stored != nil && !proto.Equal(k, stored) {
				moved[stream] = k
			}
			if _, host, ok := strings.Cut(stream, " "); ok {
				hosts[host] = true
			}
			quiet = quiet || c.now.Sub(c.heard[stream]) >= clockEvery
		}
	}
	if len(hosts) < c.expectedHosts() { // whose first records may be old
		readings, quiet = append(readings, c.read(ownClock, &wire.Clock{}, true, c.joined)), true
	}
	if quiet && c.stage.Timed && c.now.Sub(c.asked) >= clockEvery {
		c.asked = c.now
		c.tellSupervisor(&wire.Lull{Instance: c.ID})
	}
	w := eventtime.Merge(readings...)
	if c.stage.Timed && w.At() > ownWatermark(c.units[0]) {
		moved[ownClock] = &wire.Clock{Running: true, Watermark: w.Time}
	}
	c.setClocks(moved)
	c.offer(w)
}

// offer sends a watermark if something downstream has a use for it. That a lane is no longer
// idle is always said.
func (c *clock) offer(w *wire.Watermark) {
	served := c.wanted != nil && serves(w.At(), c.announced.At(), c.wanted.Time)
	turned := w.GetIdle() != c.announced.GetIdle() && (c.poked || !w.GetIdle())
	first := c.announced == nil && c.unsaid > 0 // the instance before may have said that the lane is idle
	if served || turned || first || c.unsaid >= announceEvery {
		c.announce(w)
		c.unsaid = 0
	}
	if c.wanted != nil && c.announced.At() >= c.wanted.Time { // it is asked for again if that has not done
		c.wanted = nil
	}
	c.reading, c.poked = cmp.Or(w, &wire.Watermark{}), false
}

// read returns the watermark of a stream that was last heard at some time. One that is found
// idle stays so until it is heard, so its silence need not be vouched for any further.
func (c *clock) read(stream string, k *wire.Clock, live bool, heard time.Time) *wire.Watermark {
	idle, silence := c.stage.Op.Time.Idle, c.silence(heard)
	if live {
		c.rule.Settle(k, c.wall.now())
	} else if c.rule.Adaptive {
		return nil // nothing in a finite file is late
	}
	if idle > 0 && silence >= idle {
		c.rule.Drift(k, c.wall.now(), silence)
	}
	w := k.Reading()
	if silence >= cmp.Or(idle, quietAfter) && (idle > 0 || live) {
		c.idle[stream] = heard
	}
	w.Idle = !heard.IsZero() && c.idle[stream].Equal(heard)
	return w
}

// streamsOf lists the streams that a lane has had, or the lane itself.
func (c *clock) streamsOf(lane string) (streams []string) {
	if len(c.gathered) > 0 {
		streams = slices.DeleteFunc(slices.Sorted(maps.Keys(c.units[0].Clocks)), func(stream string) bool {
			return stream != lane && !strings.HasPrefix(stream, lane+" ")
		})
	}
	if len(streams) == 0 {
		return []string{lane}
	}
	return streams
}

// expectedHosts counts the peers that the sources upstream have started on.
func (c *clock) expectedHosts() int {
	peers := map[string]bool{}
	for unit, peer := range c.place.Head.Plan.Pins {
		if lane, ok := c.place.Lane(unit); ok && slices.Contains(c.gathered, lane.Origin) {
			peers[peer] = true
		}
	}
	if len(peers) > c.hosts {
		c.hosts, c.joined = len(peers), c.now
	}
	return c.hosts
}

// silence returns for how long nothing has come since a time, although it could have.
// What is held up by an outage is not silent.
func (c *clock) silence(since time.Time) time.Duration {
	if c.Virtual {
		return c.now.Sub(since)
	}
	if since.Before(c.lullFrom.Add(-lullGap)) {
		since = c.lullFrom
	}
	return max(c.lullTo.Sub(since), 0)
}

func (c *clock) step(from wire.Address, msg any) {
	if m, ok := msg.(*wire.Want); ok && c.place.Named(m.Sender, from.Peer) != nil {
		if c.poked = true; c.wanted == nil || m.Time < c.wanted.Time {
			c.wanted = m
		}
	}
	if _, lull := msg.(*wire.Lull); !lull || c.asked.IsZero() {
		return
	}
	if c.asked.Sub(c.lullTo) > lullGap {
		c.lullFrom = c.asked
	}
	c.lullTo = c.asked
}

func (c *clock) busy() bool { return false }

func (c *clock) wake() time.Time {
	t := c.stage.Op.Time
	fixed := t == nil || c.reading.GetIdle() || t.Idle == 0 && !c.stage.Live() // until a record or a Want comes
	if !c.stage.Timed || fixed || c.failure != "" || c.still() || c.units[0].Ended {
		return time.Time{}
	}
	return c.ticked.Add(clockEvery)
}
