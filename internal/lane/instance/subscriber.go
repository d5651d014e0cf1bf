package instance

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	probeEvery  = 500 * time.Millisecond
	seekEvery   = 100 * time.Millisecond // for a while, when it has no subscription
	silentAfter = 10 * time.Second       // longer than any failover of the producer
	farewells   = 10                     // tries to say that it has read all; after them, it expires
)

// A subscriber is the source that reads another topology's stream. It commits
// records together with its offset in the channel, and only then acknowledges.
type subscriber struct {
	*holder
	plainRole
	latest  *wire.Subscription // as of all that has come
	taken   *wire.Subscription // as of all that is in the lane
	sealing *wire.Subscription
	durable *wire.Subscription
	queue   []arrival

	attempt   uint64
	host      string
	sender    uint64 // the instance on host
	connected bool   // a delivery has come, and no denial since
	gone      bool   // the last denial said that there is no producer
	heard     time.Time
	delivered time.Time
	probed    time.Time
	finished  bool // the end has come
	sealsEnd  bool // it is in the commit that is under way
	farewells int  // that are left to send
	warned    []string
}

// An arrival waits for room in the lane. It is bounded by what the channel keeps.
type arrival struct {
	records   []record.Record
	watermark *wire.Watermark
	after     *wire.Subscription
}

func newSubscriber(h *holder) *subscriber {
	at := &wire.Subscription{}
	if err := proto.Unmarshal(h.units[0].Checkpoint, at); err != nil {
		h.fail(fmt.Sprintf("the stored subscription to %s is damaged: %v", h.stage.Name, err))
	}
	s := &subscriber{holder: h, latest: at, taken: at, durable: at, heard: h.now, delivered: h.now}
	if s.finished = h.units[0].Ended; s.finished {
		s.farewells = farewells
	}
	return s
}

// inPlace reports whether all that the producer emits from now on will come.
func (s *subscriber) inPlace() bool { return s.finished || s.connected && s.durable.Serial != "" }

func (s *subscriber) amend(r *wire.Report) { r.Subscribed, r.Ready = s.inPlace(), s.inPlace() }

func (s *subscriber) step(from wire.Address, msg any) {
	if m, ok := msg.(*wire.Want); ok && s.place.Named(m.Sender, from.Peer) != nil && !s.finished && s.latest.Serial != "" {
		request := s.request()
		request.Wanted = &m.Time
		s.send(request)
	}
	if from.Peer != s.self.Peer || s.finished { // our own host has checked who sent it
		return
	}
	switch m := msg.(type) {
	case *wire.Delivery:
		i := slices.IndexFunc(m.Recipients, func(r *wire.Delivery_Recipient) bool { return r.Actor == s.place.Address(s.self).Actor })
		if i >= 0 && m.Recipients[i].Attempt == s.attempt && (s.latest.Serial == "" || s.latest.Serial == m.Recipients[i].Serial) {
			s.receive(m, m.Recipients[i])
		}
	case *wire.Denial:
		if m.Attempt == s.attempt && m.Serial == s.latest.Serial {
			s.denied(m)
		}
	}
}

func (s *subscriber) receive(d *wire.Delivery, ours *wire.Delivery_Recipient) {
	records, err := d.Records.Unpack()
	if err != nil {
		return
	}
	s.heard, s.delivered, s.connected, s.gone, s.waiting = s.now, s.now, true, false, ""
	if d.Incarnation != s.latest.Incarnation || d.Sender >= s.sender {
		s.host, s.sender = d.Host, d.Sender
	}
	at := proto.CloneOf(s.latest)
	if at.Serial != "" && ours.Floor > at.Offset { // only our own ledger can have gone back
		s.noteGap(at, s.place.Head.Name+" was recovered from a copy that lacked records which it had acknowledged")
	}
	if at.Serial == "" || ours.Floor > at.Offset {
		at.Offset = ours.Floor
	}
	at.Serial, at.Incarnation, at.Channel, at.How, at.Selection = ours.Serial, d.Incarnation, d.Channel, ours.How, d.Selection
	a, lost := arrival{after: at}, d.From > at.Offset
	if !lost && d.To >= at.Offset {
		a.records, a.watermark = records[lane.Before(records, at.Offset):], d.Watermark
		at.Offset, s.finished = d.To, d.End
	}
	s.enqueue(a)
	if lost {
		m := s.request()
		m.Missed = ours.Pass
		s.send(m)
	}
	for _, warning := range d.Warnings {
		if !slices.Contains(s.warned, warning) && len(s.warned) < maxWarnings {
			s.warned = append(s.warned, warning)
			s.log([]work.Log{{Level: "warn", Text: warning}})
		}
	}
}

