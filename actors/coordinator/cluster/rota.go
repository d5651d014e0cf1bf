package cluster

import (
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

const (
	// maxLinks is the most links that a daemon should hold. In a mesh no larger, it keeps all that subscriptions name.
	maxLinks = 48
	// atOnce is how many links take their turn together. The rest of maxLinks is for clusters, neighbours and work.
	atOnce = 12

	figureLife = 20 * time.Second // after which a link is due for another turn
	retakeFor  = time.Second      // how long that lasts, since the old figure is there from the start
)

// A rota measures any number of links a few at a time, and keeps their figures while they are wanted.
type rota struct {
	*daemon
	figures map[string]figure
	turns   map[string]time.Time // the links that are held now, and since when
	next    time.Time            // when a figure is next outdated, or zero
}

type figure struct {
	link  *wire.Link
	taken time.Time
}

// follow ends the turns that are over, and begins others. Links that have no figure go first, in the order given.
func (r *rota) follow(wanted []string) {
	figures, turns := make(map[string]figure, len(wanted)), map[string]time.Time{}
	var unmeasured, outdated []string
	r.next = time.Time{}
	for _, id := range wanted {
		f, link := r.figures[id], r.links[id]
		switch since, held := r.turns[id]; {
		case link != nil && (f.link == nil || held && r.due(since.Add(retakeFor))):
			f = figure{link, r.now}
		case held && r.due(since.Add(patience)):
			f = figure{hierarchy.Unreachable(id), r.now}
		case held:
			turns[id] = since
		case f.link == nil:
			unmeasured = append(unmeasured, id)
		case r.due(f.taken.Add(figureLife)):
			outdated = append(outdated, id)
		}
		if f.link != nil {
			r.next = wire.Earliest(r.next, f.taken.Add(figureLife))
		}
		if link != nil {
			f.link = link
		}
		figures[id] = f
	}
	for _, id := range append(unmeasured, outdated...) {
		if len(turns) < atOnce {
			turns[id] = r.now
			r.due(r.now.Add(retakeFor))
		}
	}
	r.figures, r.turns = figures, turns
}

// busy reports whether a turn is under way, or due.
func (r *rota) busy() bool { return len(r.turns) > 0 || !r.next.IsZero() && r.due(r.next) }

// held lists the peers whose turn it is.
func (r *rota) held() []string { return slices.Collect(maps.Keys(r.turns)) }

// pending reports whether a link is wanted, and has no figure yet.
func (r *rota) pending(id string) bool {
	f, wanted := r.figures[id]
	return wanted && f.link == nil
}
