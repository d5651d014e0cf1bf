// WITHIN. Each of two sides holds its rows, in order of time, until the
// watermark shows that nothing more can meet them. Whichever of a pair comes
// second finds the other, so the order of arrival does not matter.

package step

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
)

// firstAt returns the index of the first row whose latest record is not before a time.
func firstAt(rows []held, time int64) int {
	i, _ := slices.BinarySearchFunc(rows, time, func(h held, time int64) int { return cmp.Compare(h.to, time) })
	return i
}

func (j *joiner) takeRecent(call *work.Call, n int, row held) error {
	// Whether its partners are still held would depend on timing.
	if call.Time < j.m.watermark(call) {
		j.m.late(call, j.sides[n].original)
		return nil
	}
	if err := j.m.fits(call.Key, row.size(), "shorten WITHIN, or join on an equality that spreads the rows over more keys"); err != nil {
		return err
	}
	rows := j.shelves[call.Key].rows
	if row.until = row.to; !j.sides[n].Brief {
		row.until += j.Within + j.Delay
	}
	at := firstAt(rows[n], row.to+1)
	rows[n] = slices.Insert(rows[n], at, row)
	j.m.grow(call.Key, row.size())

	own, others := &rows[n][at], rows[1-n]
	j.bind(n, own)
	for i := firstAt(others, own.to-j.Within); i < len(others) && !j.m.out.full(); i++ {
		other := &others[i]
		if other.to > own.from+j.Within {
			break
		} else if other.from < own.to-j.Within || !sameTexts(own.texts, other.texts) {
			continue
		}
		j.m.row.Time = max(own.time, other.time)
		if j.bind(1-n, other); j.m.row.Hold(j.sides[1].on) {
			own.matched, other.matched = true, true
			j.emit(j.m.row.Time, false)
		}
	}
	return nil
}

// expireRecent drops the rows that a watermark has passed, and emits those of a
// LEFT or FULL JOIN that never met another.
func (j *joiner) expireRecent(key int, watermark int64) {
	for n, rows := range j.shelves[key].rows {
		for ; len(rows) > 0 && rows[0].until < watermark; rows = rows[1:] {
			if row := &rows[0]; j.sides[1-n].Left && !row.matched {
				j.bind(n, row)
				j.bind(1-n, nil)
				j.m.row.Time = row.until
				j.emit(timerAt(row.until), false)
			}
		}
		j.shelves[key].rows[n] = rows
	}
}
