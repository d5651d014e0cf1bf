package replica

import (
	"maps"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// maxBackups bounds the backups of one topology that are under way. Each keeps the
// store from giving back the room of what is overwritten meanwhile.
const maxBackups = 4

// A backup is the leader's side of one that is being read.
type backup struct {
	ledger.Backup        // without a store until it is frozen
	index         uint64 // of the log, when it was first asked for
	thaw          func()
	expires       time.Time
}

// sendBackup answers with a page of the ledger as it stood when the first was asked for, or a little later.
func (g *group) sendBackup(to wire.Address, m *wire.ReadBackup) {
	b := g.backups[m.Backup]
	if b == nil && m.Number == 1 && len(g.backups) < maxBackups {
		b = &backup{index: g.Applied, thaw: func() {}}
		g.backups[m.Backup] = b
		g.lookForParcels()
	}
	switch {
	case b == nil:
		g.k.send(to, &wire.BackupPage{})
		return
	case m.Number == 0:
		b.thaw()
		delete(g.backups, m.Backup)
		return
	}
	b.expires = g.k.now.Add(pagePatience)
	if g.freezeBackups(); b.Store == nil {
		return // and the reader asks again
	}
	if m.Number == b.Page.GetNumber()+1 && !b.Page.GetLast() {
		g.k.fail(b.Next(g.k.limits.Page))
	}
	if m.Number == b.Page.GetNumber() {
		g.k.send(to, b.Page)
	}
}

// freezeBackups gives each backup its store, once the disk has a ledger that is recent enough and refers to no parcel.
func (g *group) freezeBackups() {
	for _, b := range g.backups {
		if b.Store != nil || g.ledger.HasParcels() {
			continue
		}
		view, thaw := g.k.disk.Freeze()
		if store := (slot{readOnly{view}, slotPrefix(g.Incarnation, g.Slot)}); g.saved >= b.index && ledger.Whole(store) {
			b.Store, b.thaw = store, thaw
		} else {
			thaw()
			g.mustSave = true
		}
	}
}

// awaitsWhole reports whether a backup waits for its store. No commit with a parcel is taken meanwhile.
func (g *group) awaitsWhole() bool {
	for _, b := range g.backups {
		if b.Store == nil {
			return true
		}
	}
	return false
}

// expireBackups lets go of those whose readers have gone.
func (g *group) expireBackups() {
	maps.DeleteFunc(g.backups, func(_ uint64, b *backup) bool {
		expired := g.k.now.After(b.expires)
		if expired {
			b.thaw()
		}
		return expired
	})
}

// A readOnly is a Reader in the place of a Store that nobody writes to.
type readOnly struct{ ledger.Reader }

func (readOnly) Set(_, _ []byte)           { panic("a frozen store is written to") }
func (r readOnly) Delete([]byte)           { r.Set(nil, nil) }
func (r readOnly) DeleteRange(_, _ []byte) { r.Set(nil, nil) }
