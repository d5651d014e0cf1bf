package post

import (
	"sync"

	"github.com/asynkron/protoactor-go/actor"
)

const maxWatches = 1 << 16 // in each direction of one link

// A watch pairs an actor here with one at the other end of a link.
type watch struct{ local, remote string }

type direction int

const (
	outgoing direction = iota // the local actor watches the remote one
	incoming
)

// watches are remembered so that they can end with their link, and so that a peer
// can report only the ends that it was asked about.
type watches struct {
	mu    sync.Mutex
	sets  [2]map[watch]bool
	ended bool
}

func (ws *watches) add(d direction, w watch) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.ended || len(ws.sets[d]) >= maxWatches {
		return false
	}
	if ws.sets[d] == nil {
		ws.sets[d] = map[watch]bool{}
	}
	ws.sets[d][w] = true
	return true
}

func (ws *watches) remove(d direction, w watch) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	found := ws.sets[d][w]
	delete(ws.sets[d], w)
	return found
}

func (ws *watches) end() (sets [2]map[watch]bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	sets, ws.sets, ws.ended = ws.sets, sets, true
	return sets
}

func (o *Office) endWatches(r *route) {
	sets := r.watches.end()
	for w := range sets[outgoing] {
		o.terminated(w, r.address, actor.TerminatedReason_AddressTerminated)
	}
	for w := range sets[incoming] {
		o.signal(w.local, &actor.Unwatch{Watcher: actor.NewPID(r.address, w.remote)})
	}
}

// terminated tells a local watcher, which may be a future, that its remote actor is gone.
func (o *Office) terminated(w watch, address string, why actor.TerminatedReason) {
	if p, ok := o.System.ProcessRegistry.GetLocal(w.local); ok {
		p.SendSystemMessage(o.System.NewLocalPID(w.local), &actor.Terminated{Who: actor.NewPID(address, w.remote), Why: why})
	}
}
