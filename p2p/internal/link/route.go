package link

// Which daemons to dial, and when.

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/p2p/internal/liveness"
)

// The pause between dials doubles from minPause. It stays short for an hour, so
// that a partition heals promptly; a peer that restarts dials somebody itself.
const (
	minPause   = 50 * time.Millisecond
	maxPause   = time.Second
	longPause  = 15 * time.Second // also for a live daemon of a large mesh
	longAbsent = time.Hour
)

// A need is why a daemon is dialled while there is no link to it.
type need int

const (
	noNeed  need = iota
	wanted       // it is alive, and we have a use for a link
	missing      // it seems dead
)

// A route is the state of dialling one daemon. The Table's lock guards it.
type route struct {
	stop context.CancelFunc
	wake chan struct{}

	need    need
	small   bool     // the mesh was, when the dialer was last woken
	waiting int      // calls of Connect
	addrs   [][]byte // on its card
	found   []byte   // where it was last heard on the LAN

	failures int // in a row
	dialled  time.Time
	unlinked time.Time
	luck     float64 // from 0 to 1; drawn anew with each dial
	urgent   bool    // somebody has just said where it is
}

func newRoute(stop context.CancelFunc) *route {
	now := time.Now()
	return &route{stop: stop, wake: make(chan struct{}, 1), dialled: now, unlinked: now, luck: rand.Float64()}
}

// retry makes the next dial come without the pause that failures have earned.
func (r *route) retry() {
	r.failures = 0
	signal(r.wake)
}

// Keep names the peers to stay linked to, beside the neighbours.
func (t *Table) Keep(ids map[peer.ID]bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = ids
	t.replan()
}

// Connect returns a link to a daemon that may be used, and dials one if it must. It
// returns nil if the daemon is dead, or when ctx ends.
func (t *Table) Connect(ctx context.Context, id peer.ID) *Link {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.routes[id]; r != nil {
		r.waiting++
		t.plan(id, r)
		defer func() {
			r.waiting--
			t.plan(id, r)
		}()
	}
	for ctx.Err() == nil && t.tasks.ctx.Err() == nil {
		if l := t.links[id]; l != nil && l.ctx.Err() == nil && l.Use() {
			return l
		}
		if t.view.Daemons[id] == 0 {
			break
		}
		changed := t.changed
		t.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		case <-t.tasks.ctx.Done():
		}
		t.mu.Lock()
	}
	return nil
}

// Found takes an address at which a daemon has been heard. One on its card is no news: it is dialled anyway,
// and a daemon that is only slow must not be called by all who hear it at once.
func (t *Table) Found(id peer.ID, addr []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.routes[id]
	if r == nil || slices.ContainsFunc(r.addrs, func(known []byte) bool { return bytes.Equal(known, addr) }) {
		return
	}
	if !bytes.Equal(r.found, addr) || time.Since(r.dialled) > maxPause {
		r.found, r.urgent = addr, true
		r.retry()
	}
}

// replan and plan wake the dialers whose needs have changed. They are called with the lock held.
func (t *Table) replan() {
	for id, r := range t.routes {
		t.plan(id, r)
	}
}

func (t *Table) plan(id peer.ID, r *route) {
	v, need := t.view, missing
	if alive := v.Daemons[id] != 0; v.Rumoured[id] || alive && (v.Neighbours[id] || t.kept[id] || r.waiting > 0) {
		need = wanted
	} else if alive {
		need = noNeed
	}
	if need != r.need || v.Small != r.small {
		if r.need == missing && need != missing {
			r.failures = 0
		} else if r.need != missing && need == missing { // or all would dial it at once, having last done so long ago
			r.dialled, r.unlinked = time.Now(), time.Now()
		}
		r.need, r.small = need, v.Small
		signal(r.wake)
	}
}

// nextDial returns when a daemon that has no link is to be dialled, or zero for not at all.
func (t *Table) nextDial(r *route) time.Time {
	t.mu.RLock()
	defer t.mu.RUnlock()
	most := maxPause
	if time.Since(r.unlinked) > longAbsent || r.need == wanted && !t.view.Small {
		most = longPause
	}
	// The live daemons of a large mesh share the search for a dead one, and nobody dials more than a small mesh's worth a second.
	crowd := float64(len(t.routes)-len(t.view.Daemons)) / liveness.SmallMesh
	if !t.view.Small {
		crowd = max(crowd, float64(len(t.view.Daemons)))
	}
	switch {
	case r.need == noNeed:
		return time.Time{}
	case r.need == missing && crowd > 1 && !r.urgent:
		return r.dialled.Add(time.Duration(2 * r.luck * crowd * float64(most+t.detector.Patience())))
	case r.failures == 0:
		return r.dialled
	}
	pause := min(minPause<<min(r.failures-1, 16), most) + t.detector.Patience()
	return r.dialled.Add(time.Duration((1 + r.luck) / 2 * float64(pause)))
}
