package sql

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A follower emits each row of a query once, by a column that rises.
//
// Rows do not become visible in the order of that column, since transactions overlap. So each poll
// first reads the window again, for rows that it does not know, and then goes on above it.
type follower struct {
	*source
	window
	overlap time.Duration
	start   connector.Start
	times   *timestamp.Parser

	column   column // the cursor
	caughtUp bool   // a poll has come to its end
	warned   bool   // that the window is full
}

// A row is one that the window does not know.
type row struct {
	data, cursor []byte
	hash         uint64
	changed      bool // it has been emitted, with other values
}

func newFollower(s *source) (poll func(context.Context, *connector.Queue) error, err error) {
	f := &follower{source: s, times: timestamp.Default(cmp.Or(s.Zone, time.UTC))}
	f.overlap, _ = time.ParseDuration(cmp.Or(s.Option("overlap"), defaultOverlap)) // parsing has checked it
	f.start, err = s.Start()
	return f.poll, err
}

func (f *follower) poll(ctx context.Context, queue *connector.Queue) error {
	began := time.Now()
	if err := f.prepare(ctx, queue); err != nil {
		return err
	}
	for from, more := f.floor(), true; more; from = f.top() { // a page may end amid rows that tie
		err := f.reread(ctx, from, func(rows []row) error { return f.emit(ctx, queue, rows, false) })
		if err != nil {
			return err
		}
		var rows []row
		above := f.selection(f.top(), nil)
		above.text += fmt.Sprint(" LIMIT ", pageRows+1)
		if rows, more, err = f.page(ctx, above); err != nil {
			return err
		}
		if err := f.emit(ctx, queue, rows, true); err != nil {
			return err
		}
	}
	f.caughtUp = true
	f.settle(func(next *span) bool { return began.Sub(next.seen) >= f.overlap && !f.near(next.From, f.top()) })
	return nil
}

// prepare finds the cursor's column, and gives the follower a window that fits the query.
func (f *follower) prepare(ctx context.Context, queue *connector.Queue) error {
	l := layout{columns: f.columns}
	i := l.find(f.Option("cursor"))
	if i < 0 {
		return connector.Fatal(fmt.Errorf("the cursor %q is not among the query's columns: %s; select it too", f.Option("cursor"), list(f.names())))
	}
	f.column = f.columns[i]
	w, shape := f.window, hashOf(fmt.Appendf(nil, "%q %q", f.query, f.names()))
	if stored := queue.Checkpoint(); w.known == nil && len(stored) > 0 {
		if json.Unmarshal(stored, &w) != nil || w.Version != windowVersion || len(w.Spans) == 0 {
			return connector.Fatal(connector.ErrForeignCheckpoint)
		}
		w.restore(time.Now())
	}
	switch {
	case w.known != nil && w.Cursor != f.column.name:
		return connector.Fatal(fmt.Errorf("it has read by the cursor %q, and cannot go on by %q; give the source another name, so that it starts anew", w.Cursor, f.column.name))
	case w.known != nil && w.Shape == shape:
		f.window = w
		return nil
	case w.known != nil:
		return f.begin(ctx, queue, shape, w.top())
	case !f.start.End:
		f.window = newWindow(f.column.name, shape, nil)
		return nil
	}
	var highest []byte
	err := f.scan(ctx, statement{text: f.selection(nil, nil).text + " DESC LIMIT 1"}, func(data []byte) bool {
		highest = bytes.Clone(f.cursorOf(data))
		return false
	})
	if err != nil {
		return err
	}
	return f.begin(ctx, queue, shape, highest)
}

func newWindow(cursor string, shape uint64, top []byte) window {
	return window{Version: windowVersion, Cursor: cursor, Shape: shape, Spans: []span{{From: top, seen: time.Now()}}, known: map[uint64]int32{}}
}

// begin makes a window in which the rows up to a value count as emitted, and commits it.
func (f *follower) begin(ctx context.Context, queue *connector.Queue, shape uint64, top []byte) error {
	old := f.window
	f.window = newWindow(f.column.name, shape, top)
	if err := f.reread(ctx, top, func(rows []row) error { return f.note(rows, false) }); err != nil {
		f.window = old
		return err
	}
	return queue.Put(ctx, connector.Message{Checkpoint: f.encode()})
}

// reread gives take the rows from a value up to the top that the window does not know, a page at a time.
func (f *follower) reread(ctx context.Context, from []byte, take func([]row) error) error {
	for more := f.top() != nil; more; {
		rows, full, err := f.page(ctx, f.selection(from, f.top()))
		if err == nil {
			err = take(rows)
		}
		if more = full; err != nil {
			return err
		}
	}
	return nil
}

