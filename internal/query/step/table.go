// Tables that are read again. A held row's from is its edition.

package step

import "slices"

// changeTable adds or removes a row. It triggers nothing.
func (j *joiner) changeTable(key, n int, row held, edition int64, gone bool) error {
	j.dropEdition(key, n, func(held int64) bool { return held != edition })
	rows := j.shelves[key].rows[n]
	row = held{fields: row.fields, texts: row.texts, from: edition, until: never}
	if gone {
		// Of equal rows, only one goes.
		at := slices.IndexFunc(rows, func(h held) bool { return h.texts == row.texts && slices.Equal(h.fields, row.fields) })
		if at >= 0 {
			j.change(key, n, func(h *held) bool { return h == &rows[at] }, nil, true, 0)
		}
		return nil
	}
	if err := j.m.fits(key, row.size(), tableAdvice); err != nil {
		return err
	}
	if j.Changes {
		row.id = j.freeOrdinal(rows)
		j.change(key, n, func(*held) bool { return false }, &row, true, 0)
	} else {
		j.shelves[key].rows[n] = append(rows, row)
		j.m.grow(key, row.size())
	}
	return nil
}

// dropEdition removes a table's rows if theirs is stale. Those of one key always share it.
func (j *joiner) dropEdition(key, n int, stale func(edition int64) bool) {
	if rows := j.shelves[key].rows[n]; len(rows) > 0 && stale(rows[0].from) {
		j.change(key, n, func(*held) bool { return true }, nil, true, 0)
	}
}

// refresh comes before a key's rows are looked at. A row that was deleted while its source was away is still there until then.
// After partitions are merged, some may be ahead of the job's edition.
func (j *joiner) refresh(key int) {
	for n := range j.sides {
		if edition := j.m.job.Editions[j.sides[n].From]; edition != 0 {
			j.dropEdition(key, n, func(held int64) bool { return held < edition })
		}
	}
}
