package plan

import "slices"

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

// markTimed finds the operators whose event time some window waits for.
func markTimed(operators []*Stage) {
	for _, s := range slices.Backward(operators) {
		s.Timed = slices.ContainsFunc(s.readers, func(e edge) bool {
			return !e.to.Table(s.Name) && (e.to.Step() != nil && e.to.Step().Timed() || e.to.Timed && e.to.Op.Time == nil)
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
