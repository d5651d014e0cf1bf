// Package estimate works out a link's delay and bandwidth from its heartbeats and
// from probes. It has no clock and no network.
//
// A busy CPU makes a link look slow and thin, and never the reverse. So a delay is
// the least of several, bad news must stand out from the machines' own lateness,
// and a bandwidth that is in doubt is unknown.
package estimate

import (
	"cmp"
	"slices"
	"time"
)

const (
	minSamples, maxSamples = 4, 64 // in a window, however seldom or often they come

	// standing is how many bytes must wait on a link to show that it is full. A
	// stream that the link holds back has twice as many in flight.
	standing = 64 << 10

	// A round trip that has grown by this much, for no known reason, is worth a probe.
	suspicious = 20 * time.Millisecond

	bandwidthLasts = 10 * time.Minute // without fresh evidence
)

// A Sample is what one heartbeat says.
type Sample struct {
	At        time.Duration // by our clock
	RoundTrip time.Duration
	Late      time.Duration // how late the timers at both ends last rang, together
	Received  uint64        // bytes that we have read so far

	PeerAt    time.Duration // by the peer's clock
	Delivered uint64        // bytes that the peer had read by then
	Peer      Capacity      // of the way back
}

// Capacity is what is known of one direction of a link, in bytes a second. Zero is unknown.
type Capacity struct {
	Bandwidth float64
	Proven    float64 // by a probe, since the round trip grew
}

// usedUpBy reports whether c is known, and traffic at a rate leaves little of it.
func (c Capacity) usedUpBy(rate float64) bool { return c.Bandwidth > 0 && rate >= 0.75*c.Bandwidth }

// filledBy reports whether traffic at a rate can be why a heartbeat had to wait.
func (c Capacity) filledBy(rate float64, wait time.Duration) bool {
	return c.Proven <= 1.5*rate && (c.usedUpBy(rate) || rate*wait.Seconds() >= 1.5*standing)
}

// An Estimator follows one link. It is not safe for concurrent use.
type Estimator struct {
	Window time.Duration // a delay is the least of those in this time

	// Thrifty says that the link is idle and one of many, so that a probe is repeated only seldom unless it has found a limit.
	Thrifty bool

	samples []Sample
	before  Sample // the one before them, from which rates are taken

	roundTrip time.Duration // of the link without our traffic
	queue     time.Duration
	floor     floor
	delay     time.Duration // the outward part of roundTrip
	noise     time.Duration
	out, in   float64 // bytes a second
	full      bool    // our traffic filled the link at the last sample

	capacity   Capacity
	measuredAt time.Duration // when its bandwidth was
	fast       bool          // as the last probe found it
	probes     schedule

	shown Figures
}

// Young reports whether the link has too few samples yet, so that more are wanted at once.
func (e *Estimator) Young() bool { return len(e.samples) < minSamples }

// Slowest returns the window's longest round trip, with whatever it waited in queues or for lost packets.
func (e *Estimator) Slowest() (most time.Duration) {
	for _, s := range e.samples {
		most = max(most, s.RoundTrip)
	}
	return most
}

// Capacity returns what the peer needs in order to tell our traffic from a slow link.
func (e *Estimator) Capacity() Capacity { return e.capacity }

// Fast reports whether the link is known to carry megabytes a second, and nothing seems to wait on it.
func (e *Estimator) Fast() bool { return e.fast && !e.probes.suspect && e.queue == 0 }

// Add takes a sample, and reports whether the Figures have changed.
func (e *Estimator) Add(s Sample) bool {
	if len(e.samples) == 0 {
		e.before, e.roundTrip = s, s.RoundTrip
	}
	e.samples = append(e.samples, s)
	for len(e.samples) > maxSamples || len(e.samples) > minSamples && s.At-e.samples[0].At >= e.Window {
		e.before, e.samples = e.samples[0], slices.Delete(e.samples, 0, 1)
	}
	e.out = rate(e.before.Delivered, s.Delivered, s.PeerAt-e.before.PeerAt, e.out)
	e.in = rate(e.before.Received, s.Received, s.At-e.before.At, e.in)
	if s.At-e.probes.checkedAt >= checkEvery {
		e.capacity.Proven = 0
	}

	least, most := e.extremes()
	excess, peak := least-e.roundTrip, most-e.roundTrip
	ours, theirs := e.capacity.filledBy(e.out, peak), s.Peer.filledBy(e.in, peak)
	grown := excess > 2*e.noise
	if grown && excess > suspicious && !theirs && !e.capacity.usedUpBy(e.out) {
		e.probes.suspect = true
	}
	e.queue = 0
	switch {
	case excess <= 0, grown && !ours && !theirs:
		e.roundTrip = least
	case grown && ours:
		e.queue = excess
	}
	if e.roundTrip == least {
		e.delay = e.floor.outward(s.At, least, e.inward())
	}
	e.weigh(s.At, e.queue > 4*e.noise && e.out*e.queue.Seconds() >= standing)
	return e.show()
}

// rate returns the bytes a second between two counts, or last if they are too close to tell.
func rate(from, to uint64, took time.Duration, last float64) float64 {
	if took < time.Second || to < from {
		return last
	}
	return float64(to-from) / took.Seconds()
}

// extremes returns the window's shortest and longest round trips, and notes its noise.
func (e *Estimator) extremes() (least, most time.Duration) {
	least, e.noise = e.samples[0].RoundTrip, 0
	for _, s := range e.samples {
		least, most = min(least, s.RoundTrip), max(most, s.RoundTrip)
		e.noise += s.Late / time.Duration(len(e.samples))
	}
	return least, most
}

// inward returns the inbound delay of the window's quickest heartbeat, plus the offset between the clocks.
func (e *Estimator) inward() time.Duration {
	s := slices.MinFunc(e.samples, func(a, b Sample) int { return cmp.Compare(a.RoundTrip, b.RoundTrip) })
	return s.At - s.PeerAt
}

// weigh estimates the bandwidth from the traffic that was delivered.
func (e *Estimator) weigh(now time.Duration, full bool) {
	switch bandwidth := &e.capacity.Bandwidth; {
	case full && e.full: // a probe has had the time between two samples to say otherwise
		*bandwidth, e.measuredAt = e.out, now
	case *bandwidth == 0:
	case e.out > 1.5**bandwidth, now-e.measuredAt > bandwidthLasts:
		*bandwidth, e.probes.suspect = 0, true
	}
	e.full = full
}
