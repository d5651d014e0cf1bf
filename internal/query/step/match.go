// MATCH_RECOGNIZE. A key holds its rows from the first at which a match may yet start,
// and tries the pattern there whenever time has moved on.

package step

import (
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

// maxEffort is how many rows may be read in trying a pattern at one row.
const maxEffort = 10_000_000

// A trail is what one key holds.
type trail struct {
	rows    []taped
	start   int   // the rows before it are only there for PREV
	settled int64 // the event time by which all before start was decided
	behind  bool  // more could be decided now, but the result had no room
}

type matcher struct {
	*Match
	tape
	m       *machine
	lookups []lookup
	tests   []condition // by term
	trails  []trail
	attempt
}

// A condition is the DEFINE of a variable.
type condition struct {
	holds []expr.Func
	reads []*lookup
}

// history returns how many rows before a match its lookups may read.
func (m *Match) history() (rows int) {
	for _, l := range m.Lookups {
		rows = max(rows, l.Back)
	}
	return rows
}

func newMatcher(m *machine) *matcher {
	t := &matcher{Match: m.Match, m: m, tests: make([]condition, len(m.Match.Pattern))}
	if t.init(m, t.Fields); !slices.ContainsFunc(t.Pattern, func(term syntax.Term) bool { return term.Min > 0 }) {
		syntax.Fail(0, "its pattern matches no rows")
	}
	for _, l := range t.Lookups {
		t.lookups = append(t.lookups, newLookup(&t.in, l, m.row.Slot(l.Name)))
	}
	for _, c := range t.Define {
		e := parse(c.Expr)
		test := condition{holds: m.row.Conditions(e.Conjuncts())}
		for i, l := range t.lookups {
			if e.Find(func(e *syntax.Expr) bool { return e.Kind == syntax.Field && e.Name == l.Name }) != nil {
				test.reads = append(test.reads, &t.lookups[i])
			}
		}
		for i, term := range t.Pattern {
			if term.Variable == c.Name {
				t.tests[i] = test
			}
		}
	}
	t.spans = make([]span, len(t.Pattern))
	return t
}

func (t *matcher) start(keys int) {
	t.rewind(t.m.job.Now)
	t.trails = resize(t.trails, keys)
	for key := range t.trails {
		t.forget(key)
	}
}

func (t *matcher) forget(key int) {
	t.trails[key] = trail{rows: t.trails[key].rows[:0], settled: -never}
}

func (t *matcher) take(call *work.Call) error {
	row := t.record(call)
	if err := t.m.fits(call.Key, row.size(), "shorten WITHIN, or PARTITION BY more"); err != nil {
		return err
	}
	t.trails[call.Key].rows = append(t.trails[call.Key].rows, row)
	t.m.grow(call.Key, row.size())
	return nil
}

func (t *matcher) advance(key int, watermark int64) { t.search(key, watermark, t.m.out.crowded) }

func (t *matcher) finish(key int) {
	t.search(key, never, t.m.out.full)
	t.forget(key)
}

// search decides what it can at a watermark, until it has emitted enough.
func (t *matcher) search(key int, watermark int64, enough func() bool) {
	tr := &t.trails[key]
	for tr.behind = false; tr.start < len(tr.rows) && !tr.behind; tr.behind = enough() {
		first := &tr.rows[tr.start]
		t.attempt = attempt{rows: tr.rows, spans: t.spans, deadline: t.deadlineOf(first), watermark: watermark, settled: tr.settled}
		outcome := t.try(0, tr.start)
		if outcome == undecided {
			break
		}
		tr.start, tr.settled = tr.start+1, t.settled
		switch outcome {
		case matched:
			t.emit(key)
		case broken:
			t.m.refuse(t.fault, t.object(first), t.settled)
		}
		if t.m.row.Faulty() {
			return
		}
	}
	spent := max(0, tr.start-t.history())
	tr.rows, tr.start = tr.rows[spent:], tr.start-spent
}

func (t *matcher) deadlineOf(first *taped) int64 {
	if t.Within == 0 {
		return never
	}
	return first.time + t.Within
}

func (t *matcher) emit(key int) {
	t.m.row.Reset()
	t.m.row.Time = t.settled
	for i := range t.lookups {
		t.look(&t.lookups[i], len(t.Pattern)-1)
	}
	t.m.emitFrom(&t.in, timerAt(t.settled))
	if !t.Overlap {
		t.trails[key].start = t.spans[len(t.spans)-1].to
	}
}

// An attempt is the search for a match that starts at one row.
type attempt struct {
	rows                []taped
	spans               []span // by term: the rows that it has taken
	deadline, watermark int64
	settled             int64 // the latest time that it has had to know about
	effort              int
	fault               error
}

type outcome uint8

const (
	failed outcome = iota
	matched
	undecided // it needs a row that may yet come
	broken    // by a fault
)

// try matches the pattern from a term on, at a row. It backtracks, as a regular expression does.
func (t *matcher) try(n, at int) outcome {
	if n == len(t.Pattern) {
		return matched
	}
	term := t.Pattern[n]
	if term.Absent {
		return t.tryAbsence(n, at)
	}
	rest := func(count int64) outcome {
		t.spans[n] = span{at, at + int(count)}
		return t.try(n+1, at+int(count))
	}
	var count int64
	for ; ; count++ {
		if term.Lazy && count >= term.Min {
			if o := rest(count); o != failed {
				return o
			}
		}
		if count == term.Max {
			break
		} else if o := t.test(n, span{at, at + int(count) + 1}); o == failed {
			break
		} else if o != matched {
			return o
		}
	}
	for ; !term.Lazy && count >= term.Min; count-- {
		if o := rest(count); o != failed {
			return o
		}
	}
	return failed
}

// tryAbsence matches if no row from one on fits a term, up to the deadline.
func (t *matcher) tryAbsence(n, at int) outcome {
	for next := at; ; next++ {
		switch o := t.test(n, span{next, next + 1}); {
		case o == matched:
			return failed
		case o != failed:
			return o
		case next == len(t.rows) || t.rows[next].time > t.deadline:
			t.spans[n] = span{at, at}
			return matched
		}
	}
}

// test reports whether the last of some rows fits a term that has taken the others.
func (t *matcher) test(n int, taken span) outcome {
	at := taken.to - 1
	switch {
	case at == len(t.rows) && t.watermark <= t.deadline && t.watermark != never:
		return undecided
	case at == len(t.rows) || t.rows[at].time > t.deadline:
		if t.deadline != never {
			t.settled = max(t.settled, t.deadline)
		}
		return failed
	}
	row := &t.m.row
	row.Reset()
	t.spans[n], t.settled, row.Time = taken, max(t.settled, t.rows[at].time), t.rows[at].time
	for _, l := range t.tests[n].reads {
		t.look(l, n)
	}
	holds := row.Hold(t.tests[n].holds)
	if t.effort++; t.effort > maxEffort {
		t.fault = fmt.Errorf("the pattern reads over %d rows to be tried at one; shorten WITHIN, or DEFINE its variables so that they exclude each other", maxEffort)
	}
	for _, r := range [...]*expr.Row{row, &t.in} {
		if r.Faulty() {
			t.fault = r.Fault()
		}
	}
	switch {
	case t.fault != nil:
		return broken
	case holds:
		return matched
	}
	return failed
}

func (t *matcher) pack(dst []byte, key int) (_ []byte, timer int64) {
	tr := &t.trails[key]
	switch {
	case len(tr.rows) == 0:
		return dst, 0
	case tr.start == len(tr.rows):
	case tr.behind:
		timer = timerAt(tr.rows[tr.start].time)
	case t.Within > 0:
		timer = timerAt(t.deadlineOf(&tr.rows[tr.start]) + 1)
	}
	return pack.Int(pack.Int(packRows(dst, tr.rows), int64(tr.start)), tr.settled), timer
}

func (t *matcher) unpack(key int, r *pack.Reader) {
	tr := &t.trails[key]
	tr.rows = t.unpackRows(tr.rows, r)
	tr.start, tr.settled = int(max(0, min(r.Int(), int64(len(tr.rows))))), r.Int()
}
