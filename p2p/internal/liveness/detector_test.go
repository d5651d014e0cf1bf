package liveness

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

var (
	seeds = flag.Uint64("seeds", 1, "how many meshes to simulate of each size")
	large = flag.Int("members", 100, "the size of the largest")
	lossy = flag.Duration("lossy", time.Minute, "for how long they lose packets")
)

// simulate takes each mesh through all the trials in turn, since it costs more to build than to try.
func simulate(t *testing.T, size int, trials ...func(*world)) {
	for seed := range *seeds {
		t.Run(fmt.Sprintf("%d members, seed %d", size, seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed, size)
			for _, trial := range trials {
				trial(w)
			}
		})
	}
}

func TestALargeMesh(t *testing.T) {
	simulate(t, *large, idlesCheaply, survivesLoss, noticesSilentWork, noticesDeaths)
}

func TestAMeshThatIsJustTooLargeForAllToLink(t *testing.T) {
	simulate(t, 25, idlesCheaply, survivesLoss, goesRoundABrokenLink, healsWithoutDeaths, settlesAfterStarving, wakesWithoutDeaths, noticesDeaths)
}

func TestASmallMesh(t *testing.T) {
	simulate(t, 5, linksAll, survivesLoss, healsWithoutDeaths, settlesAfterStarving, wakesWithoutDeaths, noticesSilentWork, noticesDeaths)
}

func linksAll(w *world) {
	for _, n := range w.nodes {
		if len(n.links) != len(w.nodes)-1 {
			w.Errorf("%s has %d links", string(n.id), len(n.links))
		}
	}
}

func idlesCheaply(w *world) {
	const span = 15 * time.Second
	w.run(span)
	for _, n := range w.nodes {
		if len(n.links) > 2*rings || len(n.links) < 2 {
			w.Errorf("%s has %d links", string(n.id), len(n.links))
		}
	}
	rate := float64(w.beats) / span.Seconds() / float64(len(w.nodes))
	if w.Logf("an idle daemon sends %.1f heartbeats a second", rate); rate > 4.1 {
		w.Error("that is too many")
	}
}

func survivesLoss(w *world) {
	w.work(3)
	w.loss, w.deaths = 0.02, 0
	w.run(*lossy)
	if w.loss = 0; w.deaths > 0 {
		w.Errorf("%d false deaths in %s", w.deaths, *lossy)
	}
	w.run(3 * halfLife)
}

func noticesSilentWork(w *world) {
	watcher, host := w.nodes[0], w.nodes[1]
	host.gone = true
	took := w.until("a silent host is given up", 1300*time.Millisecond, func() bool { return watcher.view.Daemons[host.id] == 0 })
	w.Logf("a silent host was given up in %s", took)
	w.until("all know of it", 4*time.Second, w.agreed)
}

func noticesDeaths(w *world) {
	w.nodes[len(w.nodes)-1].gone = true
	silent := w.until("all know of a silent death", 5*time.Second, w.agreed)
	w.kill(w.nodes[len(w.nodes)-2])
	killed := w.until("all know of a kill", 2500*time.Millisecond, w.agreed)
	w.Logf("all knew of a silent death in %s, and of a kill in %s", silent, killed)
}

func goesRoundABrokenLink(w *world) {
	a, b := w.nodes[0], w.nodes[1]
	a.links[b.id].unplugged, b.links[a.id].unplugged, w.deaths = true, true, 0
	old := a.links[b.id]
	w.until("the link is replaced", 5*time.Second, func() bool { return a.links[b.id] != nil && a.links[b.id] != old })
	if w.deaths > 0 {
		w.Errorf("one silent link made %d false deaths", w.deaths)
	}
}

// healsWithoutDeaths cuts off one daemon and then a third of them. Neither side may bring its verdicts back to the other.
func healsWithoutDeaths(w *world) {
	for _, side := range []int{1, len(w.nodes)/3 + 1} {
		w.cut = func(a, b *node) bool { return a.number < side != (b.number < side) }
		w.until("each side sees only itself", 20*time.Second, w.agreed)
		w.run(5 * time.Second)
		w.cut, w.deaths = func(_, _ *node) bool { return false }, 0
		w.until("all see each other", 10*time.Second, w.agreed)
		if w.run(5 * time.Second); w.deaths > 0 {
			w.Errorf("the return of %d made %d false deaths", side, w.deaths)
		}
	}
}

