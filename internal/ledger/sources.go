package ledger

import (
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Sources returns the latest deploy that was taken, even if it is not yet in
// force, with the archive of its sources.
func (l *Ledger) Sources() *wire.Sources {
	signed, g := l.Head().Deploy, l.place.Graph
	if update := l.Head().Update; update != nil {
		if next, err := plan.Read(update.Deploy); err == nil { // install has read it
			signed, g = update.Deploy, next
		}
	}
	return &wire.Sources{Deploy: signed, Archive: l.store.Get(codeKey(g.Topology.Sources))}
}

// release drops what only a running topology needs. Its sources stay, so that
// it can be deployed again from the console.
func (l *Ledger) release() {
	key := codeKey(l.place.Topology.Sources)
	archive := l.store.Get(key)
	clear(l.outputs)
	clear(l.parcels)
	l.dropAllButViews()
	for _, tag := range []string{codeTag, outputsTag, parcelTag} {
		l.store.DeleteRange(Range([]byte(tag)))
	}
	if len(l.history.Versions) > 0 {
		l.putHistory(&wire.History{Replaced: l.history.Replaced})
	}
	if archive != nil {
		l.store.Set(key, archive)
	}
}
