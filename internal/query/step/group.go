// Aggregation: running, final, and by windows.

package step

import (
	"cmp"
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A pane tallies the records that count for the same windows: those that end
// from first to last. So a record is folded once however many windows hold it,
// and one that is too late for some of them has a pane apart. Without windows,
// a key has one pane.
type pane struct {
	first, last int64
	tallies     []expr.Tally
}

type grouper struct {
	*Group
	m          *machine
	in         expr.Row
	scanner    *record.Scanner
	gone       int // a slot of in
	aggregates []expr.Aggregate
	original   func(dst []byte) []byte
	calendar   calendar // panes count in its dates

	// Slots of the machine's row.
	by, results        []int
	startSlot, endSlot int

	panes  [][]pane // by key, in order of last
	merged []expr.Tally
	stock  [][]expr.Tally // of which this job uses the first so many
	used   int
}

func newGrouper(m *machine) *grouper {
	g := &grouper{Group: m.Group, m: m, merged: make([]expr.Tally, len(m.Group.Aggregates))}
	if g.Size != 0 && (g.Slide <= 0 || g.Slide > g.Size || g.Size > timestamp.MaxSpan || g.Size/g.Slide > MaxPanes) {
		syntax.Fail(0, "its window is out of range")
	}
	if g.in.Dialect = m.row.Dialect; g.daily() && m.Zone != "" {
		g.calendar.zone = m.row.Zone
	}
	for _, name := range g.By {
		g.by = append(g.by, m.row.Slot(name))
	}
	for _, c := range g.Aggregates {
		g.aggregates, g.results = append(g.aggregates, g.in.Aggregate(parse(c.Expr))), append(g.results, m.row.Slot(c.Name))
	}
	if g.Late != "" {
		g.original = g.in.Appender(parse(g.Late))
	}
	g.gone, g.startSlot, g.endSlot = g.in.Slot(goneField), m.row.Slot(WindowStart), m.row.Slot(WindowEnd)
	g.scanner = record.NewScanner(g.in.Names...)
	return g
}

func (g *grouper) start(keys int) {
	g.in.Now, g.used, g.panes = g.m.job.Now, 0, resize(g.panes, keys)
	for key := range g.panes {
		g.forget(key)
	}
}

func (g *grouper) forget(key int) { g.panes[key] = g.panes[key][:0] }

func (g *grouper) newTallies() []expr.Tally {
	if g.used == len(g.stock) {
		g.stock = append(g.stock, make([]expr.Tally, len(g.aggregates)))
	}
	g.used++
	return emptied(g.stock[g.used-1])
}

func emptied(tallies []expr.Tally) []expr.Tally {
	for i := range tallies {
		tallies[i].Reset()
	}
	return tallies
}

func (g *grouper) take(call *work.Call) error {
	read(&g.in, g.scanner, call)
	var first, last int64
	if g.Size > 0 {
		time, watermark := g.calendar.date(max(timestamp.Min, min(call.Time, timestamp.Max))), g.calendar.date(g.m.watermark(call))
		if last = timestamp.Floor(time-g.Origin, g.Slide) + g.Origin + g.Size; last <= watermark {
			g.m.late(call, g.original)
			return nil
		}
		first = last - (last-max(time, watermark)-1)/g.Slide*g.Slide
	}
	const remedy = "use DISTINCT on fewer values, or fewer windows at a time"
	if err := g.m.fits(call.Key, len(call.Data), remedy); err != nil {
		return err
	}
	tallies, grown := g.pane(call.Key, first, last)
	if g.in.Fields[g.gone] == "" {
		for i := range g.aggregates {
			grown += g.aggregates[i].Add(&tallies[i])
		}
	}
	if g.m.grow(call.Key, grown); g.in.Faulty() {
		return g.in.Fault()
	} else if g.Size == 0 && !g.Final {
		g.m.row.Reset()
		g.m.row.Time = call.Time
		g.emit(call.Key, tallies, 0)
	}
	return nil
}

// pane returns the tallies for a run of windows, and their bytes if they are new.
func (g *grouper) pane(key int, first, last int64) (_ []expr.Tally, grown int) {
	panes := g.panes[key]
	at := len(panes)
	if at > 0 && panes[at-1].last > last {
		at, _ = slices.BinarySearchFunc(panes, last+1, func(p pane, last int64) int { return cmp.Compare(p.last, last) })
	}
	for i := at - 1; i >= 0 && panes[i].last == last; i-- {
		if panes[i].first == first {
			return panes[i].tallies, 0
		}
	}
	tallies := g.newTallies()
	g.panes[key] = slices.Insert(panes, at, pane{first, last, tallies})
	return tallies, 16 + 24*len(tallies)
}

// near returns the panes that may count for a key's next window, and its end.
func (g *grouper) near(key int) (_ []pane, end int64) {
	panes := g.panes[key]
	end = panes[0].first
	for i, p := range panes {
		if p.last-g.Size >= end {
			return panes[:i], end
		}
		end = min(end, p.first)
	}
	return panes, end
}

func (g *grouper) advance(key int, watermark int64) {
	// What does not fit in this result keeps its timer, and so comes in another.
	for closed := 0; closed == 0 || g.m.out.size < work.MaxResult/4*3; closed++ {
		if !g.closeWindow(key, watermark) {
			return
		}
	}
}

func (g *grouper) finish(key int) {
	if g.Final && g.Size == 0 {
		tallies, _ := g.pane(key, 0, 0)
		g.m.row.Reset()
		g.m.row.Time = g.m.job.Calls[g.m.out.call].Time
		g.emit(key, tallies, 0)
	}
	for more := true; more && !g.m.out.full(); {
		more = g.closeWindow(key, math.MaxInt64)
	}
	g.forget(key)
}

// closeWindow emits a key's next window, if that ends by a watermark.
func (g *grouper) closeWindow(key int, watermark int64) bool {
	if g.Size == 0 || len(g.panes[key]) == 0 {
		return false
	}
	near, end := g.near(key)
	start, stop := g.calendar.start(end-g.Size), g.calendar.start(end)
	if stop > watermark {
		return false
	}
	spent := 0
	emptied(g.merged)
	for i := range near {
		if p := &near[i]; p.first == end {
			for n := range g.aggregates {
				g.aggregates[n].Merge(&g.merged[n], &p.tallies[n])
			}
			if p.first += g.Slide; p.first > p.last {
				spent++
			}
		}
	}
	g.panes[key] = g.panes[key][spent:]

	row := &g.m.row
	row.Reset()
	row.Time = stop - 1
	row.Fields[g.startSlot] = row.Spell(row.Timestamp(start))
	row.Fields[g.endSlot] = row.Spell(row.Timestamp(stop))
	g.emit(key, g.merged, stop-1)
	return true
}

func (g *grouper) emit(key int, tallies []expr.Tally, time int64) {
	row, parts := &g.m.row, g.m.job.Keys[key].Key
	if len(g.by) == 1 {
		row.Fields[g.by[0]] = parts
	} else {
		slots := g.by
		for part := range value.Elements(parts) {
			if len(slots) > 0 {
				row.Fields[slots[0]], slots = part, slots[1:]
			}
		}
	}
	for i, slot := range g.results {
		row.Fields[slot] = row.Spell(g.aggregates[i].Result(&tallies[i]))
	}
	if g.in.Faulty() {
		row.Fail("%w", g.in.Fault())
	}
	g.m.emit(time, nil)
}

func (g *grouper) pack(dst []byte, key int) (_ []byte, timer int64) {
	panes := g.panes[key]
	if len(panes) == 0 {
		return dst, 0
	}
	dst = pack.Len(dst, len(panes))
	for _, p := range panes {
		dst = pack.Int(pack.Int(dst, p.last), p.last-p.first)
		for i := range g.aggregates {
			dst = g.aggregates[i].Pack(dst, &p.tallies[i])
		}
	}
	if g.Size > 0 {
		_, end := g.near(key)
		timer = timerAt(g.calendar.start(end))
	}
	return dst, timer
}

func (g *grouper) unpack(key int, r *pack.Reader) {
	for range r.Len() {
		p := pane{last: r.Int(), tallies: g.newTallies()}
		p.first = p.last - r.Int()
		for i := range g.aggregates {
			g.aggregates[i].Unpack(r, &p.tallies[i])
		}
		g.panes[key] = append(g.panes[key], p)
	}
}
