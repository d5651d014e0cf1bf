package lane

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A sender is the outbox of instance 1, with a clock.
type sender struct {
	*Outbox
	origin *Origin
	box    postbox
	now    time.Time
}

func newSender(t *testing.T, operators, instances string, limits Limits) *sender {
	p := plantest.Place(t, plantest.Topology(operators), instances)
	s := &sender{now: time.Unix(1, 0)}
	s.Outbox = NewOutbox(p, p.Instance(1), limits, s.box.post)
	s.origin = s.Resume(&wire.Unit{Name: "in/0"}, nil)
	return s
}

func (s *sender) produce(n int) {
	for range n {
		s.origin.Append(record.Record{Data: fmt.Appendf(nil, `{"k":%d}`, s.origin.Next())})
	}
	s.origin.Release(s.origin.Next())
}

// wait lets time pass, and returns all that was sent.
func (s *sender) wait(d time.Duration) []wire.Mail {
	s.Pump(s.now)
	for end := s.now.Add(d); s.now.Before(end); {
		s.now = s.now.Add(10 * time.Millisecond)
		s.Tick(s.now)
		s.Pump(s.now)
	}
	return s.box.take()
}

// pass answers a batch as its clone would.
func (s *sender) pass(m wire.Mail, each time.Duration) {
	h := m.Body.(Batch).Header
	s.Receipt(s.now, m.To.Peer, &wire.Receipt{Lane: h.Lane, From: h.From, To: h.To, Hop: h.Hop, Sender: h.Via[h.Hop], BusyNs: int64(each) * int64(h.To-h.From)})
}

func TestOnlyReleasedRecordsAreSentAndWithoutDelay(t *testing.T) {
	s := newSender(t, "in:script out:sink<in", "in@a out@b", DefaultLimits)
	s.origin.Append(record.Record{Data: []byte("1")})
	if mail := s.wait(0); len(mail) > 0 {
		t.Fatalf("it sent %v", mail)
	}
	s.origin.Release(1)
	if batches := plantest.Bodies[Batch](s.wait(0)); len(batches) != 1 || len(batches[0].Records) != 1 {
		t.Fatalf("it sent %v", batches)
	}
}

func TestAnOriginTabUntilEveryConsumerHasThem(t *testing.T) {
	s := newSender(t, "in:file x:sink<in y:sink<in", "in@a x@b y@c", Limits{Batch: 1000, Outbox: 800})
	s.produce(11)
	s.wait(0)
	for _, c := range []struct {
		peer   string
		sender uint64
		full   bool
	}{{"b", 2, true}, {"b", 3, true} /* in y's name */, {"c", 3, false}} {
		s.Ack(c.peer, &wire.Ack{Lane: "in/0", Sender: c.sender, Offset: 11})
		if s.wait(0); s.Full() != c.full {
			t.Errorf("after %v, Full is %v", c, s.Full())
		}
	}
}

func TestTheWindowGrowsWithTheWidestStageUpToHalfAnInbox(t *testing.T) {
	limits := Limits{Batch: 100, Outbox: 4000, Inbox: 20_000}
	for clones, want := range map[int]int{1: 4000, 2: 4000, 4: 8000, 20: 10_000} {
		instances := "in@a out@a"
		for n := range clones {
			instances += fmt.Sprintf(" s@p%d", n)
		}
		s := newSender(t, "in:file s:pure<in out:sink<s", instances, limits)
		for !s.Full() {
			s.produce(1)
		}
		if s.Bytes() < want || s.Bytes() > want+200 {
			t.Errorf("for %d clones it keeps %d bytes, want %d", clones, s.Bytes(), want)
		}
	}
}

func TestRule4TheEndTakesAnOffsetAndReachesEveryPartition(t *testing.T) {
	s := newSender(t, "in:file k:keyed<in", "in@a k/0@b k/1@c", DefaultLimits)
	s.produce(1)
	s.origin.End()
	s.origin.Release(2)
	batches := plantest.Bodies[Batch](s.wait(0))
	if len(batches) != 2 || len(batches[0].Records)+len(batches[1].Records) != 1 ||
		slices.ContainsFunc(batches, func(b Batch) bool { return !b.Header.End || b.Header.From != 0 || b.Header.To != 2 }) {
		t.Errorf("got %v", batches)
	}
}

