package estimate

// A probe is a few packet trains of growing size. The pieces of a train leave together,
// and arrive as far apart as the link's narrowest part puts them.

import (
	"slices"
	"time"
)

// A train has Gaps+1 pieces, and a size that counts all but the first.
const (
	Gaps      = 16
	MinTrain  = 16 << 10
	MaxTrain  = 256 << 10 // what a stream may send before it must hear from its reader
	MaxTrains = 5         // in a probe
)

const (
	// A train must last this long to be believed, and three round trips, since TCP
	// takes those to come up to speed.
	longEnough = 100 * time.Millisecond
	tooLong    = 1500 * time.Millisecond // to send a longer one

	// A link is wide if it passes this much at this rate. Less might be a shaper's burst.
	wideTrain = 64 << 10
	wideRate  = 12.5e6

	// A thin link can seem wide while a long queue on it drains, but never this fast.
	fastRate = 2.5e6
)

const (
	firstProbe = time.Second // after linking, when the peers know whether they are near
	retryDoubt = 2 * time.Second
	checkEvery = 10 * time.Second // at most, on suspicion
	thinEvery  = time.Minute      // traffic avoids a thin link, so only a probe sees it recover
	wideEvery  = 5 * time.Minute

	thriftyEvery = 2 * time.Hour
)

// A Train is the timing of one packet train.
type Train struct {
	Took time.Duration // from sending it to the answer
	Gap  time.Duration // as UsualGap gives it
}

// UsualGap returns the mean of the middle half of gaps. That leaves
// out both a stall and the burst that follows it.
func UsualGap(gaps [Gaps]time.Duration) (mean time.Duration) {
	slices.Sort(gaps[:])
	for _, gap := range gaps[Gaps/4 : Gaps*3/4] {
		mean += gap
	}
	return mean / (Gaps / 2)
}

// A Finding is the result of a probe, in bytes a second. The zero one is of a probe that did not get through.
type Finding struct {
	Rate    float64 // 0 unless it is sure
	AtLeast float64
	Seems   float64 // by the gaps of the longest train, if it came to that and was not sure
	Wide    bool    // too wide for a probe to measure
	Fast    bool    // and its last train came at fastRate, even with the round trip
}

// A Probe is what is needed to probe one link.
type Probe struct{ roundTrip, noise time.Duration }

// Run calls send for each train. A rate is sure once two trains in a row agree on it:
// gaps that are the CPU's doing do not grow with the pieces.
func (p Probe) Run(send func(size int) (Train, error)) (Finding, error) {
	enough := max(longEnough, 3*p.roundTrip)
	var last float64
	for size := MinTrain; ; size = min(2*size, MaxTrain) {
		train, err := send(size)
		if err != nil {
			return Finding{}, err
		}
		took, spread := max(train.Took-p.roundTrip, time.Microsecond), max(Gaps*train.Gap, time.Microsecond)
		found, rate := Finding{AtLeast: float64(size) / took.Seconds()}, float64(size)/spread.Seconds()
		switch {
		case spread >= enough && train.Gap > p.noise && !apart(rate, last, 0, 4):
			found.Rate = max(rate, found.AtLeast)
			return found, nil
		case size >= wideTrain && found.AtLeast >= wideRate, size == MaxTrain && took < enough:
			found.Wide, found.Fast = true, float64(size) >= fastRate*train.Took.Seconds()
			return found, nil
		case size == MaxTrain:
			found.Seems = rate
			return found, nil
		case took > tooLong:
			return found, nil
		case took < enough/8:
			size *= 2
		}
		last = rate
	}
}

// A schedule says when a link is probed.
type schedule struct {
	next      time.Duration
	doubt     time.Duration // the pause after the last probe, if that found nothing
	probedAt  time.Duration
	suspect   bool          // the link seems to have changed
	checkedAt time.Duration // when it was last probed on suspicion
	refusedAt time.Duration
	refusal   time.Duration // the pause after that, unless a probe has been answered since
}

// backOff returns the pause that follows one of some length, which is 0 at first.
func backOff(last time.Duration) time.Duration { return min(max(2*last, retryDoubt), wideEvery) }

func (s *schedule) checks(now time.Duration) bool {
	return s.suspect && (s.checkedAt == 0 || now-s.checkedAt >= checkEvery)
}

// Due returns a probe, if one is due. A link that traffic surely fills needs none.
func (e *Estimator) Due(now time.Duration) (Probe, bool) {
	routine := now >= max(e.probes.next, firstProbe) && (!e.full || e.probes.doubt > 0)
	if e.Thrifty && e.probes.probedAt > 0 && e.capacity.Bandwidth == 0 && (e.probes.doubt == 0 || e.probes.doubt > 4*retryDoubt) {
		routine = now >= e.probes.probedAt+thriftyEvery
	}
	waited, pause := now-e.probes.refusedAt, e.probes.refusal
	due := routine && waited >= pause || e.probes.checks(now) && waited >= min(pause, checkEvery)
	return Probe{e.roundTrip, e.noise}, due && !e.Young()
}

// Refused notes that the peer has turned a probe away. That says nothing of the link, so the probe is only put off.
func (e *Estimator) Refused(now time.Duration) {
	e.probes.refusedAt, e.probes.refusal = now, backOff(e.probes.refusal)
}

// Found takes the result of a probe, and reports whether the Figures have changed.
func (e *Estimator) Found(now time.Duration, f Finding) bool {
	s := &e.probes
	s.probedAt, s.refusal, e.fast = now, 0, f.Fast
	if s.checks(now) || e.queue > 0 {
		s.suspect, s.checkedAt, e.capacity.Proven = false, now, max(f.Rate, f.AtLeast, f.Seems)
	}
	if max(f.AtLeast, e.capacity.Proven) > 1.5*e.capacity.Bandwidth {
		e.capacity.Bandwidth = 0
	}
	switch {
	case f.Rate > 0:
		e.capacity.Bandwidth, e.measuredAt = f.Rate, now
		s.next, s.doubt = now+thinEvery, 0
	case f.Wide:
		s.next, s.doubt = now+wideEvery, 0
	default:
		s.doubt = backOff(s.doubt)
		s.next = now + s.doubt
	}
	return e.show()
}
