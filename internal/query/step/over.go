// OVER. DISTINCT, ORDER BY and LIMIT are the same step, with a condition on ROW_NUMBER.

package step

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

// A partition is what one key holds.
type partition struct {
	rows    []taped // those that were emitted and may be read again, and then those that wait
	done    int     // the rows that were emitted
	dropped int64   // the rows before rows[0]
	groups  int64   // of peers so far, for DENSE_RANK
	frames  []frame // by function
	ordered int     // while a Top is kept: so many of the rows are in order
}

type analyst struct {
	*Over
	tape
	m          *machine
	order      expr.Ordering
	functions  []function
	unread     []int // the fields that no function reads, which an emitted row need not keep
	partitions []partition
	scratch    expr.Tally
	original   func(dst []byte) []byte
}

func newAnalyst(m *machine) *analyst {
	a := &analyst{Over: m.Over, m: m}
	a.init(m, a.Fields)
	slotsFor(&m.row, a.Fields)
	read := map[string]bool{}
	for i, c := range a.Functions {
		e := parse(c.Expr)
		if e.Kind != syntax.Windowed {
			syntax.Fail(0, "%s lacks its OVER", c.Expr)
		}
		call, _, order, frame := e.Window()
		if i == 0 {
			a.order = a.in.Ordering(order)
		}
		a.functions = append(a.functions, newFunction(&a.in, call, frame, m.row.Slot(c.Name)))
		for part := range call.All() {
			read[part.Name] = true
		}
	}
	if a.Late != "" {
		a.original = a.in.Appender(parse(a.Late))
	}
	for slot, name := range a.Fields {
		if !read[name] {
			a.unread = append(a.unread, slot)
		}
	}
	return a
}

func (a *analyst) start(keys int) {
	a.rewind(a.m.job.Now)
	a.partitions = resize(a.partitions, keys)
	for key := range a.partitions {
		a.forget(key)
	}
	for _, f := range a.functions {
		if f.aggregate != nil {
			f.aggregate.Recycle()
		}
	}
}

func (a *analyst) forget(key int) {
	p := &a.partitions[key]
	*p = partition{rows: p.rows[:0], frames: resize(p.frames, len(a.functions))}
	for i := range p.frames {
		p.frames[i].restart(0)
	}
}

func (a *analyst) whole() bool { return a.Pace == EachWindow || a.Pace == AtEnd }

// timeOf returns the event time at which a row is emitted.
func (a *analyst) timeOf(row *taped) int64 {
	if a.Span > 0 {
		return timestamp.Floor(row.time, a.Span) + a.Span - 1
	}
	return row.time
}

func (a *analyst) take(call *work.Call) error {
	p := &a.partitions[call.Key]
	if a.Top > 0 && p.dropped+int64(p.done) >= a.Top {
		return nil
	}
	row := a.record(call)
	if a.Span > 0 && a.timeOf(&row) < a.m.watermark(call) {
		a.play(&row)
		a.m.late(call, a.original)
		return nil
	}
	if a.Top > 0 && int64(p.ordered) >= a.Top && a.compare(&row, &p.rows[a.Top-1]) > 0 {
		return nil
	}
	size := row.size()
	if a.whole() { // its outputs must fit in one result
		size += outputFee * len(p.rows)
	}
	if err := a.m.fits(call.Key, size, "PARTITION BY more, shorten the frame, select fewer fields, or keep only the first rows with QUALIFY or LIMIT"); err != nil {
		return err
	}
	p.rows = append(p.rows, row)
	a.m.grow(call.Key, row.size())
	if a.Pace == EachRow {
		a.emitPeers(call.Key, len(p.rows))
		a.shed(call.Key)
	} else if a.whole() && a.Top > 0 && int64(len(p.rows)-p.ordered) > max(a.Top, int64(p.ordered)) {
		a.keepTop(call.Key)
	}
	return nil
}

func (a *analyst) compare(x, y *taped) int {
	if a.Pace == EachTime && x.time != y.time {
		return cmp.Compare(x.time, y.time)
	}
	a.rank(x)
	a.rank(y)
	return a.order.Compare(x.order, y.order)
}

func (a *analyst) rank(row *taped) {
	if row.order == nil {
		a.play(row)
		row.order = a.order.Append(nil)
	}
}

// sort orders rows, and leaves those that tie as they came.
func (a *analyst) sort(rows []taped) {
	for i := 0; i < len(rows) && len(rows) > 1; i++ {
		if a.Pace != EachTime || i > 0 && rows[i].time == rows[i-1].time || i+1 < len(rows) && rows[i].time == rows[i+1].time {
			a.rank(&rows[i])
		}
	}
	slices.SortStableFunc(rows, func(x, y taped) int { return a.compare(&x, &y) })
}