func TestAFrozenCloneCostsAMomentAndNoFailureDetector(t *testing.T) {
	s := newSender(t, "in:file s:pure<in out:sink<s", "in@a s@b s@c out@a", DefaultLimits)
	s.produce(64)
	for _, m := range s.wait(0) {
		s.pass(m, time.Millisecond)
	}
	s.Ack("a", &wire.Ack{Lane: "in/0", Sender: 4, Offset: 64})

	s.produce(1)
	first := s.wait(0)
	again := s.wait(minWait + 20*time.Millisecond)
	if len(first) != 1 || len(again) != 1 || again[0].To == first[0].To || again[0].Body.(Batch).Header.From != 64 {
		t.Errorf("it sent %v, and then %v", first, again)
	}
}

func TestWorkIsSharedBySpeedInBatchesOfAboutFiftyMilliseconds(t *testing.T) {
	s := newSender(t, "in:file s:pure<in out:sink<s", "in@a s@fast s@slow out@a", DefaultLimits)
	cost := map[string]time.Duration{"fast": time.Millisecond, "slow": 5 * time.Millisecond}
	type job struct {
		wire.Mail
		done time.Time
	}
	var jobs []job
	free, share, largest := map[string]time.Time{"fast": s.now, "slow": s.now}, map[string]int{}, map[string]int{}
	s.produce(20_000)
	for range 1000 {
		for _, m := range s.wait(10 * time.Millisecond) {
			if b, ok := m.Body.(Batch); ok {
				peer, n := m.To.Peer, len(b.Records)
				free[peer] = slices.MaxFunc([]time.Time{free[peer], s.now}, time.Time.Compare).Add(time.Duration(n) * cost[peer])
				jobs = append(jobs, job{m, free[peer]})
				if share[peer] += n; share[peer] > 100 {
					largest[peer] = max(largest[peer], n)
				}
			}
		}
		jobs = slices.DeleteFunc(jobs, func(j job) bool {
			if j.done.After(s.now) {
				return false
			}
			s.pass(j.Mail, cost[j.To.Peer])
			return true
		})
		s.Ack("a", &wire.Ack{Lane: "in/0", Sender: 4, Offset: s.origin.branches[0].delivered()})
	}
	// In ten seconds of the simulated clock they can do 10,000 and 2,000.
	if share["fast"] < 9500 || share["slow"] < 1900 || share["slow"] > 2100 || largest["fast"] != 50 || largest["slow"] != 10 {
		t.Errorf("the shares are %v, in batches of up to %v", share, largest)
	}
}

func TestAFlightThatBalloonsIsSentAgainInPieces(t *testing.T) {
	s := newSender(t, "in:file s:pure<in out:sink<s", "in@a s@b out@a", Limits{Batch: 10_000, Outbox: 25_000})
	s.produce(16)
	s.wait(0)
	s.Receipt(s.now, "b", &wire.Receipt{Lane: "in/0", To: 16, Sender: 2, BytesOut: 16 * 9000})
	s.Ack("a", &wire.Ack{Lane: "in/0", Sender: 3, Gaps: map[uint32]uint64{1: 0}})
	if batches := plantest.Bodies[Batch](s.wait(0)); len(batches) != 3 || batches[2].Header.From != 2 || batches[2].Header.To != 3 {
		t.Errorf("it sent %v", batches)
	}
}

func TestASlowConsumerIsProbedAndOnlyAGapIsSentAgain(t *testing.T) {
	s := newSender(t, "in:file out:sink<in", "in@a out@b", Limits{Batch: 1, Outbox: 1000})
	s.produce(3)
	s.wait(0)
	mail := s.wait(10 * time.Second)
	if probes := plantest.Bodies[*wire.Probe](mail); len(probes) != len(mail) || len(probes) == 0 || probes[0].Offset != 3 {
		t.Fatalf("it sent %v", mail)
	}
	s.Ack("b", &wire.Ack{Lane: "in/0", Sender: 2, Gaps: map[uint32]uint64{0: 2}})
	if batches := plantest.Bodies[Batch](s.wait(0)); len(batches) != 1 || batches[0].Header.From != 2 {
		t.Errorf("it sent %v", batches)
	}
}

