package estimate

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const (
	beat = 500 * time.Millisecond
	ms   = time.Millisecond
	mbit = 125_000.0
)

// A path is a link with one bottleneck, and a sender that keeps at most a stream's window in it.
type path struct {
	Estimator
	now       time.Duration
	roundTrip time.Duration
	bandwidth float64
	demand    float64
	stall     func() time.Duration // what a busy CPU adds

	queued, delivered float64
}

func newPath(roundTrip time.Duration, bandwidth float64) *path {
	return &path{Estimator: Estimator{Window: 3*beat + beat/2}, roundTrip: roundTrip, bandwidth: bandwidth, stall: func() time.Duration { return 0 }}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// run lets time pass, and returns how often the figures changed.
func (p *path) run(d time.Duration) (changes int) {
	for end := p.now + d; p.now < end; {
		p.now += beat
		offered := p.queued + p.demand*beat.Seconds()
		passed := min(offered, p.bandwidth*beat.Seconds())
		p.queued, p.delivered = min(offered-passed, MaxTrain), p.delivered+passed
		if p.Add(Sample{
			At: p.now, RoundTrip: p.roundTrip + seconds(p.queued/p.bandwidth) + p.stall(), Late: p.stall(),
			PeerAt: p.now - p.roundTrip/2, Delivered: uint64(p.delivered),
		}) {
			changes++
		}
	}
	return changes
}

func (p *path) train(size int) (Train, error) {
	return Train{Took: p.roundTrip + seconds((p.queued+float64(size))/p.bandwidth), Gap: seconds(float64(size) / Gaps / p.bandwidth)}, nil
}

// probe runs one, if one is due.
func (p *path) probe() bool {
	probe, due := p.Due(p.now)
	if due {
		found, _ := probe.Run(p.train)
		p.Found(p.now, found)
	}
	return due
}

func between(t *rapid.T, name string, least, most time.Duration) time.Duration {
	return time.Duration(rapid.Int64Range(int64(least), int64(most)).Draw(t, name)) &^ 1 // so that it has exact halves
}

// near allows for the steps in which figures move.
func near[T time.Duration | float64](got, want T) bool {
	return math.Abs(float64(got-want)) <= float64(max(got, want))/3
}

func TestALinkThatTurnsSlowShowsWithinTwoSeconds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := newPath(between(t, "round trip", 4*ms, 40*ms), 1000*mbit)
		p.demand = rapid.Float64Range(0, mbit).Draw(t, "demand")
		if p.run(beat) != 1 || p.shown.Delay != p.roundTrip/2 {
			t.Fatalf("the first heartbeat gives %+v", p.shown)
		}
		p.run(10 * time.Second)
		p.roundTrip = between(t, "slow round trip", 100*ms, 600*ms)
		if p.run(2 * time.Second); p.shown.Delay != p.roundTrip/2 || p.shown.Queue != 0 || p.shown.Bandwidth != 0 {
			t.Fatalf("it shows %+v", p.shown)
		}
		if changes := p.run(time.Minute); changes > 0 {
			t.Fatalf("a steady link changed %d times", changes)
		}
	})
}

func TestOurOwnTrafficShowsAsAQueueAndGivesTheBandwidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := newPath(between(t, "round trip", 4*ms, 100*ms), rapid.Float64Range(mbit, 50*mbit).Draw(t, "bandwidth"))
		p.run(5 * time.Second)
		p.demand = p.bandwidth * rapid.Float64Range(2, 10).Draw(t, "overload")
		p.run(6 * time.Second)
		if f := p.shown; f.Delay != p.roundTrip/2 || !near(f.Queue, seconds(p.queued/p.bandwidth)/2) || !near(f.Bandwidth, p.bandwidth) {
			t.Fatalf("full, it shows %+v", f)
		}
		p.demand = 0
		if p.run(6 * time.Second); p.shown.Queue != 0 || !near(p.shown.Bandwidth, p.bandwidth) {
			t.Fatalf("idle again, it shows %+v", p.shown)
		}
		p.demand, p.bandwidth = 3*p.bandwidth, 100*p.bandwidth
		if p.run(4 * time.Second); p.shown.Bandwidth != 0 {
			t.Fatalf("widened, it shows %+v", p.shown)
		}
	})
}

func TestAProbeTellsASlowLinkFromAFullOne(t *testing.T) {
	p := newPath(10*ms, 1000*mbit)
	p.demand = 20 * mbit
	p.run(5 * time.Second)
	p.probe()
	p.roundTrip = 300 * ms
	if p.run(3 * time.Second); p.shown.Queue == 0 || !p.probe() {
		t.Fatalf("with much in flight it shows %+v, or asks for no probe", p.shown)
	}
	if p.run(beat); p.shown.Delay != 150*ms || p.shown.Queue != 0 || p.shown.Bandwidth != 0 {
		t.Errorf("after the probe it shows %+v", p.shown)
	}
}

func TestThePeersTrafficIsNoDelay(t *testing.T) {
	e := Estimator{Window: 3 * beat}
	for i := range time.Duration(20) {
		s := Sample{At: i * beat, PeerAt: i * beat, RoundTrip: 10 * ms, Received: uint64(i) * mbit / 2, Peer: Capacity{Bandwidth: mbit}}
		if i > 8 {
			s.RoundTrip = 400 * ms
		}
		e.Add(s)
	}
	if e.shown.Delay != 5*ms || e.shown.Queue != 0 {
		t.Errorf("it shows %+v", e.shown)
	}
}

