// Joins: the rows that a key holds, and how they are combined.

package step

import (
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

const never = math.MaxInt64

// A held row is one that a Join has taken.
type held struct {
	fields    []string // JSON, in the order of Input.Fields
	id, cause string
	texts     string // its textsField
	time      int64
	from, to  int64
	until     int64
	matched   bool
}

func (h *held) size() int {
	size := 20 + len(h.id) + len(h.cause) + len(h.texts)
	for _, field := range h.fields {
		size += len(field) + 2
	}
	return size
}

// A shelf is what one key holds.
type shelf struct {
	rows     [][]held         // by side
	soonest  int64            // no row expires before this
	places   []map[string]int // by side, then by id: made when a job searches many rows
	searches int              // since places was dropped
}

type side struct {
	Input
	first    int // its first slot in the machine's row
	on       []expr.Func
	original func(dst []byte) []byte
	bound    *held // the row in its slots; nil for no match
}

// What a row says of itself comes first in the machine's row, in this order.
var noteFields = []string{sideField, IDField, goneField, quietField, causeField, untilField, fromField, toField, textsField}

const (
	sideSlot = iota
	idSlot
	goneSlot
	quietSlot
	causeSlot
	untilSlot
	fromSlot
	toSlot
	textsSlot
)

type joiner struct {
	*Join
	m       *machine
	sides   []side
	shelves []shelf
	fields  []string // holds those of the rows
	notes   []byte
	changes changes
}

func newJoiner(m *machine) *joiner {
	j := &joiner{Join: m.Join, m: m}
	if n := len(j.Inputs); n < 2 || n > MaxJoin || j.timely() && n != 2 || j.Changes && m.Shuffle == nil {
		syntax.Fail(0, "its join has the wrong form")
	}
	for _, name := range noteFields {
		m.row.Slot(name)
	}
	for _, in := range j.Inputs {
		first := len(m.row.Names)
		for i, name := range in.Fields {
			if m.row.Slot(name) != first+i {
				syntax.Fail(0, "its join has the field %q twice", name)
			}
		}
		j.sides = append(j.sides, side{Input: in, first: first})
	}
	for i := range j.sides {
		s := &j.sides[i]
		if s.on = m.row.Conditions(parseAll(s.On)); s.Late != "" {
			s.original = m.row.Appender(parse(s.Late))
		}
	}
	j.findBare()
	return j
}

func (j *joiner) start(keys int) {
	j.fields, j.shelves = j.fields[:0], resize(j.shelves, keys)
	for key := range j.shelves {
		j.forget(key)
	}
}

func (j *joiner) forget(key int) {
	s := &j.shelves[key]
	s.rows, s.soonest, s.places, s.searches = resize(s.rows, len(j.sides)), never, nil, 0
	for i := range s.rows {
		s.rows[i] = s.rows[i][:0]
	}
}

func (j *joiner) take(call *work.Call) error {
	read(&j.m.row, j.m.scanner, call)
	said := j.m.row.Fields
	number := func(slot int, otherwise int64) int64 {
		if said[slot] == "" {
			return otherwise
		}
		return value.Parse(said[slot]).Int()
	}
	n := int(number(sideSlot, 0))
	if n < 0 || n >= len(j.sides) {
		return errState
	}
	s, start := &j.sides[n], len(j.fields)
	j.fields = append(j.fields, said[s.first:s.first+len(s.Fields)]...)
	time := clamp(call.Time)
	row := held{
		fields: j.fields[start:], id: said[idSlot], cause: said[causeSlot], texts: said[textsSlot],
		time: time, from: number(fromSlot, time), to: number(toSlot, time), until: number(untilSlot, never),
	}
	if s.TTL > 0 {
		row.until = time + s.TTL
	}
	if s.Hold != Table {
		j.refresh(call.Key)
	} else if edition, gone := call.Edition(); edition != 0 {
		return j.changeTable(call.Key, n, row, edition, gone)
	}
	switch s.Hold {
	case None:
		j.fields = j.fields[:start] // and still good until the next call
		if j.shelves[call.Key].soonest < time {
			j.expireCurrent(call.Key, time, 0)
		}
		j.combine(call.Key, n, []held{row}, func() { j.emit(0, false) })
		return nil
	case Table:
		return j.takeTable(call.Key, n, row)
	case Recent:
		return j.takeRecent(call, n, row)
	}
	return j.takeCurrent(call.Key, n, row, said[goneSlot] != "", said[quietSlot] != "")
}

const tableAdvice = "join on an equality that spreads the table over more keys, or select fewer of its fields"

func (j *joiner) takeTable(key, n int, row held) error {
	rows := &j.shelves[key].rows[n]
	row = held{fields: row.fields, texts: row.texts, id: j.ordinal(len(*rows)), until: never}
	if err := j.m.fits(key, row.size(), tableAdvice); err != nil {
		return err
	}
	*rows = append(*rows, row)
	j.m.grow(key, row.size())
	return nil
}

// bind puts a row of a side, or nulls, where expressions read it.
func (j *joiner) bind(n int, row *held) {
	s := &j.sides[n]
	slots := j.m.row.Fields[s.first : s.first+len(s.Fields)]
	if s.bound = row; row == nil {
		clear(slots)
	} else {
		copy(slots, row.fields)
	}
	j.m.row.Reset()
}

// combine binds in turn each combination of a key's rows that meets the ON
// conditions. If focus is a side, only the given rows stand for it.
func (j *joiner) combine(key, focus int, only []held, found func()) {
	j.combineFrom(0, &j.shelves[key], focus, only, found)
}

func (j *joiner) combineFrom(n int, s *shelf, focus int, only []held, found func()) {
	if n == len(j.sides) {
		found()
		return
	}
	rows, matched := s.rows[n], false
	if n == focus {
		rows = only
	}
	for i := 0; i < len(rows) && !j.m.out.full(); i++ {
		if rows[i].texts != "" && !j.agrees(n, &rows[i]) {
			continue
		}
		if j.bind(n, &rows[i]); j.m.row.Hold(j.sides[n].on) {
			matched = true
			j.combineFrom(n+1, s, focus, only, found)
		}
	}
	if !matched && j.sides[n].Left && n != focus {
		j.bind(n, nil)
		j.combineFrom(n+1, s, focus, only, found)
	}
}

// agrees reports whether a row of a side is equal in its key to those bound before it.
func (j *joiner) agrees(n int, row *held) bool {
	for i := range j.sides[:n] {
		if other := j.sides[i].bound; other != nil && !sameTexts(other.texts, row.texts) {
			return false
		}
	}
	return true
}

// emit sends on the rows that are bound, at an event time or at that of the
// call, with what a later Join has to know of them.
func (j *joiner) emit(time int64, quiet bool) {
	j.seeBare()
	j.notes = j.notes[:0]
	if shuffle := j.m.Shuffle; shuffle != nil && shuffle.Join {
		j.note(quiet)
	}
	j.m.emit(time, j.notes)
}

func (j *joiner) note(quiet bool) {
	from, to, until := int64(never), int64(-never), int64(never)
	for i := range j.sides {
		if s := &j.sides[i]; s.bound != nil && s.Hold != Table {
			from, to = min(from, s.bound.from), max(to, s.bound.to)
			if !s.Left { // or else the rest outlives it, and is sent again without it
				until = min(until, s.bound.until)
			}
		}
	}
	first := &j.sides[0]
	if first.Hold == Recent || first.Hold == None && first.bound != nil && from != first.bound.time {
		j.notes = appendNote(appendNote(j.notes, fromField, from), toField, to)
	}
	if first.Hold == None && first.bound != nil && first.bound.cause != "" {
		j.notes = append(append(j.notes, `,"`+causeField+`":`...), first.bound.cause...)
	}
	if until != never {
		j.notes = appendNote(j.notes, untilField, until)
	}
	if j.Changes {
		j.notes = append(append(j.notes, idLabel...), j.changes.id...)
	}
	if quiet {
		j.notes = append(j.notes, `,"`+quietField+`":true`...)
	}
}

func (j *joiner) advance(key int, watermark int64) {
	j.m.row.Time = watermark
	if j.timely() {
		j.expireRecent(key, watermark)
	} else {
		j.expireCurrent(key, watermark, watermark)
	}
}

func (j *joiner) finish(key int) {
	if j.timely() {
		j.expireRecent(key, never)
	}
	clear(j.shelves[key].rows)
}

func (j *joiner) pack(dst []byte, key int) (_ []byte, timer int64) {
	sides := j.shelves[key].rows
	if !slices.ContainsFunc(sides, func(rows []held) bool { return len(rows) > 0 }) {
		return dst, 0
	}
	soonest := int64(never)
	for _, rows := range sides {
		dst = pack.Len(dst, len(rows))
		for i := range rows {
			dst, soonest = rows[i].pack(dst), min(soonest, rows[i].until)
		}
	}
	if soonest != never && j.timely() && j.Within > 0 && !j.sides[1].Left { // nothing waits for its rows to go, so they go in bulk
		timer = timerAt(timestamp.Floor(soonest, j.Within) + j.Within)
	} else if soonest != never {
		timer = timerAt(soonest + 1)
	}
	return dst, timer
}

// The flags of a packed row.
const (
	wasMatched = 1 << iota
	hasUntil
	hasTexts
)

func (h *held) pack(dst []byte) []byte {
	var flags int64
	if h.matched {
		flags |= wasMatched
	}
	if h.texts != "" {
		flags |= hasTexts
	}
	if h.until == never {
		dst = pack.Int(dst, flags)
	} else {
		dst = pack.Int(pack.Int(dst, flags|hasUntil), h.until)
	}
	dst = pack.Int(pack.Int(pack.Int(dst, h.time), h.time-h.from), h.time-h.to)
	dst = pack.String(pack.String(dst, h.id), h.cause)
	if h.texts != "" {
		dst = pack.String(dst, h.texts)
	}
	for _, field := range h.fields {
		dst = pack.String(dst, field)
	}
	return dst
}

func (j *joiner) unpack(key int, r *pack.Reader) {
	s := &j.shelves[key]
	for n := range s.rows {
		for range r.Len() {
			flags, start := r.Int(), len(j.fields)
			h := held{matched: flags&wasMatched != 0, until: never}
			if flags&hasUntil != 0 {
				h.until = r.Int()
			}
			h.time = r.Int()
			h.from, h.to = h.time-r.Int(), h.time-r.Int()
			h.id, h.cause = r.String(), r.String()
			if flags&hasTexts != 0 {
				h.texts = r.String()
			}
			for range j.sides[n].Fields {
				j.fields = append(j.fields, r.String())
			}
			h.fields = j.fields[start:]
			s.rows[n], s.soonest = append(s.rows[n], h), min(s.soonest, h.until)
		}
	}
}