func TestAGapThatSeveralProbesFindIsFilledOnce(t *testing.T) {
	s := newSender(t, "in:file out:sink<in", "in@a out@b", DefaultLimits)
	s.produce(3)
	for range 2 { // as if the repeat were lost too
		probes := plantest.Bodies[*wire.Probe](s.wait(10 * time.Second))
		repeats := 0
		for _, p := range probes {
			s.Ack("b", &wire.Ack{Lane: "in/0", Sender: 2, Gaps: map[uint32]uint64{0: 0}, Probe: p.Number})
			repeats += len(plantest.Bodies[Batch](s.wait(0)))
		}
		if len(probes) < 2 || repeats != 1 {
			t.Fatalf("%d probes led to %d repeats", len(probes), repeats)
		}
	}
}

func TestEveryConsumerThatAnswersAProbeGetsWhatItLacks(t *testing.T) {
	s := newSender(t, "in:file k:keyed<in", "in@a k/0@b k/1@c", DefaultLimits)
	s.produce(20)
	probe := plantest.Bodies[*wire.Probe](s.wait(10 * time.Second))[0]
	for n, peer := range []string{"b", "c"} {
		s.Ack(peer, &wire.Ack{Lane: "in/0", Sender: uint64(2 + n), Gaps: map[uint32]uint64{0: 0}, Probe: probe.Number})
		if mail := s.wait(0); len(mail) != 1 || mail[0].To.Peer != peer {
			t.Errorf("after the answer of %s it sends %v", peer, mail)
		}
	}
}

func TestWhatIsSentAgainGoesOnlyToThoseThatAsked(t *testing.T) {
	s := newSender(t, "in:file k:keyed<in", "in@a k/0@b k/1@c", DefaultLimits)
	s.produce(20)
	s.wait(0)
	for _, askers := range [][]string{{"b"}, {"c"}, {"b", "c"}} {
		for _, peer := range askers {
			s.Ack(peer, &wire.Ack{Lane: "in/0", Sender: uint64(peer[0]-'a') + 1, Gaps: map[uint32]uint64{0: 0}})
		}
		var got []string
		for _, m := range s.wait(0) {
			got = append(got, m.To.Peer)
		}
		if !slices.Equal(got, askers) {
			t.Errorf("%v asked, and it was sent to %v", askers, got)
		}
	}
}

func TestALinkThatTurnsThinCarriesLittleTwice(t *testing.T) {
	const seconds, size = 120, 32 << 10
	for _, width := range []int{100e3, 200e3, 1e6} { // bytes a second
		s := newSender(t, "in:file s:pure<in out:sink<s", "in@a s@b out@a", DefaultLimits)
		var link []Batch
		var room int
		var reached, before uint64
		for tick := -50; tick < seconds*100; tick++ {
			if tick == 0 { // until now it was wide
				room, before = 0, reached
			}
			for !s.Full() {
				s.origin.Append(record.Record{Data: blank[:size]})
				s.origin.Release(s.origin.Next())
			}
			link = append(link, plantest.Bodies[Batch](s.wait(10*time.Millisecond))...)
			for room += width / 100; len(link) > 0 && (tick < 0 || room >= size*len(link[0].Records)); link = link[1:] {
				room, reached = max(room-size*len(link[0].Records), 0), max(reached, link[0].Header.To)
				s.pass(wire.Mail{To: wire.Address{Peer: "b"}, Body: link[0]}, 100*time.Microsecond)
				s.Ack("a", &wire.Ack{Lane: "in/0", Sender: 3, Offset: reached})
			}
		}
		if share := float64(reached-before) * size / float64(seconds*width); share < 0.6 {
			t.Errorf("%.0f%% of %d bytes a second were of use", 100*share, width)
		}
	}
}

var blank [32 << 10]byte

func TestOnlyABatchThatStaysOnItsPeerMayBeLarger(t *testing.T) {
	for instances, want := range map[string]int{"in@a out@a": 1, "in@a out@b": 4} {
		s := newSender(t, "in:file out:sink<in", instances, Limits{Batch: 800, Local: 3200, Outbox: 1 << 20})
		s.produce(40)
		if got := len(plantest.Bodies[Batch](s.wait(0))); got != want {
			t.Errorf("%s: %d batches, and not %d", instances, got, want)
		}
	}
}
