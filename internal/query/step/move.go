// Following a primary key from one join key to the next.

package step

import (
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/pack"
)

// A place is the join key that holds a primary key's row.
type place struct {
	key   string // JSON; empty if there is no row
	until int64
}

type mover struct {
	m             *machine
	key, id, gone int // slots
	side          string
	places        []place
}

func newMover(m *machine) *mover {
	return &mover{m: m, key: m.row.Slot(KeyField), id: m.row.Slot(IDField), gone: m.row.Slot(goneField), side: sideNote(m.Move.Side)}
}

func (v *mover) start(keys int) {
	v.places = resize(v.places, keys)
	clear(v.places)
}

func (v *mover) take(call *work.Call) error {
	read(&v.m.row, v.m.scanner, call)
	said, old := v.m.row.Fields, v.places[call.Key]
	var now place
	if said[v.gone] == "" {
		now = place{key: said[v.key], until: call.Time + v.m.Move.TTL}
	}
	if old.key != "" && old.key != now.key {
		object := v.m.out.open()
		for _, text := range [...]string{keyLabel, old.key, v.side, idLabel, said[v.id], goneNote} {
			object = append(object, text...)
		}
		v.m.out.close(object, 0)
	}
	if now.key != "" {
		v.m.out.add(call.Data, "", 0)
	}
	v.places[call.Key] = now
	v.m.grow(call.Key, len(now.key)-len(old.key))
	return nil
}

// advance forgets a row that has expired, as the Join does by itself.
func (v *mover) advance(key int, watermark int64) {
	if v.places[key].until < watermark {
		v.finish(key)
	}
}

func (v *mover) finish(key int) { v.forget(key) }

func (v *mover) forget(key int) { v.places[key] = place{} }

func (v *mover) pack(dst []byte, key int) (_ []byte, timer int64) {
	p := v.places[key]
	if p.key == "" {
		return dst, 0
	} else if v.m.Move.TTL > 0 {
		timer = timerAt(p.until + 1)
	}
	return pack.Int(pack.String(dst, p.key), p.until), timer
}

func (v *mover) unpack(key int, r *pack.Reader) {
	v.places[key] = place{key: r.String(), until: r.Int()}
}
