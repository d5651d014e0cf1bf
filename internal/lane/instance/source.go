package instance

import (
	"bytes"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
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
}

func (o *opener) step(h *holder, m Opened) {
	o.answered = true
	if u := h.units[0]; !bytes.Equal(u.Checkpoint, m.Checkpoint) {
		u.Checkpoint, h.changed = m.Checkpoint, true
	}
}

// open reports whether the connector may be used.
func (o *opener) open(h *holder) bool {
	if !o.asked {
		o.asked = true
		h.do(Open{h.units[0].Checkpoint})
	}
	o.durable = o.durable || o.answered && h.settled()
	return o.durable
}

// A source turns chunks into a lane.
type source struct {
	*holder
	opener
	reading   bool
	exhausted bool
	counts    *wire.Counts // of all that was read

	marks  []*wire.Unit // places to resume from, once all before them is acknowledged
	marked time.Time
}

func newSource(h *holder) *source { return &source{holder: h, counts: h.units[0].Counts} }

func (s *source) step(msg any) {
	origin, u := s.origins[0], s.units[0]
	switch m := msg.(type) {
	case Opened:
		s.opener.step(s.holder, m)
	case work.Chunk:
		s.reading = false
		s.log(m.Logs)
		if len(m.Records) == 0 {
			return
		}
		s.show(m.Records)
		for _, r := range m.Records {
			origin.Append(r)
		}
		s.counts = s.counts.Plus(&wire.Counts{In: uint64(len(m.Records))})
		s.counts.BytesDone, s.counts.BytesTotal = m.Done, m.Total
		count(s.counts, m.Records...)
		if s.stores() {
			u.Checkpoint, u.Counts, s.changed = m.Checkpoint, s.counts, true
		} else {
			s.mark(m.Checkpoint)
		}
	case Exhausted:
		s.reading, s.exhausted = false, true
		if s.stage.Rereadable() {
			origin.End()
			s.counts = s.counts.Plus(nil)
			s.counts.BytesDone = max(s.counts.BytesDone, s.counts.BytesTotal)
			s.marks = append(s.marks, &wire.Unit{Next: origin.Next(), Ended: true, Counts: s.counts})
		}
	}
}

// mark notes a place to resume from. A script's checkpoints may be large, and
// then the latest replaces the one before.
func (s *source) mark(checkpoint []byte) {
	if n := len(s.marks); n > 1 && n*len(checkpoint) > s.Limits.Outbox {
		s.marks = s.marks[:n-1]
	}
	s.marks = append(s.marks, &wire.Unit{Next: s.origins[0].Next(), Checkpoint: checkpoint, Counts: s.counts})
}

func (s *source) proceed() {
	origin := s.origins[0]
	if due := s.wake(); !due.IsZero() && !s.now.Before(due) {
		s.commitMark()
	}
	// A lane that has ended never begins a new epoch, so its end waits until no
	// record is in this outbox alone.
	if s.exhausted && !s.stage.Rereadable() && (s.stores() || origin.Floor() == origin.Next()) {
		s.end()
	}
	needed := !s.updating() || s.stage.Rereadable() && origin.Next() < s.place.Cut(s.units[0].Name)
	if needed && !s.exhausted && !origin.Ended() && s.failure == "" && s.open(s.holder) && !s.reading && !s.outbox.Full() {
		s.reading = true
		s.do(Read{})
	}
}

// commitMark moves the unit to the last mark that is acknowledged.
func (s *source) commitMark() {
	u := s.units[0]
	for len(s.marks) > 0 && s.marks[0].Next <= s.origins[0].Floor() {
		mark := s.marks[0]
		s.marks = s.marks[1:]
		u.Floor, u.Next, u.Ended, u.Counts = mark.Next, mark.Next, mark.Ended, mark.Counts
		if !mark.Ended {
			u.Checkpoint = mark.Checkpoint
		}
	}
	s.marked, s.changed = s.now, true
}

// busy is true while a mark waits, so that a failed topology's counts are final.
func (s *source) busy() bool { return !s.wake().IsZero() }

func (s *source) wake() time.Time {
	switch origin := s.origins[0]; {
	case len(s.marks) == 0 || s.marks[0].Next > origin.Floor():
		return time.Time{}
	case s.exhausted && origin.Floor() == origin.Next():
		return s.now
	}
	return s.marked.Add(markEvery)
}
