package instance

import (
	"bytes"
	"cmp"
	"container/list"
	"slices"
	"strconv"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// maxViewBytes bounds the rows of one view, unless it has only one.
const maxViewBytes = 2 << 20

// viewRows are the latest records of the keys that a view shows. A row's offset counts the
// records that the view has had, itself included.
//
// The ledger has each row in a numbered slot. A new row takes the slot of one that has given
// way, so a commit holds only the rows that are new, and seldom a deletion.
type viewRows struct {
	keyer       *record.Keyer // nil without a key
	keys, depth int
	byKey       map[string]*list.Element
	order       list.List // of *keyRows, the quietest first
	bytes       int
	partial     bool   // a key has given way
	evicted     uint64 // the highest offset of such a key's last row

	last, flushed uint64 // offsets
	slots         int    // the highest that has been used
	freed         []int  // slots in which the ledger still has a row that has given way
	empty         []int  // slots in which it has nothing
}

type keyRows struct {
	key  string
	rows []viewRow // oldest first
}

type viewRow struct {
	record.Record
	slot int // 0 until it is flushed
}

func newViewRows(v *topology.View) *viewRows {
	r := &viewRows{keys: v.Keys(), depth: v.Depth(), byKey: map[string]*list.Element{}}
	if v.Key != "" {
		r.keyer = record.NewKeyer(strings.Split(v.Key, "."))
	}
	return r
}

// load takes all the rows of the ledger. Their keys are found anew, so an update may change the view.
func (r *viewRows) load(stored []*wire.KeyState) error {
	rows, used := make([]viewRow, len(stored)), map[int]bool{}
	for n, k := range stored {
		var err error
		if rows[n].Record, err = k.Row(); err != nil {
			return err
		}
		if rows[n].slot, err = strconv.Atoi(k.Key); err != nil {
			return err
		}
		used[rows[n].slot], r.slots = true, max(r.slots, rows[n].slot)
	}
	for slot := 1; slot < r.slots; slot++ {
		if !used[slot] {
			r.empty = append(r.empty, slot)
		}
	}
	slices.SortFunc(rows, func(a, b viewRow) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, row := range rows {
		r.insert(row)
	}
	r.flushed = r.last
	return nil
}

func (r *viewRows) add(data []byte, time int64) {
	r.insert(viewRow{Record: record.Record{Data: data, Time: time, Offset: r.last + 1}})
}

func (r *viewRows) insert(row viewRow) {
	var key []byte
	if r.keyer != nil {
		key = r.keyer.Key(row.Data)
	}
	at := r.byKey[string(key)]
	if at == nil {
		k := &keyRows{key: string(key)}
		at = r.order.PushBack(k)
		r.byKey[k.key] = at
	}
	r.order.MoveToBack(at)
	k := rowsAt(at)
	k.rows, r.bytes, r.last = append(k.rows, row), r.bytes+row.Size(), row.Offset
	if len(k.rows) > r.depth {
		r.dropOldest(at)
	}
	for r.order.Len() > r.keys {
		r.dropOldest(r.order.Front())
	}
	for r.bytes > maxViewBytes && r.bytes > row.Size() {
		r.dropOldest(r.longest())
	}
}

func rowsAt(at *list.Element) *keyRows { return at.Value.(*keyRows) }

// longest returns the quietest of the keys that have the most rows.
func (r *viewRows) longest() *list.Element {
	longest := r.order.Front()
	for at := longest; at != nil && len(rowsAt(longest).rows) < r.depth; at = at.Next() {
		if len(rowsAt(at).rows) > len(rowsAt(longest).rows) {
			longest = at
		}
	}
	return longest
}

func (r *viewRows) dropOldest(at *list.Element) {
	k := rowsAt(at)
	if slot := k.rows[0].slot; slot != 0 {
		r.freed = append(r.freed, slot)
	}
	offset := k.rows[0].Offset
	r.bytes -= k.rows[0].Size()
	if k.rows[0], k.rows = (viewRow{}), k.rows[1:]; len(k.rows) == 0 {
		delete(r.byKey, k.key)
		r.order.Remove(at)
		r.partial, r.evicted = true, max(r.evicted, offset)
	}
}

// after returns the rows that came after an offset, oldest first.
func (r *viewRows) after(offset uint64) (found []*viewRow) {
	for at := r.order.Back(); at != nil; at = at.Prev() {
		rows, before := rowsAt(at).rows, len(found)
		for n := len(rows) - 1; n >= 0 && rows[n].Offset > offset; n-- {
			found = append(found, &rows[n])
		}
		if len(found) == before { // the keys before it are quieter still
			break
		}
	}
	slices.SortFunc(found, func(a, b *viewRow) int { return cmp.Compare(a.Offset, b.Offset) })
	return found
}

// flush returns what brings the ledger up to date.
func (r *viewRows) flush() (changes []*wire.KeyState) {
	for _, row := range r.after(r.flushed) {
		switch {
		case len(r.freed) > 0:
			row.slot, r.freed = r.freed[0], r.freed[1:]
		case len(r.empty) > 0:
			row.slot, r.empty = r.empty[0], r.empty[1:]
		default:
			r.slots++
			row.slot = r.slots
		}
		row.Data = bytes.Clone(row.Data) // or it would pin its whole batch
		changes = append(changes, &wire.KeyState{Key: strconv.Itoa(row.slot), State: wire.RowState(row.Record)})
	}
	for _, slot := range r.freed {
		changes = append(changes, &wire.KeyState{Key: strconv.Itoa(slot)})
	}
	r.empty, r.freed, r.flushed = append(r.empty, r.freed...), nil, r.last
	return changes
}