// keepTop drops the rows that can no longer be among the first.
func (a *analyst) keepTop(key int) {
	p := &a.partitions[key]
	if p.ordered == len(p.rows) {
		return
	}
	a.sort(p.rows)
	p.ordered = int(min(a.Top, int64(len(p.rows))))
	for a.Ties && p.ordered < len(p.rows) && a.compare(&p.rows[p.ordered-1], &p.rows[p.ordered]) == 0 {
		p.ordered++
	}
	a.release(key, p.rows[p.ordered:])
	p.rows = p.rows[:p.ordered]
}

func (a *analyst) release(key int, rows []taped) {
	for i := range rows {
		a.m.sizes[key] -= rows[i].size()
	}
}

func (a *analyst) advance(key int, watermark int64) {
	if p := &a.partitions[key]; a.Pace == EachTime {
		a.emitWaiting(key, a.m.out.crowded)
		a.shed(key)
	} else if a.Pace == EachWindow && len(p.rows) > 0 && a.timeOf(&p.rows[0]) < watermark {
		a.finish(key)
	}
}

func (a *analyst) finish(key int) {
	a.emitWaiting(key, a.m.out.full)
	a.forget(key)
}

// emitWaiting emits the rows that wait, in order, until there are enough.
func (a *analyst) emitWaiting(key int, enough func() bool) {
	p := &a.partitions[key]
	a.sort(p.rows[p.done:])
	for p.done < len(p.rows) {
		end := p.done + 1
		for end < len(p.rows) && a.compare(&p.rows[end-1], &p.rows[end]) == 0 {
			end++
		}
		if a.emitPeers(key, end); enough() {
			return
		}
	}
}

// emitPeers emits the rows that wait, up to end. They are equal in their order.
func (a *analyst) emitPeers(key, end int) {
	p, out := &a.partitions[key], &a.m.row
	at := cursor{partition: p, peers: span{p.done, end}}
	for p.groups++; p.done < end && !a.m.out.full(); p.done++ {
		row := &p.rows[p.done]
		out.Reset()
		out.Time, at.row = row.time, p.done
		copy(out.Fields, row.fields)
		for i := range a.functions {
			out.Fields[a.functions[i].slot] = out.Spell(a.evaluate(i, at))
		}
		a.m.emitFrom(&a.in, timerAt(a.timeOf(row)))
		for _, slot := range a.unread {
			a.m.sizes[key] -= len(row.fields[slot])
			row.fields[slot] = ""
		}
	}
}

// shed drops the emitted rows that no later one will read.
func (a *analyst) shed(key int) {
	p := &a.partitions[key]
	n := p.done
	for i := 0; i < len(a.functions) && n > 0; i++ {
		n = min(n, a.functions[i].oldest(p, &p.frames[i]))
	}
	a.release(key, p.rows[:n])
	if p.done, p.dropped = p.done-n, p.dropped+int64(n); n == len(p.rows) {
		p.rows = p.rows[:0]
	} else {
		p.rows = p.rows[n:]
	}
}

func (a *analyst) pack(dst []byte, key int) (_ []byte, timer int64) {
	p := &a.partitions[key]
	if len(p.rows) == 0 && p.dropped == 0 {
		return dst, 0
	} else if a.whole() && a.Top > 0 {
		a.keepTop(key)
	}
	if p.done < len(p.rows) && a.Pace != AtEnd {
		timer = timerAt(a.timeOf(&p.rows[p.done]) + 1)
	}
	if dst = packRows(dst, p.rows); a.whole() {
		return dst, timer
	}
	dst = pack.Int(pack.Int(pack.Int(dst, int64(p.done)), p.dropped), p.groups)
	for i, f := range a.functions {
		if f.running() {
			dst = f.aggregate.Pack(pack.Int(dst, p.frames[i].end), &p.frames[i].head)
		}
	}
	return dst, timer
}

func (a *analyst) unpack(key int, r *pack.Reader) {
	p := &a.partitions[key]
	if p.rows = a.unpackRows(p.rows, r); a.whole() {
		if a.Top > 0 {
			p.ordered = len(p.rows)
		}
		return
	}
	p.done, p.dropped, p.groups = int(max(0, min(r.Int(), int64(len(p.rows))))), r.Int(), r.Int()
	for i, f := range a.functions {
		if f.running() {
			p.frames[i].end = r.Int()
			f.aggregate.Unpack(r, &p.frames[i].head)
		}
	}
}
