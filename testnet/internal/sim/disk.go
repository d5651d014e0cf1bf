package sim

import (
	"errors"
	"maps"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/ledger/ledgertest"
)

var errPowerCut = errors.New("the power was cut")

// A disk is a replica.Disk that forgets, in a crash, what was not synced.
type disk struct {
	ledgertest.Table                  // as it reads now
	durable          ledgertest.Table // as of the last sync
	unsynced         [][]write        // commits since then
	pending          []write

	lazy bool // it never syncs
	cut  bool // the next sync fails half way
}

type write func(ledgertest.Table)

func newDisk(lazy bool) *disk {
	return &disk{Table: ledgertest.Table{}, durable: ledgertest.Table{}, lazy: lazy}
}

func (d *disk) write(w write) {
	w(d.Table)
	d.pending = append(d.pending, w)
}

func (d *disk) Set(key, value []byte) { d.write(func(t ledgertest.Table) { t.Set(key, value) }) }
func (d *disk) Delete(key []byte)     { d.write(func(t ledgertest.Table) { t.Delete(key) }) }
func (d *disk) DeleteRange(from, to []byte) {
	d.write(func(t ledgertest.Table) { t.DeleteRange(from, to) })
}

func (d *disk) Commit(sync bool) error {
	if len(d.pending) > 0 {
		d.unsynced, d.pending = append(d.unsynced, d.pending), nil
	}
	switch {
	case sync && d.cut:
		return errPowerCut
	case sync && !d.lazy:
		replay(d.durable, d.unsynced)
		d.unsynced = nil
	}
	return nil
}

func (d *disk) Freeze() (ledger.Reader, func()) {
	frozen := maps.Clone(d.durable)
	replay(frozen, d.unsynced)
	return frozen, func() {}
}

func (d *disk) Rollback() {
	d.Table, d.pending = maps.Clone(d.durable), nil
	replay(d.Table, d.unsynced)
}

// crash keeps only so many of the commits that were not synced.
func (d *disk) crash(kept int) {
	replay(d.durable, d.unsynced[:kept])
	d.Table, d.unsynced, d.pending, d.cut = maps.Clone(d.durable), nil, nil, false
}

func replay(t ledgertest.Table, commits [][]write) {
	for _, commit := range commits {
		for _, w := range commit {
			w(t)
		}
	}
}

// Purge has nothing to do, since this disk has no files.
func (*disk) Purge() (bool, error) { return true, nil }

// Reclaim has nothing to do either.
func (*disk) Reclaim(_, _ []byte) {}
