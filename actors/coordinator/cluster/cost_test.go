package cluster

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

func TestADifferenceGivesTheListFromItsBaseAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(version uint64) *wire.MemberList {
			ids := rapid.SliceOfNDistinct(rapid.StringMatching("[a-f]"), 1, 6, rapid.ID)
			return &wire.MemberList{Level: 1, Version: version, Members: slices.Sorted(slices.Values(ids.Draw(t, "members"))), Chain: ids.Draw(t, "chain")}
		}
		base, list := draw(1), draw(2)
		d := difference(base, list)
		if got := patched(base, d); !proto.Equal(got, list) {
			t.Errorf("got %v", got)
		}
		if patched(list, d) != nil || patched(nil, d) != nil {
			t.Error("it fits another base")
		}
	})
}

func TestOptionalInquiriesAreAnsweredAtABoundedRate(t *testing.T) {
	w := newWorld(1, 4)
	w.start("a")
	w.start("b")
	answers := func(optional bool) (n int) {
		for range 100 {
			mail := w.daemons["a"].Step(w.now, wire.Address{Peer: "b", Actor: wire.CoordinatorActor}, &wire.Inquiry{Level: 1, Optional: optional})
			n += len(plantest.Bodies[*wire.MemberList](mail))
		}
		return n
	}
	first, needed := answers(true), answers(false)
	w.now = w.now.Add(3 * answerEvery)
	if later := answers(true); first != answerBurst || needed != 100 || later != 3 {
		t.Errorf("it answered %d at first, %d that were needed, and %d later", first, needed, later)
	}
}

func TestAMoveKeepsTheTopUntilTheNewCoordinatorAnswers(t *testing.T) {
	w := newWorld(1, 4)
	for _, id := range []string{"a", "new", "old", "top"} {
		w.start(id)
	}
	w.daemons["a"].follower.join("old", 2)
	w.step("a", "old", &wire.MemberList{Level: 2, Version: 1, Members: []string{"a", "old"}, Chain: []string{"old", "top"}})
	w.step("a", "old", &wire.Refer{Level: 2, To: "new"})
	if chain := w.daemons["a"].Chain(); !slices.Equal(chain, []string{"a", "new", "top"}) {
		t.Errorf("the chain is %v", chain)
	}
}

func TestALinkReportSumsTheOtherTopologiesReservations(t *testing.T) {
	w := newWorld(1, 4)
	w.start("a")
	w.start("b")
	subscribe := func(n int) []*wire.LinkReport {
		name := fmt.Sprint("t", n)
		own := &wire.Reservation{Peer: "a", Topology: name, Priority: float64(1 + n%2), Cores: 0.25, Bandwidth: map[string]float64{"b": 10}}
		s := &wire.LinkSubscription{Topology: name, Levels: []uint32{1}, Reservations: []*wire.Reservation{own}}
		return plantest.Bodies[*wire.LinkReport](w.daemons["a"].Step(w.now, wire.Address{Peer: "b", Actor: name}, s))
	}
	for n := range 200 {
		subscribe(n)
	}
	held, reports := w.daemons["a"].Reservations(), subscribe(0)
	if len(reports) != 1 || !slices.Equal(held, w.daemons["a"].Reservations()) {
		t.Fatalf("a renewal gave %d reports, or new reservations", len(reports))
	}
	want := &wire.Metrics{Reservations: []*wire.Reservation{
		{Peer: "a", Priority: 1, Cores: 99 * 0.25, Bandwidth: map[string]float64{"b": 990}},
		{Peer: "a", Priority: 2, Cores: 100 * 0.25, Bandwidth: map[string]float64{"b": 1000}},
	}}
	for _, got := range []*wire.Metrics{reports[0].Metrics, reports[0].Clusters[0].Members[0].Metrics} {
		if !proto.Equal(&wire.Metrics{Reservations: got.Reservations}, want) {
			t.Errorf("it reports %v", got.Reservations)
		}
	}
}

func TestManyLinksAreMeasuredAFewAtATime(t *testing.T) {
	const unreachable, inUse = "p150", "p199"
	w, named := newWorld(1, 4), []string(nil)
	for i := 100; i < 200; i++ {
		id := fmt.Sprint("p", i)
		named, w.peers[id] = append(named, id), &wire.Peer{Id: id, Role: wire.Role_ROLE_HOST, Alive: true}
	}
	w.start("a")
	c, report := w.daemons["a"], new(wire.LinkReport)
	step := func(msg any) {
		for _, r := range plantest.Bodies[*wire.LinkReport](c.Step(w.now, wire.Address{Peer: "a", Actor: "x"}, msg)) {
			report = r
		}
	}
	run := func(d time.Duration, delayUs uint32) {
		for range d / tick {
			w.now = w.now.Add(tick)
			step(&wire.LinkSubscription{Peers: named, InUse: []string{inUse}})
			near, m := c.Near(), new(wire.Metrics)
			if len(near) > atOnce+1 || !slices.Contains(near, inUse) {
				t.Fatalf("it holds %v", near)
			}
			for _, id := range slices.DeleteFunc(near, func(id string) bool { return id == unreachable }) {
				m.Links = append(m.Links, &wire.Link{Peer: id, DelayUs: delayUs})
			}
			step(m)
		}
		if n := len(report.Metrics.GetLinks()); n != len(named) {
			t.Fatalf("it reports %d links", n)
		}
		for _, l := range report.Metrics.Links {
			if cut := l.Peer == unreachable; cut && l.DelayUs != hierarchy.Farthest || !cut && l.DelayUs != delayUs {
				t.Fatalf("it reports %v, where the delay is %d", l, delayUs)
			}
		}
	}
	run(5*time.Second, 1000)
	run(figureLife+10*time.Second, 9000)
}
