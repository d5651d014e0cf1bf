package plan

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/eventtime"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const clockSuffix = "#clock"

// ClockOf returns the stage that gives s's output its event time, or nil.
func (g *Graph) ClockOf(s *Stage) *Stage { return g.Stage(s.Name + clockSuffix) }

// Stamps reports whether s is a source that works out its own watermark. That
// takes a file, and a rule that does not look at the wall clock.
func (s *Stage) Stamps() bool { return s.Rereadable() && s.Op.Time != nil && s.Op.Time.Idle == 0 }

// Live reports whether s may fall silent before its end: whether some of what it
// handles comes from anything but a file.
func (s *Stage) Live() bool { return s.live }

// Table reports whether s must read an input to its end before its others.
func (s *Stage) Table(input string) bool {
	return s.Step() != nil && slices.Contains(s.Step().Tables(), input)
}

// EventTimers reports whether the timers of s's keys go by event time.
func (s *Stage) EventTimers() bool {
	return s.Step() != nil && s.Step().Timed() || s.Kind == Keyed && s.Script() != nil && s.Script().EventTimers
}

// Changes reports whether s is the source of a table that is read again.
func (s *Stage) Changes() bool { return s.Kind == Source && s.Op.Source.IsTable() }

// Whole reports whether a join that stands at a position in a table's lane from s may look rows up.
func (s *Stage) Whole(at *wire.Position) bool {
	return at.GetEnded() || s.Changes() && at.GetWatermark().GetKnown()
}

// markTimed finds the operators whose event time some window waits for.
func markTimed(operators []*Stage) {
	for _, s := range slices.Backward(operators) {
		s.Timed = slices.ContainsFunc(s.readers, func(e edge) bool {
			return !e.to.Table(s.Name) && (e.to.EventTimers() || e.to.Timed && e.to.Op.Time == nil)
		})
	}
}

// needsClock reports whether a stage behind s must give its records their watermark.
func (s *Stage) needsClock() bool {
	if s.Op.Time != nil {
		return !s.Stamps() && len(s.readers) > 0
	}
	return s.Kind == Source && s.Timed && s.Subscribes() == nil // a channel brings its own
}

// TimeSetting returns what `time:` says of the output of s's operator, which must have it.
func (g *Graph) TimeSetting(s *Stage) eventtime.Setting {
	t := s.Op.Time
	return eventtime.Setting{Field: t.Field, Format: t.Format, Zone: cmp.Or(t.TZ, g.Topology.TZ), Lateness: t.Lateness, Adaptive: t.Adaptive}
}

// Scans reports whether s is a file whose times are read ahead, so that its
// windows can close as it goes and yet none of its records is late.
func (s *Stage) Scans() bool { return s.Stamps() && s.Timed && s.Op.Time.Adaptive }

// Upstream lists the stages whose records can reach s.
func (g *Graph) Upstream(s *Stage) (stages []*Stage) {
	reaches := map[*Stage]bool{s: true}
	for _, other := range slices.Backward(g.Stages) {
		if slices.ContainsFunc(other.readers, func(e edge) bool { return reaches[e.to] }) {
			reaches[other], stages = true, append(stages, other)
		}
	}
	return stages
}

// KeepsLate reports whether s is a step whose late records nothing reads, so that they go to the ledger.
func (s *Stage) KeepsLate() bool {
	return s.Step() != nil && s.Step().DropsLate() && !slices.ContainsFunc(s.readers, func(e edge) bool { return e.port == record.LatePort })
}

// OpensQuery reports whether s takes a stream's records into a query that keeps the late ones.
func (g *Graph) OpensQuery(s *Stage) bool {
	return s.Step() != nil && s.Step().Stream != "" && s.Op.Of != "" &&
		slices.ContainsFunc(g.Stages, func(part *Stage) bool { return cmp.Or(part.Op.Of, part.Name) == s.Op.Of && part.KeepsLate() })
}
