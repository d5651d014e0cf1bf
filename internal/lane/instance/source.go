package instance

import (
	"bytes"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/eventtime"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// markEvery is how often a source whose records are not stored commits its position.
// Nothing waits for that; it only shortens the reading after a restart.
const markEvery = 200 * time.Millisecond

// An opener opens a holder's connector. The checkpoint that it starts from is
// committed before any record moves, so that a restart knows the file's
// fingerprint, or how long it was before we appended to it.
type opener struct {
	asked, answered, durable bool
	state                    map[string][]byte // for Open
}

func (o *opener) step(h *holder, m Opened) {
	o.answered, o.durable = true, false
	if !h.stage.Rereadable() { // which shows only by its first chunk that it can be read
		h.works()
	}
	if u := h.units[0]; !bytes.Equal(u.Checkpoint, m.Checkpoint) {
		u.Checkpoint, h.changed = m.Checkpoint, true
	}
}

// open reports whether the connector may be used.
func (o *opener) open(h *holder) bool {
	if !o.asked {
		o.asked = true
		h.do(Open{h.units[0].Checkpoint, h.units[0].Counts.GetIn(), h.clockOf(ownClock), o.state})
		o.state = nil
	}
	o.durable = o.durable || o.answered && h.settled()
	return o.durable
}

// A source turns chunks into a lane.
type source struct {
	stamper
	plainRole
	opener
	acks      acks
	senders   urgency
	reading   bool
	arrived   *work.Chunk // what the last Read gave, until it is taken
	exhausted bool
	counts    *wire.Counts // of all that was read
	clock     *wire.Clock  // likewise
	forecast  *eventtime.Forecast

	fields []string // the only ones that are read of its records, or nil
	begun  bool

	marks  []*wire.Unit // places to resume from, once all before them is acknowledged
	marked time.Time
	unread []*wire.Reject // that wait for a mark to pass their offsets
}

func newSource(h *holder) *source {
	return &source{stamper: newStamper(h), counts: h.units[0].Counts, clock: h.clockOf(ownClock), fields: h.place.FieldsRead(h.stage)}
}

func (s *source) step(_ wire.Address, msg any) {
	origin := s.origins[0]
	switch m := msg.(type) {
	case Opened:
		s.opener.step(s.holder, m)
		s.forecast = m.Forecast
	case work.Chunk:
		s.arrived = &m
		s.senders.arrive(s.now, len(m.Records), m.Awaited)
		s.works()
	case Acknowledged:
		s.acks.sending = false
	case Exhausted:
		s.reading, s.exhausted = false, true
		s.works()
		if s.stage.Rereadable() {
			origin.End()
			s.counts = s.counts.Plus(nil)
			s.counts.BytesDone = max(s.counts.BytesDone, s.counts.BytesTotal)
			s.marks = append(s.marks, &wire.Unit{Next: origin.Next(), Ended: true, Counts: s.counts})
		}
	}
}

func (s *source) take(chunk work.Chunk) {
	s.log(chunk.Logs)
	records, counts, rejects := chunk.Records, s.counts.Plus(nil), s.rejectsOf(chunk)
	if s.wall.ahead > 0 && s.stores() {
		for n := range records {
			records[n].Time = s.wall.arrival(records[n].Time)
		}
	}
	if s.stage.Stamps() {
		s.clock = proto.CloneOf(s.clock) // a mark has the last
		for n := range records {
			timed, err := s.stamp(s.clock, &records[n], records[n].Time, s.clock.Reading().At(), counts)
			if s.forecast != nil {
				s.forecast.Pass(s.clock, records[n].Time, timed)
			} else if timed {
				s.rule.SeeFinite(s.clock, records[n].Time)
			}
			if err == nil {
				continue
			}
			refused, ok := s.refuse(&records[n], counts.In+uint64(n)+1, err)
			if !ok {
				records = records[:n]
				break
			}
			if refused != nil {
				refused.Offset, rejects = s.origins[0].Next()+uint64(n), append(rejects, refused)
			}
		}
		chunk.Watermark = s.clock.Reading()
	}
	if chunk.Narrow { // a tap that has just come starts with the next chunk
		s.meter.emit(records, false)
	} else {
		s.show(records)
	}
	s.origins[0].Extend(records)
	s.sample(len(records))
	if chunk.Watermark != nil {
		s.announce(chunk.Watermark)
	}
	// A connector may move on without a record, as when its file is rotated.
	moved := s.stores() && s.stage.Connector() != nil && chunk.Checkpoint != nil && !bytes.Equal(chunk.Checkpoint, s.units[0].Checkpoint)
	if len(records) == 0 && chunk.Watermark == nil && !moved || len(records) < len(chunk.Records) { // its checkpoint is past the one that failed
		return
	}
	counts.In += uint64(len(records))
	counts.BytesDone, counts.BytesTotal = chunk.Done, chunk.Total
	count(counts, records...)
	if s.counts = counts; s.stores() {
		s.units[0].Checkpoint, s.units[0].Counts, s.changed = chunk.Checkpoint, counts, true
		s.setAside(rejects...)
	} else {
		s.unread = append(s.unread, rejects...)
		s.mark(chunk.Checkpoint)
	}
}

// mark notes a place to resume from. A script's checkpoints may be large, and
// then the latest replaces the one before.
func (s *source) mark(checkpoint []byte) {
	if n := len(s.marks); n > 1 && n*len(checkpoint) > s.Limits.Outbox {
		s.marks = s.marks[:n-1]
	}
	mark := &wire.Unit{Next: s.origins[0].Next(), Checkpoint: checkpoint, Counts: s.counts}
	if s.stage.Stamps() {
		mark.Clocks = map[string]*wire.Clock{ownClock: s.clock}
	}
	s.marks = append(s.marks, mark)
}

func (s *source) proceed() {
	origin, halt := s.origins[0], s.place.Head.Halt
	s.exhausted = s.exhausted || halt.Closes() && !s.stage.Rereadable()
	// A chunk that comes during a halt is neither committed nor acknowledged, unless the halt is called off.
	if chunk := s.arrived; chunk != nil && !halt.Pauses() && !origin.Ended() {
		s.arrived, s.reading = nil, false
		if s.take(*chunk); s.stage.Connector().Networked() {
			s.acks.owe(s.holder)
		}
	}
	s.acks.send(s.holder)
	if due := s.wake(); !due.IsZero() && !s.now.Before(due) {
		s.commitMark()
	}
	// A lane that has ended never begins a new epoch, so its end waits until no
	// record is in this outbox alone.
	if s.exhausted && !s.stage.Rereadable() && !halt.Pauses() && (s.stores() || origin.Floor() == origin.Next()) {
		s.end()
	}
	needed := !s.still() || s.updating() && !halt.Pauses() && s.stage.Rereadable() && origin.Next() < s.place.Cut(s.units[0].Name)
	if needed && !s.exhausted && !origin.Ended() && s.failure == "" && s.open(s.holder) && !s.reading && !s.outbox.Full() && !s.crowded() {
		s.reading = true
		s.do(s.nextRead())
	}
}

// nextRead asks for whole records while a tap would show them. So it does at first, since
// they make better messages, and a small file gains nothing.
func (s *source) nextRead() Read {
	s.expireTaps()
	if s.begun && len(s.taps) == 0 {
		return Read{Fields: s.fields}
	}
	s.begun = true
	return Read{}
}

// commitMark moves the unit to the last mark that is acknowledged.
func (s *source) commitMark() {
	u := s.units[0]
	for len(s.marks) > 0 && s.marks[0].Next <= s.origins[0].Floor() {
		mark := s.marks[0]
		s.marks = s.marks[1:]
		u.Floor, u.Next, u.Ended, u.Counts = mark.Next, mark.Next, mark.Ended, mark.Counts
		if !mark.Ended {
			u.Checkpoint, u.Clocks = mark.Checkpoint, mark.Clocks
		}
	}
	s.unread = slices.DeleteFunc(s.unread, func(r *wire.Reject) bool {
		if r.Offset < u.Next {
			s.setAside(r)
		}
		return r.Offset < u.Next
	})
	s.marked, s.changed = s.now, true
}

func (s *source) sealed() {
	if s.stage.Connector().Networked() {
		s.senders.confirm(s.now, s.commitAt)
	}
}

// haste takes a file for a sender that waits, since it is read as fast as the commits behind it allow.
func (s *source) haste() haste {
	if s.senders.urgent(s.now) || s.stage.Rereadable() {
		return awaited
	}
	return usual
}

// busy is true while a mark waits, so that a failed topology's counts are final.
func (s *source) busy() bool { return !s.wake().IsZero() || s.acks.sending }

func (s *source) wake() time.Time {
	switch origin := s.origins[0]; {
	case len(s.marks) == 0 || s.marks[0].Next > origin.Floor():
		return time.Time{}
	case (s.exhausted || s.place.Head.Halt != nil) && origin.Floor() == origin.Next():
		return s.now
	}
	return s.marked.Add(markEvery)
}
