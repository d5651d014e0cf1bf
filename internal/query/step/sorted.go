// Putting a key's rows in order of event time. What goes by arrival then gives the
// same rows however its input is timed: OVER, MATCH_RECOGNIZE and ASOF JOIN.

package step

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A sorter gives its role each row once the watermark has passed it.
type sorter struct {
	role
	m         *machine
	in        expr.Row
	scanner   *record.Scanner
	originals []func(dst []byte) []byte // by side
	queues    [][]waiting               // by key
	released  work.Call
}

type waiting struct {
	turn int64 // twice its time, and 1 more if it gives way to others of that time
	data string
}

func (w waiting) time() int64 { return w.turn >> 1 }

func newSorter(m *machine, r role) *sorter {
	s := &sorter{role: r, m: m}
	s.in.Dialect = m.row.Dialect
	s.in.Slot(sideField)
	for _, late := range m.Sorted.Late {
		s.originals = append(s.originals, s.in.Appender(parse(late)))
	}
	s.scanner = record.NewScanner(s.in.Names...)
	return s
}

func (s *sorter) start(keys int) {
	s.role.start(keys)
	s.queues = resize(s.queues, keys)
	for key := range s.queues {
		s.queues[key] = s.queues[key][:0]
	}
}

func (s *sorter) forget(key int) {
	s.role.forget(key)
	s.queues[key] = s.queues[key][:0]
}

func (s *sorter) take(call *work.Call) error {
	late, side := call.Time < s.m.watermark(call), 0
	if late || s.m.Join != nil {
		read(&s.in, s.scanner, call)
		side = int(value.Parse(s.in.Fields[0]).Int())
	}
	if late {
		var original func(dst []byte) []byte
		if 0 <= side && side < len(s.originals) {
			original = s.originals[side]
		}
		s.m.late(call, original)
		return nil
	}
	w := waiting{turn: 2 * clamp(call.Time), data: value.String(call.Data)}
	if side != s.m.Sorted.First {
		w.turn++
	}
	if err := s.m.fits(call.Key, w.size(), "its rows wait for the watermark, so sort the input by time, shorten its `lateness`, or spread it over more keys"); err != nil {
		return err
	}
	s.queues[call.Key] = append(s.queues[call.Key], w)
	s.m.grow(call.Key, w.size())
	return nil
}

func (w waiting) size() int { return len(w.data) + 10 }

func (s *sorter) advance(key int, watermark int64) {
	queue := s.queues[key]
	inTurn := func(a, b waiting) int { return cmp.Compare(a.turn, b.turn) }
	if !slices.IsSortedFunc(queue, inTurn) {
		slices.SortStableFunc(queue, inTurn)
	}
	n := 0
	for ; n < len(queue) && queue[n].time() < watermark; n++ {
		w := queue[n]
		if n > 0 && s.m.out.crowded() && (s.m.Join != nil || w.time() > queue[n-1].time()) {
			watermark = w.time()
			break
		}
		s.m.sizes[key] -= w.size()
		s.m.when = timerAt(w.time())
		s.released = work.Call{Record: record.Record{Data: value.Bytes(w.data), Time: w.time()}, Key: key}
		if err := s.role.take(&s.released); err != nil {
			s.m.refuse(err, s.released.Data, w.time())
		}
	}
	s.m.when, s.queues[key] = 0, queue[n:]
	s.role.advance(key, watermark)
}

func (s *sorter) finish(key int) {
	for len(s.queues[key]) > 0 && !s.m.out.full() {
		s.advance(key, never)
	}
	s.role.finish(key)
}

func (s *sorter) pack(dst []byte, key int) (_ []byte, timer int64) {
	start, queue := len(dst), s.queues[key]
	dst = pack.Len(dst, len(queue))
	for _, w := range queue {
		dst, timer = pack.String(pack.Int(dst, w.turn), w.data), sooner(timer, timerAt(w.time()+1))
	}
	dst, own := s.role.pack(dst, key)
	if len(dst) == start+1 {
		return dst[:start], 0
	}
	return dst, sooner(timer, own)
}

func (s *sorter) unpack(key int, r *pack.Reader) {
	for range r.Len() {
		s.queues[key] = append(s.queues[key], waiting{r.Int(), r.String()})
	}
	if r.Rest() != "" {
		s.role.unpack(key, r)
	}
}