// settlesAfterStarving has every daemon stand still for up to 3 s at a time.
func settlesAfterStarving(w *world) {
	starve := func(span time.Duration) {
		for end := w.now + span; w.now < end; w.run(100 * time.Millisecond) {
			for _, n := range w.nodes {
				if n.stalled < w.now {
					n.stalled = w.now + time.Duration(w.rand.Int64N(int64(3*time.Second)))
				}
			}
		}
	}
	starve(15 * time.Second)
	w.deaths = 0
	if starve(time.Minute); w.deaths > 0 {
		w.Errorf("daemons that know they are slow made %d false deaths", w.deaths)
	}
	w.run(3 * time.Second)
	w.until("all see each other", 5*time.Second, w.agreed)
	w.run(8 * halfLife)
}

// wakesWithoutDeaths freezes a daemon until the others have hung up on it.
func wakesWithoutDeaths(w *world) {
	n := w.nodes[2]
	n.stalled = w.now + time.Minute
	w.run(time.Minute - time.Millisecond)
	if len(w.nodes[0].view.Daemons) != len(w.nodes)-2 {
		w.Error("a frozen daemon counts as alive")
	}
	w.deaths = 0
	w.run(time.Second)
	w.until("all see each other", 5*time.Second, w.agreed)
	if w.run(8 * halfLife); w.deaths > 0 {
		w.Errorf("its waking made %d false deaths", w.deaths)
	}
}

func TestADaemonThatCannotBeReachedIsDeadHere(t *testing.T) {
	w := newWorld(t, 0, SmallMesh+2)
	a, b := w.nodes[0], w.nodes[1]
	w.work(1)
	w.cut = func(x, y *node) bool { return x.number+y.number == 1 }
	w.until("a gives up on b", 15*time.Second, func() bool { return a.view.Rumoured[b.id] })
	if w.run(5 * time.Second); w.deaths > 2 {
		t.Errorf("others have given up too, %d times", w.deaths)
	}
	w.cut = func(_, _ *node) bool { return false }
	w.until("all see each other", 3*time.Second, w.agreed)
}

func TestAGuestThatIsLostWithAllItsNeighboursIsGivenUp(t *testing.T) {
	const size = SmallMesh + 2*rings + 3
	w := newWorld(t, 0, size, size-1)
	guest := w.nodes[size-1]
	if len(guest.links) > 2*rings {
		t.Errorf("the guest has %d links", len(guest.links))
	}
	guest.gone = true
	for id := range guest.links {
		w.byID[id].gone = true
	}
	w.until("all know who has gone", 15*time.Second, w.agreed)
}

func TestTabsLiveWithTheirLatestRunsCarriers(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	carrier := func(id string, tabRun int64) *wire.Presence {
		return &wire.Presence{Peer: []byte(id), StartedMs: 1, Tabs: []*wire.TabRun{{Peer: []byte("tab"), StartedMs: tabRun}}}
	}
	d := New(now, &wire.Presence{Peer: []byte("self"), StartedMs: 1}, SmallMesh, func(peer.ID) bool { return true })
	d.Linked(now, carrier("old", 1))
	d.Linked(now, carrier("b", 2))
	d.Linked(now, carrier("a", 2))
	if tab := d.View().Tabs["tab"]; tab.StartedMs != 2 || len(tab.Carriers) != 2 || tab.Carriers[0] != "a" {
		t.Errorf("the tab is %+v", tab)
	}
	d.Unlinked(now, "a", Closed)
	d.Merge(now, &wire.Presence{Peer: []byte("b"), StartedMs: 1, Serial: 1})
	if tab := d.View().Tabs["tab"]; tab.StartedMs != 1 {
		t.Errorf("without those carriers, the tab is %+v", tab)
	}
}
