package instance

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// maxWatchers bounds the tabs that watch one view.
const maxWatchers = 256

// A view role keeps what an operator's view shows, and commits it with its positions. So the
// rows are exact through any failover. Watchers do not wait for that commit, and hold nothing up:
// one that is out of budget later gets the rows that are left by then.
type view struct {
	*holder
	plainRole
	rows     *viewRows
	stored   []*wire.KeyState // the pages so far
	asked    bool
	loaded   bool
	watchers []*watcher

	bytes  int    // taken since the last commit
	passed uint64 // offsets, likewise
}

type watcher struct {
	tap
	restarts uint32
	samples  uint64 // that it has been sent
	last     uint64 // the offset of the last row in those
}

func newView(h *holder) *view { return &view{holder: h, rows: newViewRows(h.stage.Op.View)} }

func (v *view) step(from wire.Address, msg any) {
	switch m := msg.(type) {
	case *wire.Page:
		if v.asked { // else it is the last page of the takeover
			v.restore(m)
		}
	case *wire.Tap:
		if v.loaded {
			v.watch(viewerOf(from, m), m)
		}
	}
}

func (v *view) restore(page *wire.Page) {
	if v.stored = append(v.stored, page.Keys...); len(page.Cursor) > 0 {
		v.load(wire.Load_PART_KEYS, page.Cursor, true)
		return
	}
	if err := v.rows.load(v.stored); err != nil {
		v.fail(fmt.Sprintf("the stored view of %s is damaged: %v", v.stage.Op.Name, err))
		return
	}
	v.rows.partial = v.rows.partial || len(v.stored) > 0 && string(v.units[0].Checkpoint) == v.shape()
	v.stored, v.loaded = nil, true
}

// shape is the checkpoint of a view that has lost a key. It is void once an update has changed the keys.
func (v *view) shape() string { return v.stage.Op.View.Type + " " + v.stage.Op.View.Key }

// watch renews a tap. Each renewal is answered, so that a watcher can tell that it has missed nothing.
func (v *view) watch(viewer wire.Address, m *wire.Tap) {
	v.watchers = slices.DeleteFunc(v.watchers, func(w *watcher) bool {
		return v.now.After(w.expires) || w.viewer == viewer && w.restarts != m.Restarts
	})
	n := slices.IndexFunc(v.watchers, func(w *watcher) bool { return w.viewer == viewer })
	if n < 0 {
		if n = len(v.watchers); n == maxWatchers {
			return
		}
		v.watchers = append(v.watchers, &watcher{tap: tap{viewer: viewer}, restarts: m.Restarts})
	}
	w := v.watchers[n]
	w.budget, w.expires = int(min(m.Budget, maxBudget)), v.now.Add(tapLease)
	v.sample(w)
}

// sample sends w the rows that it lacks.
func (v *view) sample(w *watcher) {
	if w.last < v.rows.evicted { // it may hold an older row of a key that has given way, so it starts anew
		w.samples, w.last = 0, 0
	}
	var records []record.Record
	for _, row := range v.rows.after(w.last) {
		records, w.budget = append(records, row.Record), w.budget-row.Size()
	}
	sample := &wire.Sample{Records: wire.Pack(records), Number: w.samples + 1, Partial: v.rows.partial}
	if w.samples > 0 {
		sample.Skipped = v.rows.last - w.last - uint64(len(records))
	}
	w.samples, w.last = sample.Number, v.rows.last
	v.post(w.viewer, sample)
}

func (v *view) proceed() {
	if !v.asked {
		v.asked = true
		v.load(wire.Load_PART_KEYS, nil, true)
	}
	if !v.loaded {
		return
	}
	for !v.crowded() {
		runs := v.inbox.Peek(math.MaxInt)
		if len(runs) == 0 {
			break
		}
		arrived := v.wall.now().UnixMilli()
		for _, run := range runs {
			v.passed += run.To.Offset - run.From
			for n := range run.Records {
				r := &run.Records[n]
				v.rows.add(r.Data, cmp.Or(r.Time, arrived))
				v.bytes += r.Size()
			}
		}
		v.advance(runs...)
	}
	if v.inbox.Ended() && !v.updating() {
		v.end()
	}
	for _, w := range v.watchers {
		if w.last < v.rows.last && w.budget > 0 && !v.now.After(w.expires) {
			v.sample(w)
		}
	}
}

func (v *view) seal(c *wire.Change) {
	v.bytes, v.passed = 0, 0
	if c.Keys, c.Unit.Checkpoint = v.rows.flush(), nil; v.rows.partial {
		c.Unit.Checkpoint = []byte(v.shape())
	}
}

// mayWait reports whether the origins have room to wait for the next commit.
func (v *view) mayWait() bool {
	return v.bytes < v.Limits.Outbox/16 && v.passed < maxTrickle && len(v.rejects) == 0 && !v.units[0].Ended && !v.still()
}

// haste lets a commit wait for the sync that the next record brings, so that a view costs none
// of its own. A file brings no syncs.
func (v *view) haste() haste {
	if v.mayWait() && !slices.ContainsFunc(v.stage.Feeds, func(feed plan.Feed) bool { return feed.Origin.Rereadable() }) {
		return patient
	}
	return usual
}

func (v *view) busy() bool      { return !v.loaded }
func (v *view) wake() time.Time { return time.Time{} }
