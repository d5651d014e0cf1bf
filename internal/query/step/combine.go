// Combining: one row for each key of a batch, in place of one for each record.
//
//	{"$rows":3,"$key":"DTW","delay":[66,-5,null]}
//
// A combined row holds the values of its rows, in their order, and not a partial
// result. So the Group does just what it would do with each, and its result cannot
// depend on where batches were cut, not even in the rounding of a sum.

package step

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

const (
	rowsPrefix = `{"$rows":`

	maxCell      = record.MaxDepth // bytes, so that no value is too deep for an array around it
	maxCells     = 1 << 20         // bytes for one job, which keeps a combined row far below the size of a record
	combineEvery = 16              // jobs, while combining does not halve the rows
)

// Panes returns how the rows for s may be combined, or nil if it must see each apart:
// because it answers each, or reads its time or its meta.
func (s *Step) Panes() *work.Panes {
	g := s.Group
	if g == nil || g.Every > 0 || s.Sorted != nil {
		return nil
	}
	evenPanes := g.Slide > 0 && g.Size%g.Slide == 0 && !g.Months && (!g.daily() || s.Zone == "")
	if !evenPanes && (!g.Final || g.Size > 0) {
		return nil
	}
	readsCall := func(e *syntax.Expr) bool {
		return e.Calls("META") || expr.Varies(e) || expr.ReadsTime(e) // the last may take its year from the event time
	}
	if slices.ContainsFunc((&Step{Group: g}).Exprs(), func(e *syntax.Expr) bool { return e.Find(readsCall) != nil }) {
		return nil
	}
	return &work.Panes{Span: g.Slide, Origin: g.Origin}
}

// Combined reports whether a row for a Group was made by combining.
func Combined(row []byte) bool { return bytes.HasPrefix(row, []byte(rowsPrefix)) }

// Rows returns how many rows one for a Group stands for.
func Rows(row []byte) int {
	if !Combined(row) {
		return 1
	}
	digits, _, _ := bytes.Cut(row[len(rowsPrefix):], []byte(","))
	n, _ := strconv.Atoi(value.String(digits))
	return min(max(n, 1), maxCells)
}

// A combiner collects the rows of one job.
type combiner struct {
	labels []string
	values []func(dst []byte) []byte
	rest   int // jobs, until it is tried again

	panes   *work.Panes // nil unless it is at work
	refused bool        // some row cannot be combined
	index   map[string]int32
	keys    []byte // each after its pane
	groups  []rowGroup
	next    []int32 // by row: the next of its group
	cells   []byte  // by row and column, each with a comma behind it
	bounds  []int32 // of the cells
}

// A rowGroup is the rows of one key and pane.
type rowGroup struct {
	key               []byte
	time              int64
	first, last, rows int32
}

// newCombiner returns nil unless the rows of s have only a key and columns.
func newCombiner(row *expr.Row, s *Step) *combiner {
	if s.Keyed() || s.Shuffle == nil || s.Shuffle.Join || s.Shuffle.Rank != "" || s.Keep != nil ||
		slices.ContainsFunc(s.Select, func(c Column) bool { return c.Spread }) {
		return nil
	}
	c := &combiner{index: map[string]int32{}}
	for _, column := range s.Select {
		c.labels, c.values = append(c.labels, label(column.Name)+"["), append(c.values, row.Appender(parse(column.Expr)))
	}
	return c
}

// combine does a whole job with combined rows, or else reports false and leaves nothing of it.
// Whatever is unusual, such as a fault or a late record, is for the plain way.
func (m *machine) combine() bool {
	c := m.combiner
	if c == nil || m.job.Combine == nil {
		return false
	} else if c.rest > 0 {
		c.rest--
		return false
	}
	c.panes, c.refused = m.job.Combine, false
	c.keys, c.groups, c.next, c.cells, c.bounds = c.keys[:0], c.groups[:0], c.next[:0], c.cells[:0], append(c.bounds[:0], 0)
	clear(c.index)
	for n := 0; n < len(m.job.Calls) && !c.refused; n++ {
		m.out.call = n
		if call := &m.job.Calls[n]; m.do(call) != nil || m.out.full() || c.panes.Span > 0 && (call.Time == 0 || call.Behind() != record.Dawn) {
			c.refused = true
		}
	}
	c.panes = nil
	if c.refused || 2*len(c.groups) > len(c.next) {
		c.rest = combineEvery
	}
	m.out.call, m.out.size = 0, 0
	if c.refused {
		return false
	}
	for i := range c.groups {
		m.out.close(c.appendGroup(m.out.open(), &c.groups[i]), c.groups[i].time)
	}
	return true
}

// add takes the row at hand, which has an event time.
func (c *combiner) add(shuffle *shuffler, time int64) {
	if c.refused {
		return
	}
	start, row := len(c.keys), int32(len(c.next))
	if c.panes.Span > 0 {
		c.keys = binary.LittleEndian.AppendUint64(c.keys, uint64(timestamp.Floor(clamp(time)-c.panes.Origin, c.panes.Span)))
	}
	key := len(c.keys)
	c.keys = appendTuple(c.keys, shuffle.compute(shuffle.key))
	if n, known := c.index[string(c.keys[start:])]; known {
		g := &c.groups[n]
		c.next[g.last], g.last, g.rows = row, row, g.rows+1
		c.keys = c.keys[:start]
	} else {
		c.index[value.String(c.keys[start:])] = int32(len(c.groups))
		c.groups = append(c.groups, rowGroup{c.keys[key:], time, row, row, 1})
	}
	c.next = append(c.next, 0)
	for _, appendValue := range c.values {
		start := len(c.cells)
		c.cells = append(appendValue(c.cells), ',')
		c.bounds, c.refused = append(c.bounds, int32(len(c.cells))), c.refused || len(c.cells)-start > maxCell
	}
	c.refused = c.refused || len(c.cells)+len(c.keys)+len(c.next) > maxCells
}

func (c *combiner) appendGroup(dst []byte, g *rowGroup) []byte {
	dst = strconv.AppendInt(append(dst, rowsPrefix...), int64(g.rows), 10)
	dst = append(append(dst, keyLabel...), g.key...)
	for column, label := range c.labels {
		dst = append(dst, label...)
		for row, left := g.first, g.rows; left > 0; row, left = c.next[row], left-1 {
			cell := int(row)*len(c.labels) + column
			dst = append(dst, c.cells[c.bounds[cell]:c.bounds[cell+1]]...)
		}
		dst[len(dst)-1] = ']'
	}
	return dst
}

// each calls f with each row that a call's stands for in g.in, until one has a fault.
func (g *grouper) each(call *work.Call, f func()) {
	if !Combined(call.Data) {
		f()
		return
	}
	g.columns = append(g.columns[:0], g.in.Fields...)
	for rows := Rows(call.Data); rows > 0 && !g.in.Faulty(); rows-- {
		for slot, column := range g.columns {
			g.in.Fields[slot], g.columns[slot] = value.Next(column)
		}
		g.in.Reset()
		f()
	}
}
