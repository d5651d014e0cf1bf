package sim

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// storm schedules the faults. Each kind is left out of some runs, since a run
// with all of them at once spends its time paused.
func (w *world) storm() {
	if w.chance(0.7) {
		w.net.loss, w.net.repeat, w.net.straggle = w.rand.Float64()/10, w.rand.Float64()/10, w.rand.Float64()/20
	}
	faults := slices.DeleteFunc([]func(){
		w.crashOne, w.crashOne, w.crashAll, w.cutPower, w.freeze, w.partition, w.partition, w.terminate, w.panicOne,
		w.user.steer, w.user.steer, w.user.steer, w.user.update, w.user.update, w.user.stop, w.user.stop,
	}, func(func()) bool { return w.chance(0.3) })
	for range 5 + w.rand.IntN(25) {
		if len(faults) > 0 {
			w.after(w.upTo(stormTime), pick(w.rand, faults))
		}
	}
	for range w.rand.IntN(4) { // so that most faults meet clones
		w.after(time.Second+w.upTo(time.Second), w.user.steer)
	}
	for at := time.Second / 2; w.Wide && at < stormTime; at *= 2 {
		w.after(at, w.user.spread)
	}
	if w.chance(0.15) && !w.Shared && !w.Servers { // `recover` leaves a gap in a channel, and may lose what was acknowledged
		w.after(w.upTo(stormTime), w.destroy)
	}
	w.after(stormTime, func() {
		w.note("calm")
		w.net = network{}
		w.detect(time.Second)
	})
}

func (w *world) restart(d *daemon) {
	d.crash()
	w.after(w.upTo(pick(w.rand, []time.Duration{100 * time.Millisecond, 3 * time.Second, 8 * time.Second})), d.boot)
}

func (w *world) crashOne() {
	d := pick(w.rand, w.daemons)
	w.note("crash", d.id)
	w.restart(d)
}

func (w *world) crashAll() {
	w.note("crash of all")
	for _, d := range w.daemons {
		w.restart(d)
	}
}

// maxPanics is one fewer than would fail a topology.
const maxPanics = 4

// panicOne makes an actor panic.
func (w *world) panicOne() {
	if d := pick(w.rand, w.daemons); d.up && !d.frozen && !d.disk.cut && w.panicked < maxPanics {
		name := pick(w.rand, slices.Sorted(maps.Keys(d.actors)))
		if w.panicked++; name == wire.PeerActor { // which costs every instance there, and some stages have several
			w.panicked += 2
		}
		kind, _, _ := strings.Cut(name, "/")
		w.note("panic of "+kind, d.id, name)
		d.panics(name)
	}
}

// cutPower crashes a daemon in the middle of its next sync.
func (w *world) cutPower() {
	if d := pick(w.rand, w.daemons); d.up {
		d.disk.cut = true
	}
}

func (w *world) freeze() {
	d := pick(w.rand, w.daemons)
	if !d.up || d.frozen {
		return
	}
	w.note("freeze", d.id)
	d.frozen = true
	w.detect(2 * time.Second)
	w.after(w.upTo(8*time.Second), d.thaw)
}

// partition cuts a daemon off from some of the others, so that the sides need
// not agree on who is where.
func (w *world) partition() {
	severed, d, whole := map[[2]string]bool{}, pick(w.rand, w.daemons), w.chance(0.6)
	for _, other := range w.daemons {
		severed[[2]string{d.id, other.id}] = other != d && (whole || w.chance(0.5))
	}
	w.note("partition", severed)
	w.net.severed = severed
	w.detect(2 * time.Second)
	w.after(w.upTo(8*time.Second), func() {
		w.note("heal")
		w.net.severed = nil
		w.detect(500 * time.Millisecond)
	})
}

// terminate lets a daemon hand its work over, for a time that may not suffice.
func (w *world) terminate() {
	d := pick(w.rand, w.daemons)
	w.note("terminate", d.id)
	d.leaving = d.up
	w.detect(10 * time.Millisecond)
	d.soon(w.upTo(time.Second), func() { w.restart(d) })
}

// destroy ends two of three voters for good, and leaves the daemon with the files.
func (w *world) destroy() {
	keepers := slices.Clone(w.user.listing.GetKeepers())
	if len(keepers) != 3 || slices.ContainsFunc(keepers, func(k *wire.Keeper) bool { return !k.Voter }) ||
		slices.ContainsFunc(w.daemons, func(d *daemon) bool { return !d.up || d.frozen || d.leaving }) || w.net.severed != nil {
		return
	}
	keepers = slices.DeleteFunc(keepers, func(k *wire.Keeper) bool { return k.Peer == w.daemons[0].id })
	for _, k := range keepers[:2] {
		w.note("destroy", k.Peer)
		d := w.daemon(k.Peer)
		d.crash()
		d.destroyed = true
	}
}