// selection returns the statement for the rows from one value to another, or without that other, for those
// above the first. It ends with its ORDER BY.
func (f *follower) selection(from, to []byte) (s statement) {
	name := "q." + f.db.identifier(f.column.name)
	conditions := []string{name + " IS NOT NULL"}
	compare := func(operator string, value []byte) {
		if value != nil {
			s.args = append(s.args, f.db.argument(value, f.column))
			conditions = append(conditions, name+operator+f.db.mark(len(s.args)))
		}
	}
	if to == nil {
		compare(" > ", from)
	} else {
		compare(" >= ", from)
		compare(" <= ", to)
	}
	s.text = subquery(f.query) + " WHERE " + strings.Join(conditions, " AND ") + " ORDER BY " + name
	return s
}

// page returns the first rows of a statement that the window does not know, and whether there may be more.
func (f *follower) page(ctx context.Context, s statement) (rows []row, more bool, err error) {
	met, size := map[uint64]int32{}, 0
	var (
		previous []byte
		ties     int // rows with that value
	)
	err = f.scan(ctx, s, func(data []byte) bool {
		cursor := f.cursorOf(data)
		if ties++; !bytes.Equal(cursor, previous) {
			previous, ties = append(previous[:0], cursor...), 1
		} else if n := len(rows); ties == 2 && n > 0 && bytes.Equal(rows[n-1].cursor, cursor) {
			rows[n-1].changed = false // the value does not name one row after all
		}
		if more = size >= pageBytes || len(rows) >= pageRows; more {
			return false
		}
		hash := hashOf(data)
		if f.known[hash] > 0 {
			if met[hash]++; met[hash] <= f.known[hash] {
				return true
			}
		}
		data = bytes.Clone(data)
		changed := ties == 1 && f.isSerial(cursor) && f.known[hashOf(cursor)] == 1
		rows, size = append(rows, row{data, f.cursorOf(data), hash, changed}), size+len(data)
		return true
	})
	return rows, more, err
}

func (f *follower) cursorOf(data []byte) []byte { return record.Field(data, []string{f.column.name}) }

// note adds rows to the window. They are above its top, or else none is.
func (f *follower) note(rows []row, above bool) error {
	now := time.Now()
	recent := sort.Search(len(rows), func(i int) bool { return f.near(rows[i].cursor, rows[len(rows)-1].cursor) })
	for i, r := range rows {
		if grain := f.overlap / 8; above && !bytes.Equal(r.cursor, f.top()) {
			if i == recent { // so that the older rows can settle without those
				grain = -1
			}
			f.raise(bytes.Clone(r.cursor), now, grain)
		}
		if f.remember(r.hash); f.isSerial(r.cursor) && !r.changed {
			f.remember(hashOf(r.cursor))
		}
	}
	if f.last().size() > maxTies {
		return connector.Fatal(fmt.Errorf("too many rows have %s for their %s, which cannot tell which have been read; use a column with more values", f.top(), f.column.name))
	}
	if seen := f.shrink(); now.Sub(seen) < f.overlap && f.caughtUp && !f.warned {
		f.warned = true
		f.Health.Notice("more rows have come within `overlap` than the source can remember, so one that commits after all of them may be missed")
	}
	return nil
}

// emit commits rows together with the window that has them.
func (f *follower) emit(ctx context.Context, queue *connector.Queue, rows []row, above bool) error {
	if err := f.note(rows, above); err != nil || !slices.ContainsFunc(rows, func(r row) bool { return !r.changed }) {
		return err
	}
	var wanted [][]byte
	for _, r := range rows {
		at, isTime := f.timeOf(r.cursor)
		if !f.start.Time.IsZero() && !isTime {
			return connector.Fatal(fmt.Errorf("`start:` is a time, and the cursor's value %s is none; put a condition in the query", record.Excerpt(r.cursor)))
		}
		if !r.changed && (f.start.Time.IsZero() || !at.Before(f.start.Time)) {
			wanted = append(wanted, r.data)
		}
	}
	records, err := f.recordsOf(ctx, queue, wanted)
	if err != nil {
		return err
	}
	return queue.Put(ctx, connector.Message{Records: records, Checkpoint: f.encode()})
}

// timeOf returns the time that a value plainly is. A number is one only if that is in this century.
func (f *follower) timeOf(value []byte) (time.Time, bool) {
	ms, err := f.times.Parse(value, timestamp.Unknown, timestamp.Unknown)
	at := time.UnixMilli(ms).UTC()
	return at, err == nil && (kindOf(value) == text || len(value) >= 10 && at.Year()/100 == 20)
}

// isSerial reports whether a value is a number such as a row is given once. If one row has it, that is the row's identity.
func (f *follower) isSerial(value []byte) bool {
	if _, err := strconv.ParseInt(string(value), 10, 64); err != nil || len(value) < 10 {
		return err == nil
	}
	_, isTime := f.timeOf(value)
	return !isTime
}

// near reports whether a value is a time within `overlap` of a higher one.
func (f *follower) near(value, higher []byte) bool {
	at, isTime := f.timeOf(value)
	top, _ := f.timeOf(higher)
	return isTime && kindOf(value) == text && top.Sub(at) < f.overlap
}