func (s *subscriber) denied(d *wire.Denial) {
	s.heard, s.host, s.connected, s.gone = s.now, "", false, d.Gone
	at := proto.CloneOf(s.latest)
	switch {
	case d.Expired:
		s.noteGap(at, d.Reason)
		at.Serial, s.probed = "", time.Time{}
		s.attempt++
	case d.Finished != "" && d.Finished == at.Incarnation: // it would have waited for us
		if s.finished = true; at.Serial != "" {
			s.noteGap(at, "its subscription expired before "+s.stage.Subscribes().Topology+" finished")
		}
	default:
		s.waiting, s.reported = d.Reason, nil // said again, since a report may be lost
	}
	s.enqueue(arrival{after: at})
}

func (s *subscriber) noteGap(at *wire.Subscription, cause string) {
	at.Gaps, at.Gap = at.Gaps+1, cause
	s.log([]work.Log{{Level: "warn", Text: fmt.Sprintf("there is a gap in %s, because %s", s.stage.Name, cause)}})
}

func (s *subscriber) enqueue(a arrival) {
	s.latest = a.after
	if n := len(s.queue); n > 0 && len(a.records) == 0 {
		last := &s.queue[n-1]
		last.watermark, last.after = cmp.Or(a.watermark, last.watermark), a.after
		return
	}
	s.queue = append(s.queue, a)
}

func (s *subscriber) proceed() {
	for len(s.queue) > 0 && s.failure == "" && !s.still() && (len(s.queue[0].records) == 0 || !s.outbox.Full()) {
		s.take(s.queue[0])
		s.queue = slices.Delete(s.queue, 0, 1)
	}
	if s.finished && len(s.queue) == 0 && !s.still() {
		s.end()
	}
	if due := s.wake(); !due.IsZero() && !s.now.Before(due) {
		s.probe()
	}
}

func (s *subscriber) take(a arrival) {
	u := s.units[0]
	s.show(a.records)
	for _, r := range a.records {
		s.emit(0, r)
	}
	u.Counts.In += uint64(len(a.records))
	u.Counts.Out = u.Counts.In
	if a.watermark != nil {
		s.announce(a.watermark)
	}
	s.changed = s.changed || !proto.Equal(s.taken, a.after)
	s.taken = a.after
}

// probe shows that we are alive, and finds out what was lost on the way to us.
func (s *subscriber) probe() {
	if s.heard.Before(s.probed) {
		s.host = "" // the channel may have moved
	}
	s.probed = s.now
	m := s.request()
	if m.Probe, m.Leaving = !s.finished, s.farewells > 0; m.Leaving {
		s.farewells--
	}
	s.send(m)
	if s.finished {
		return
	}
	if s.now.Sub(s.heard) >= silentAfter {
		s.connected, s.reported = false, nil
		s.waiting = fmt.Sprintf("%s does not answer; see `wlsp2p status %[1]s`", m.Topology)
	}
	if s.gone && s.now.Sub(s.delivered) >= quietAfter && len(s.queue) == 0 && !s.still() {
		s.announce(&wire.Watermark{Idle: true})
	}
}

func (s *subscriber) request() *wire.Subscribe {
	head, stream := s.place.Head, s.stage.Subscribes()
	m := &wire.Subscribe{
		Reader: &wire.Reader{
			Topology: head.Name, Incarnation: head.Incarnation, Life: head.Life, Revision: head.Revision,
			Stage: s.stage.Name, Peer: s.self.Peer, Instance: s.ID, Attempt: s.attempt,
		},
		Topology: stream.Topology, Operator: stream.Operator, Timed: s.stage.Timed,
		Need:   &wire.Selection{Port: stream.Port, Filter: stream.Need.Filter, Fields: stream.Need.Fields},
		Serial: s.latest.Serial, Received: s.latest.Offset, Host: s.host,
	}
	if s.durable.Serial == m.Serial {
		m.Committed = s.durable.Offset
	}
	return m
}

func (s *subscriber) send(m *wire.Subscribe) {
	s.post(wire.Address{Peer: s.self.Peer, Actor: wire.PeerActor}, m)
}

func (s *subscriber) seal(c *wire.Change) {
	s.sealing, c.Unit.Checkpoint = s.taken, wire.Encode(s.taken)
	s.sealsEnd = c.Unit.Ended
}

func (s *subscriber) sealed() {
	moved := s.sealing.Offset != s.durable.Offset
	if s.durable = s.sealing; s.sealsEnd {
		s.farewells = farewells
		s.probe()
	} else if moved && s.latest.Serial != "" {
		s.send(s.request())
	}
}

func (s *subscriber) busy() bool { return false }

func (s *subscriber) wake() time.Time {
	switch {
	case s.failure != "" || s.units[0].Ended && s.farewells == 0:
		return time.Time{}
	case s.probed.IsZero():
		return s.now
	case s.latest.Serial == "" && s.waiting == "":
		return s.probed.Add(seekEvery)
	}
	return s.probed.Add(probeEvery)
}
