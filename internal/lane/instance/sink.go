package instance

import (
	"math"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A sink commits a position only with the checkpoint that follows its records.
type sink struct {
	*holder
	plainRole
	opener
	writing []lane.Run
	// putOff is a write that waits for a commit of how it begins. The inbox would offer its lanes in
	// another order, which would take another commit, and so on for ever.
	putOff []lane.Run
	// refused holds the next write back until the rejects of the last are committed. A server that
	// keeps the position would pass over those records when they came again.
	refused bool
	rolling rolling

	finishing, finished bool // it has asked for Finish, and been answered

	written int    // bytes, since the last commit
	passed  uint64 // offsets, likewise
}

// trickleEvery is how often a sink commits while its records only trickle. No record
// waits for that commit, but those that records do wait for would queue behind it.
const trickleEvery = 20 * time.Millisecond

// maxTrickle is in offsets, since a few records may be all that a filter leaves of a full outbox.
const maxTrickle = 256

func (s *sink) seal(c *wire.Change) {
	s.written, s.passed = 0, 0
	s.rolling.seal(c)
}

// trickles reports whether the origins have room to wait for a commit. A buffer may have very little.
func (s *sink) trickles() bool {
	buffered := func(feed plan.Feed) bool { return feed.Origin.Buffer != nil }
	return s.written > 0 && s.written < s.Limits.Batch && s.passed < maxTrickle && !slices.ContainsFunc(s.stage.Feeds, buffered)
}

func (s *sink) advance(runs ...lane.Run) {
	for _, run := range runs {
		s.passed += run.To.Offset - run.From
		for n := range run.Records {
			s.written += run.Records[n].Size()
		}
	}
	s.holder.advance(runs...)
}

// mayWait reports whether the next commit may be put off. A successor would repeat
// what is not committed, so it is not while any may be on its way.
func (s *sink) mayWait() bool {
	return s.trickles() && !s.refused && !s.units[0].Ended && s.failure == "" &&
		!s.still() && !slices.ContainsFunc(s.place.Head.Plan.Instances, (*wire.Instance).GetStandby)
}

// steadyGap is the longest time between the records of a steady trickle.
const steadyGap = 3 * time.Second

// haste lets a file's commits wait for the sync that the next record of a steady trickle brings.
// A server would get again all that is not committed, and a file source's room may run out meanwhile.
func (s *sink) haste() haste {
	if s.refused && s.inbox.Pending() {
		return awaited
	}
	rereadable := func(feed plan.Feed) bool { return feed.Origin.Rereadable() }
	if s.mayWait() && s.now.Sub(s.commitAt) < steadyGap && s.stage.Connector().UsesFiles() && !slices.ContainsFunc(s.stage.Feeds, rereadable) {
		return patient
	}
	return usual
}

func (s *sink) step(_ wire.Address, msg any) {
	switch m := msg.(type) {
	case Opened:
		s.opener.step(s.holder, m)
		s.putOff, s.writing = s.writing, nil
	case *wire.Page:
		s.restore(m)
	case Rolled:
		s.rolling.underWay = false
		s.progressed(work.Progress(m))
	case Finished:
		s.finished = true
	case Wrote:
		u, done := s.units[0], without(s.writing, m.Left)
		first, refused := 0, m.Refused
		for _, run := range s.writing { // a refusal is final even in an offset that must be written again
			for ; len(refused) > 0 && refused[0].Record < first+len(run.Records); refused = refused[1:] {
				if u.Counts.Errors, s.changed = u.Counts.Errors+1, true; s.stage.Op.KeepErrors {
					s.setAside(s.reject(run.Records[refused[0].Record-first], refused[0].Cause))
				}
			}
			first += len(run.Records)
		}
		for _, run := range done {
			u.Counts.In += uint64(len(run.Records))
		}
		u.Checkpoint, s.rolling.wroteAt = m.Checkpoint, s.now
		s.progressed(m.Progress)
		s.log(m.Logs)
		s.advance(done...)
		s.refused = len(m.Refused) > 0 && s.stage.Op.KeepErrors && s.stage.Connector().Networked()
		if m.Failure != "" {
			s.failOn(firstLeft(s.writing, m.Left), m.Failure)
		}
		s.writing = nil
	}
}

// firstLeft returns the first of the last records of runs, or nil if those are none.
func firstLeft(runs []lane.Run, left int) []byte {
	if records := recordsOf(runs); 0 < left && left <= len(records) {
		return records[len(records)-left].Data
	}
	return nil
}

// without returns the whole offsets of runs that come before their last records.
func without(runs []lane.Run, records int) []lane.Run {
	for records > 0 {
		last := runs[len(runs)-1]
		runs, records = runs[:len(runs)-1], records-len(last.Records)
		if records >= 0 {
			continue
		}
		if part, ok := last.Before(last.Records[-records].Offset); ok {
			runs = append(runs, part)
		}
	}
	return runs
}

// placesOf returns what a network sink knows the records of runs by.
func (s *sink) placesOf(runs []lane.Run) (places []work.Place) {
	if !s.stage.Connector().Networked() {
		return nil
	}
	for _, run := range runs {
		at := work.Place{Lane: s.place.Lineage(run.Lane), Epoch: run.To.Epoch}
		for n, call := range run.Records {
			if at.Index++; n == 0 || call.Offset != at.Offset {
				at.Offset, at.Index = call.Offset, 0
			}
			places = append(places, at)
		}
	}
	return places
}

func (s *sink) proceed() {
	if s.restores() {
		return
	}
	if s.complete && s.stage.ReplacesFile() && !s.finishing && (!s.rolls() || s.open(s.holder)) {
		s.finishing = true
		s.do(Finish{s.units[0].Checkpoint})
	}
	s.refused = s.refused && !s.settled()
	for s.writing == nil && !s.refused && s.failure == "" && !s.crowded() && !s.units[0].Ended && s.open(s.holder) && !s.awaitsRoll() {
		runs := s.putOff
		if s.putOff = nil; runs == nil {
			runs = s.inbox.Peek(math.MaxInt)
		}
		if len(runs) == 0 {
			if s.inbox.Ended() && !s.updating() {
				s.end()
			}
			return
		}
		if records := recordsOf(runs); len(records) > 0 {
			s.writing = runs
			s.show(records)
			s.preview(records)
			s.do(Write{records, s.placesOf(runs)})
		} else {
			s.advance(runs...)
		}
	}
}

// previewed is how many records a trial shows of each sink.
const previewed = 20

// preview logs what a sink would get, if it stands in for the real one.
func (s *sink) preview(records []record.Record) {
	if !s.stage.Connector().Trial {
		return
	}
	var lines []work.Log
	for _, r := range records[:min(len(records), previewed-int(min(s.units[0].Counts.In, previewed)))] {
		lines = append(lines, work.Log{Level: "info", Text: "would get " + string(r.Data[:min(len(r.Data), record.MaxCause)])})
	}
	s.log(lines)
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

// amend holds a topology's finish back until its file is in place.
func (s *sink) amend(r *wire.Report) {
	r.Ready = s.finished || !s.complete || !s.stage.ReplacesFile()
}

func (s *sink) busy() bool { return s.writing != nil || s.rolling.underWay || s.inbox.Pending() }

// A helper is a barrier, whose output is its input, or a discard, which has none.
type helper struct {
	*holder
	plainRole
}

func (h *helper) proceed() {
	for h.outbox == nil && !h.crowded() || h.outbox != nil && !h.blocked() && !h.units[0].Ended { // a peer may join `place.each` too late
		runs := h.inbox.Peek(math.MaxInt)
		if len(runs) == 0 {
			break
		}
		for _, run := range runs {
			for _, call := range run.Records {
				h.emit(0, call.Record)
			}
			h.passMarker(run)
		}
		h.advance(runs...)
	}
	if h.inbox.Ended() && !h.updating() {
		h.end()
	} else if h.stage.Timed && !h.updating() {
		h.announce(h.follow())
	}
}

func (h *helper) step(wire.Address, any) {}
func (h *helper) busy() bool             { return false }
func (h *helper) wake() time.Time        { return time.Time{} }
