// Aggregation: the tallies of a key, and how they are emitted and stored.

package step

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

const tagSize = 4 // bytes

// A pane tallies some of a key's records. Each kind of window gives its own meaning to the times.
type pane struct {
	first, last int64
	extra       int64 // stored only for windows of rows, and with early results
	tallies     []expr.Tally
}

// A grouper is what all kinds of aggregation share.
type grouper struct {
	*Group
	m          *machine
	in         expr.Row
	scanner    *record.Scanner
	gone       int      // a slot of in
	columns    []string // by slot: what is left of a combined row
	aggregates []*expr.Aggregate
	tags       string // a checksum of each one's name, by which a state says what it holds
	original   func(dst []byte) []byte

	// Slots of the machine's row.
	by, results                   []int
	startSlot, endSlot, finalSlot int

	panes [][]pane       // by key
	stock [][]expr.Tally // of which this job uses the first so many
	used  int
}

func newAggregation(m *machine) role {
	g := &grouper{Group: m.Group, m: m}
	if g.Size != 0 && (g.Slide <= 0 || g.Slide > g.Size || g.Size/g.Slide > MaxPanes) ||
		min(g.Gap, g.Rows, g.Every) < 0 || max(g.Size, g.Gap, g.Every) > timestamp.MaxSpan {
		syntax.Fail(0, "its window is out of range")
	}
	g.in.Dialect = m.row.Dialect
	for _, name := range g.By {
		g.by = append(g.by, m.row.Slot(name))
	}
	for _, c := range g.Aggregates {
		g.aggregates, g.results = append(g.aggregates, g.in.Aggregate(parse(c.Expr))), append(g.results, m.row.Slot(c.Name))
		g.tags += string(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE([]byte(c.Name))))
	}
	if g.Late != "" {
		g.original = g.in.Appender(parse(g.Late))
	}
	g.gone, g.startSlot, g.endSlot, g.finalSlot = g.in.Slot(goneField), m.row.Slot(WindowStart), m.row.Slot(WindowEnd), m.row.Slot(WindowFinal)
	g.scanner = record.NewScanner(g.in.Names...)
	switch {
	case g.Gap > 0:
		return sessions{g}
	case g.Rows > 0:
		return batches{g}
	case g.Every > 0:
		return &early{windows: newWindows(g)}
	}
	return newWindows(g)
}

func (g *grouper) start(keys int) {
	g.in.Now, g.used, g.panes = g.m.job.Now, 0, resize(g.panes, keys)
	for key := range g.panes {
		g.forget(key)
	}
	for _, a := range g.aggregates {
		a.Recycle()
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

// newPane returns an empty pane, and counts it as state.
func (g *grouper) newPane(key int, first, last, extra int64) pane {
	g.m.grow(key, 16+24*len(g.aggregates))
	return pane{first, last, extra, g.newTallies()}
}

func emptied(tallies []expr.Tally) []expr.Tally {
	for i := range tallies {
		tallies[i].Reset()
	}
	return tallies
}

// admit reads a call's row, and fails if its key has no room for it.
func (g *grouper) admit(call *work.Call) error {
	if read(&g.in, g.scanner, call); g.m.sizes[call.Key]+len(call.Data) <= MaxState {
		return nil
	}
	return g.m.fits(call.Key, len(call.Data), "use DISTINCT, MEDIAN or ARRAY_AGG on fewer values, an APPROX_ aggregate, or fewer windows at a time")
}

func (g *grouper) late(call *work.Call) error {
	read(&g.in, g.scanner, call)
	g.m.late(call, g.original)
	return nil
}

// add gives tallies the row that was admitted.
func (g *grouper) add(call *work.Call, tallies []expr.Tally) error {
	grown := 0
	if g.in.Fields[g.gone] == "" {
		g.each(call, func() {
			for i, a := range g.aggregates {
				grown += a.Add(&tallies[i])
			}
		})
	}
	g.m.grow(call.Key, grown)
	return g.in.Fault()
}

func (g *grouper) merge(tallies, later []expr.Tally) {
	for i, a := range g.aggregates {
		a.Merge(&tallies[i], &later[i])
	}
}

// emitWindow emits the result of a window that holds the times from start up to stop.
func (g *grouper) emitWindow(key int, tallies []expr.Tally, start, stop, time int64) {
	row := &g.m.row
	row.Reset()
	row.Time = time
	row.Fields[g.startSlot] = row.Spell(row.Timestamp(start))
	row.Fields[g.endSlot] = row.Spell(row.Timestamp(stop))
	row.Fields[g.finalSlot] = row.Spell(value.OfBool(time == stop-1))
	g.emit(key, tallies, timerAt(time))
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
		g.in.Reset()
		row.Fields[slot] = row.Spell(g.aggregates[i].Result(&tallies[i]))
	}
	g.m.emitFrom(&g.in, time)
}

// packPanes appends a 0, the tags, and the panes. A state that starts with the number
// of its panes has no tags, and holds just the step's aggregates.
func (g *grouper) packPanes(dst []byte, lists ...[]pane) []byte {
	n := 0
	for _, panes := range lists {
		n += len(panes)
	}
	if n == 0 {
		return dst
	}
	dst = pack.Len(pack.String(pack.Len(dst, 0), g.tags), n)
	for _, panes := range lists {
		for _, p := range panes {
			if dst = pack.Int(pack.Int(dst, p.last), p.last-p.first); g.Rows > 0 || g.Every > 0 {
				dst = pack.Int(dst, p.extra)
			}
			for i, a := range g.aggregates {
				dst = a.Pack(dst, &p.tallies[i])
			}
		}
	}
	return dst
}

// unpack leaves empty the tallies of aggregates that an update has added.
func (g *grouper) unpack(key int, r *pack.Reader) {
	n, tags := r.Len(), g.tags
	if n == 0 {
		tags, n = r.String(), r.Len()
	}
	for range n {
		p := pane{last: r.Int(), tallies: g.newTallies()}
		if p.first = p.last - r.Int(); g.Rows > 0 || g.Every > 0 {
			p.extra = r.Int()
		}
		for at := 0; at+tagSize <= len(tags); at += tagSize {
			i := at / tagSize
			if tags != g.tags {
				i = g.tagged(tags[at : at+tagSize])
			}
			if i < 0 {
				r.Fail()
				return
			}
			g.aggregates[i].Unpack(r, &p.tallies[i])
		}
		g.panes[key] = append(g.panes[key], p)
	}
}

// tagged returns the aggregate that has a tag, or -1.
func (g *grouper) tagged(tag string) int {
	return slices.IndexFunc(slices.Collect(slices.Chunk([]byte(g.tags), tagSize)), func(own []byte) bool { return string(own) == tag })
}
