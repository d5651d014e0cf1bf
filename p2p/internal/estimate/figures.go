package estimate

import "time"

// Figures are a link's reported measurements. Delays are for one way, and rates are
// in bytes a second.
type Figures struct {
	Delay, Queue       time.Duration
	Bandwidth, Traffic float64
}

// Figures returns the estimate as of its last big change, and whether there is one.
// Each change wakes every reader of the directory, so a steady link has none.
func (e *Estimator) Figures() (Figures, bool) { return e.shown, len(e.samples) > 0 }

func (e *Estimator) show() (changed bool) {
	old, now := e.shown, Figures{Delay: e.delay, Queue: e.queue / 2, Traffic: e.out}
	if e.capacity.Bandwidth > 0 {
		now.Bandwidth = max(e.capacity.Bandwidth, e.out)
	}
	changed = len(e.samples) == 1 ||
		apart(old.Delay, now.Delay, time.Millisecond, 5) || apart(old.Queue, now.Queue, 10*time.Millisecond, 3) ||
		apart(old.Bandwidth, now.Bandwidth, 0, 3) || apart(old.Traffic, now.Traffic, 8<<10, 3)
	if changed {
		e.shown = now
	}
	return changed
}

// apart reports whether a and b differ by more than least, and by more than one part of the greater.
func apart[T time.Duration | float64](a, b, least, parts T) bool {
	return max(a-b, b-a) > max(least, max(a, b)/parts)
}
