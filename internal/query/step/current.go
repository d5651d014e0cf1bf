// Joins of current rows: the latest of each side, or one for each primary key.

package step

import (
	"slices"
	"strconv"
)

const (
	noSide = -1
	few    = 64 // so many rows, or so many searches of more, cost less than an index
)

func (j *joiner) takeCurrent(key, n int, row held, gone, quiet bool) error {
	replaces := func(old *held) bool { return old.id == row.id }
	if j.sides[n].Hold == Latest {
		replaces = func(old *held) bool {
			return (row.cause == "" || old.cause != row.cause) && sameTexts(old.texts, row.texts)
		}
	}
	s := &j.shelves[key]
	if !gone && j.m.sizes[key]+row.size() > MaxState {
		more := row.size()
		for i := range s.rows[n] {
			if old := &s.rows[n][i]; replaces(old) {
				more -= old.size()
			}
		}
		if err := j.m.fits(key, more, "give the stream a shorter `ttl`, or join on an equality that spreads its rows over more keys"); err != nil {
			return err
		}
	}
	if s.soonest < row.time {
		j.expireCurrent(key, row.time, 0)
	}
	switch byID := j.sides[n].Hold == ByID; {
	case gone && byID && !j.Changes && s.find(n, row.id) < 0:
	case gone:
		j.change(key, n, replaces, nil, true, 0)
	case byID && !j.Changes:
		j.put(key, n, row, quiet)
	default:
		j.change(key, n, replaces, &row, quiet, 0)
	}
	return nil
}

// find returns the place of a side's row, or -1.
func (s *shelf) find(n int, id string) int {
	rows := s.rows[n]
	if s.places == nil {
		if s.searches++; len(rows) <= few || s.searches <= few {
			return slices.IndexFunc(rows, func(h held) bool { return h.id == id })
		}
		s.places = make([]map[string]int, len(s.rows))
	}
	if s.places[n] == nil {
		s.places[n] = make(map[string]int, len(rows))
		for i := range rows {
			s.places[n][rows[i].id] = i
		}
	}
	if at, ok := s.places[n][id]; ok {
		return at
	}
	return -1
}

// put is change for a row with a primary key, at a cost that does not grow with
// the rows of its join key.
func (j *joiner) put(key, n int, row held, quiet bool) {
	s := &j.shelves[key]
	at, grown := s.find(n, row.id), row.size()
	if at >= 0 {
		grown -= s.rows[n][at].size()
		s.rows[n][at] = row
	} else {
		at, s.rows[n] = len(s.rows[n]), append(s.rows[n], row)
		if s.places != nil {
			s.places[n][row.id] = at
		}
	}
	s.soonest = min(s.soonest, row.until)
	if j.m.grow(key, grown); !quiet {
		j.combine(key, n, s.rows[n][at:at+1], func() { j.emit(0, false) })
	}
}

// expireCurrent drops the rows that are no longer current at one event time.
// Whatever that emits has the other.
func (j *joiner) expireCurrent(key int, now, time int64) {
	s := &j.shelves[key]
	s.soonest = never
	for n := range j.sides {
		if slices.ContainsFunc(s.rows[n], func(h held) bool { return h.until < now }) {
			j.change(key, n, func(h *held) bool { return h.until < now }, nil, true, time)
		}
		for i := range s.rows[n] {
			s.soonest = min(s.soonest, s.rows[n][i].until)
		}
	}
}

// change takes the rows that leave from a side, and gives it one to add, if any.
// Unless that is quiet, it then meets the other sides.
func (j *joiner) change(key, n int, leaves func(*held) bool, add *held, quiet bool, time int64) {
	s := &j.shelves[key]
	if j.Changes {
		j.recall(key, n, leaves)
	}
	rows, grown := s.rows[n][:0], 0
	for i := range s.rows[n] {
		if old := &s.rows[n][i]; leaves(old) {
			grown -= old.size()
		} else {
			rows = append(rows, *old)
		}
	}
	kept := len(rows)
	if add != nil {
		if j.sides[n].Hold == Latest {
			add.id = j.freeOrdinal(rows)
		}
		rows, grown, s.soonest = append(rows, *add), grown+add.size(), min(s.soonest, add.until)
	}
	s.rows[n] = rows
	if j.sides[n].Hold == ByID {
		s.places, s.searches = nil, 0
	}
	j.m.grow(key, grown)
	if j.Changes {
		j.tell(key, n, rows[kept:], quiet, time)
	} else if !quiet {
		j.combine(key, n, rows[kept:], func() { j.emit(0, false) })
	}
}

// changes is what a Join needs to tell the next one how its rows have changed.
// It compares the combinations from before a change with those after it.
type changes struct {
	before   []string        // a key in the next Join, and an id, as the members of a row
	standing map[string]bool // those of before that have not been found again
	leaving  []held
	address  []byte
	id       []byte // the end of address
}

// ordinal is an id for a row that has none but its place.
func (j *joiner) ordinal(n int) string {
	if !j.Changes {
		return ""
	}
	return strconv.Itoa(n)
}

// freeOrdinal returns an ordinal that none of rows has.
func (j *joiner) freeOrdinal(rows []held) string {
	for n := len(rows); ; n++ {
		if id := j.ordinal(n); id == "" || !slices.ContainsFunc(rows, func(h held) bool { return h.id == id }) {
			return id
		}
	}
}

// focus returns the side whose changed rows are in every combination that
// changes. A nullable side has none: it also changes those that lack it.
func (j *joiner) focus(n int) int {
	if j.sides[n].Left {
		return noSide
	}
	return n
}

// address notes where the bound rows go and what they are called there, and
// reports whether they go anywhere.
func (j *joiner) address(key int) bool {
	if !j.m.row.Hold(j.m.where) {
		return false
	}
	c := &j.changes
	address, verdict := j.m.shuffle.append(c.address[:0], &j.m.job.Calls[j.m.out.call])
	address = append(address, idLabel...)
	start := len(address)
	address = append(append(address, '['), j.m.job.Keys[key].Key...)
	for i := range j.sides {
		if address = append(address, ",["...); j.sides[i].bound != nil {
			address = append(address, j.sides[i].bound.id...)
		}
		address = append(address, ']')
	}
	c.address = append(address, ']') //nolint:gocritic // address began as c.address
	c.id = c.address[start:]
	return verdict == send
}

// recall notes the combinations that a change may end.
func (j *joiner) recall(key, n int, leaves func(*held) bool) {
	c := &j.changes
	c.before, c.leaving, c.standing = c.before[:0], c.leaving[:0], map[string]bool{}
	for i := range j.shelves[key].rows[n] {
		if old := &j.shelves[key].rows[n][i]; leaves(old) {
			c.leaving = append(c.leaving, *old)
		}
	}
	j.combine(key, j.focus(n), c.leaving, func() {
		if j.address(key) {
			address := string(c.address)
			c.before, c.standing[address] = append(c.before, address), true
		}
	})
}

// tell emits the combinations that a change has made, and those that it ended.
func (j *joiner) tell(key, n int, added []held, quiet bool, time int64) {
	c := &j.changes
	j.combine(key, j.focus(n), added, func() {
		if !j.address(key) {
			return
		}
		updated := len(added) > 0 && j.sides[n].bound == &added[0]
		if updated || !c.standing[string(c.address)] {
			j.emit(time, quiet || !updated)
		}
		delete(c.standing, string(c.address))
	})
	for _, address := range c.before {
		if c.standing[address] {
			j.m.out.close(append(append(j.m.out.open(), address...), goneNote...), time)
		}
	}
}