func TestABusyCPUMakesNoLinkSlowOrThin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := newPath(200*time.Microsecond, 10_000*mbit)
		p.demand = rapid.Float64Range(0, 100*mbit).Draw(t, "demand")
		p.run(5 * time.Second)
		usual := between(t, "stall", ms, 300*ms)
		p.stall = func() time.Duration { return between(t, "one stall", usual, 2*usual-1) }
		if p.run(20 * time.Second); p.shown.Delay > ms || p.shown.Queue > 0 || p.shown.Bandwidth > 0 {
			t.Fatalf("it shows %+v", p.shown)
		}
		found, _ := Probe{}.Run(func(int) (Train, error) { return Train{Took: 20 * usual, Gap: usual}, nil })
		if found.Rate > 0 {
			t.Fatalf("gaps of %s, whatever the size, give %+v", usual, found)
		}
	})
}

func TestProbesFindThinLinksAndCostLittle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		thin := rapid.Bool().Draw(t, "thin")
		p, budget := newPath(between(t, "round trip", 0, 50*ms), rapid.Float64Range(101*mbit, 10_000*mbit).Draw(t, "wide")), 80<<10
		if thin {
			p.bandwidth, budget = rapid.Float64Range(mbit/4, 10*mbit).Draw(t, "bandwidth"), 2*MaxTrain
		}
		p.run(2 * time.Second)
		probe, due := p.Due(p.now)
		trains := 0
		found, _ := probe.Run(func(size int) (Train, error) {
			budget, trains = budget-size, trains+1
			return p.train(size)
		})
		p.Found(p.now, found)
		if !due || budget < 0 || trains > MaxTrains || found.Wide == thin || thin && !near(p.shown.Bandwidth, p.bandwidth) {
			t.Fatalf("%d trains, with %d bytes to spare, found %+v", trains, budget, found)
		}
		probes := 0
		for range 20 * 60 {
			if p.run(beat); p.probe() {
				probes++
			}
		}
		if want := map[bool]int{true: 10, false: 2}[thin]; probes != want {
			t.Fatalf("%d probes in ten minutes, want %d", probes, want)
		}
	})
}

func TestALinkIsFastOnlyUntilSomethingWaitsOnIt(t *testing.T) {
	p := newPath(ms, 1000*mbit)
	if p.run(2 * time.Second); p.Fast() || !p.probe() || !p.Fast() {
		t.Fatal("it should be fast from its first probe on")
	}
	p.bandwidth, p.demand = 5*mbit, 10*mbit
	if p.run(3 * time.Second); p.Fast() {
		t.Error("it is full, and still fast")
	}
	p.demand = 0
	if p.run(time.Minute); !p.probe() || p.Fast() {
		t.Error("a probe should have found it thin")
	}
}

func TestARefusedProbeIsOnlyPutOff(t *testing.T) {
	p := newPath(ms, 1000*mbit)
	refuseFor := func(d time.Duration) (refusals int) {
		for end := p.now + d; p.now < end; p.run(beat) {
			if _, due := p.Due(p.now); due {
				p.Refused(p.now)
				refusals++
			}
		}
		return refusals
	}
	p.run(2 * time.Second)
	p.probe()
	p.run(wideEvery)
	if n := refuseFor(time.Minute); n != 5 || !p.Fast() { // after 0, 2, 6, 14 and 30 s
		t.Fatalf("after %d refusals, fast is %v", n, p.Fast())
	}
	p.roundTrip = 300 * ms
	if n := refuseFor(time.Minute); n != 6 || !p.probes.suspect {
		t.Fatalf("a link that has changed was asked for %d probes in a minute, and suspect is %v", n, p.probes.suspect)
	}
	if p.run(checkEvery); !p.probe() || p.probes.suspect || p.probe() {
		t.Error("one probe that is answered should settle it")
	}
}

func TestUsualGapIgnoresStallsAndBursts(t *testing.T) {
	gaps := [Gaps]time.Duration{0, 0, 0, 5, 5, 5, 900, 0, 5, 5, 5, 5, 700, 5, 5, 5}
	if got := UsualGap(gaps); got != 5 {
		t.Errorf("got %d", got)
	}
}

func TestNoPeerCanMakeTheFiguresAbsurd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e, now := Estimator{Window: 3 * beat}, time.Duration(0)
		for range 100 {
			now += between(t, "pause", 0, time.Second)
			e.Add(Sample{
				At: now, RoundTrip: between(t, "round trip", 0, now), Late: between(t, "late", 0, time.Hour),
				PeerAt: between(t, "its clock", 0, 1<<60), Delivered: rapid.Uint64().Draw(t, "delivered"),
			})
			f := e.shown
			if f.Delay < 0 || f.Queue < 0 || !(f.Traffic >= 0) || math.IsInf(f.Traffic, 0) || f.Bandwidth != 0 && f.Bandwidth < f.Traffic || len(e.samples) > maxSamples {
				t.Fatalf("it shows %+v", f)
			}
		}
	})
}

func TestCongestionCountsInItsOwnDirection(t *testing.T) {
	for inward, want := range map[time.Duration]time.Duration{0: 110 * ms, 100 * ms: 10 * ms} {
		e := Estimator{Window: 3 * beat}
		for i := time.Duration(1); i < 20; i++ {
			s := Sample{At: i * beat, PeerAt: i*beat + time.Hour, RoundTrip: 20 * ms}
			if i > 8 {
				s.RoundTrip, s.PeerAt = 120*ms, s.PeerAt-inward
			}
			e.Add(s)
		}
		if e.shown.Delay != want {
			t.Errorf("with %v more on the way back, it shows %+v", inward, e.shown)
		}
	}
}
