package sim

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
)

var errPowerCut = errors.New("the power was cut")

// A disk is a keeper.Disk that forgets, in a crash, what was not synced.
type disk struct {
	table              // as it reads now
	durable  table     // as of the last sync
	unsynced [][]write // commits since then
	pending  []write

	lazy bool // it never syncs
	cut  bool // the next sync fails half way
}

type write func(table)

func newDisk(lazy bool) *disk { return &disk{table: table{}, durable: table{}, lazy: lazy} }

func (d *disk) write(w write) {
	w(d.table)
	d.pending = append(d.pending, w)
}

func (d *disk) Set(key, value []byte) {
	k, v := string(key), append([]byte{}, value...)
	d.write(func(t table) { t[k] = v })
}

func (d *disk) Delete(key []byte) {
	k := string(key)
	d.write(func(t table) { delete(t, k) })
}

func (d *disk) DeleteRange(from, to []byte) {
	lo, hi := string(from), string(to)
	d.write(func(t table) { maps.DeleteFunc(t, func(k string, _ []byte) bool { return lo <= k && k < hi }) })
}

func (d *disk) Commit(sync bool) error {
	if len(d.pending) > 0 {
		d.unsynced, d.pending = append(d.unsynced, d.pending), nil
	}
	switch {
	case sync && d.cut:
		return errPowerCut
	case sync && !d.lazy:
		d.durable.replay(d.unsynced)
		d.unsynced = nil
	}
	return nil
}

func (d *disk) Freeze() (ledger.Reader, func()) {
	frozen := maps.Clone(d.durable)
	frozen.replay(d.unsynced)
	return frozen, func() {}
}

// crash keeps only so many of the commits that were not synced.
func (d *disk) crash(kept int) {
	d.durable.replay(d.unsynced[:kept])
	d.table, d.unsynced, d.pending, d.cut = maps.Clone(d.durable), nil, nil, false
}

type table map[string][]byte

func (t table) replay(commits [][]write) {
	for _, commit := range commits {
		for _, w := range commit {
			w(t)
		}
	}
}

func (t table) Get(key []byte) []byte { return bytes.Clone(t[string(key)]) }

func (t table) Scan(from, to []byte, visit func(key, value []byte) bool) {
	var keys []string
	for k := range t {
		if string(from) <= k && k < string(to) {
			keys = append(keys, k)
		}
	}
	slices.Sort(keys)
	for _, k := range keys {
		if !visit([]byte(k), t[k]) {
			return
		}
	}
}
