package instance

import (
	"math"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A sink commits a position only with the checkpoint that follows its records.
type sink struct {
	*holder
	opener
	writing []lane.Run
}

func (s *sink) step(msg any) {
	switch m := msg.(type) {
	case Opened:
		s.opener.step(s.holder, m)
	case Wrote:
		u := s.units[0]
		for _, run := range s.writing {
			u.Counts.In += uint64(len(run.Records))
		}
		u.Counts.Out, u.Checkpoint = u.Counts.In, m.Checkpoint
		s.log(m.Logs)
		s.advance(s.writing...)
		s.writing = nil
	}
}

func (s *sink) proceed() {
	for s.writing == nil && s.failure == "" && !s.units[0].Ended && s.open(s.holder) {
		runs := s.inbox.Peek(math.MaxInt)
		if len(runs) == 0 {
			if s.inbox.Ended() && !s.updating() {
				s.end()
			}
			return
		}
		if records := recordsOf(runs); len(records) > 0 {
			s.writing = runs
			s.show(records)
			s.do(Write{records})
		} else {
			s.advance(runs...)
		}
	}
}

// recordsOf returns the records of runs, as if from one main output.
func recordsOf(runs []lane.Run) []record.Record {
	n := 0
	for _, run := range runs {
		n += len(run.Records)
	}
	records := make([]record.Record, 0, n)
	for _, run := range runs {
		for _, call := range run.Records {
			call.Port = ""
			records = append(records, call.Record)
		}
	}
	return records
}

func (s *sink) busy() bool      { return s.writing != nil || s.inbox.Pending() }
func (s *sink) wake() time.Time { return time.Time{} }

// A helper is a barrier, whose output is its input, or a discard, which has none.
type helper struct{ *holder }

func (h *helper) proceed() {
	for h.outbox == nil || !h.blocked() {
		runs := h.inbox.Peek(math.MaxInt)
		if len(runs) == 0 {
			break
		}
		for _, run := range runs {
			for _, call := range run.Records {
				h.emit(0, call.Record)
			}
		}
		h.advance(runs...)
	}
	if h.inbox.Ended() && !h.updating() {
		h.end()
	} else if h.stage.Timed && !h.updating() {
		h.announce(h.follow())
	}
}

func (h *helper) step(any)        {}
func (h *helper) busy() bool      { return false }
func (h *helper) wake() time.Time { return time.Time{} }
