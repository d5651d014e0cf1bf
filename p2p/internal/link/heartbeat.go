package link

import (
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

// A heartbeat does a Net's periodic work: it has each link send its heartbeat, and ends
// the links of silent peers and expired guests.
type heartbeat struct {
	*Config
	table    *Table
	members  *Membership
	tabs     *Tabs
	circuits *circuits
	prober   *Prober
}

func (h *heartbeat) keepBeating() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for even := true; ; even = !even {
		select {
		case due := <-ticker.C:
			h.prober.lastTick.Store(&tickTime{time.Now(), time.Since(due)})
		case <-h.table.tasks.ctx.Done():
			return
		}
		now := h.Clock.Now()
		h.table.mu.Lock()
		changed := h.table.watch.tick(wallClock())
		h.table.mu.Unlock()
		if forgot := h.Roster.Sweep(h.table.Living(), now); changed || forgot {
			h.OnLiving()
		}
		if h.Roster.Expire(now) {
			h.members.reconcile()
		}
		h.Host.PruneTraffic(h.knows)
		h.tabs.listDaemons()
		h.circuits.listReach()
		signal(h.prober.ticked)
		for _, l := range h.table.Links() {
			switch {
			case l.missed.Add(1) >= maxMissed+l.slack():
				log.Debugw("peer is silent", "peer", l.Peer)
				h.table.drop(l)
				h.table.tasks.spawn(l.Close) // closing writes, and so may wait on a full socket
			case even || l.Tab || h.Near(l.name) || l.measure.inUse(): // the rest are most of a large mesh
				l.nudge()
			}
		}
	}
}

func (h *heartbeat) knows(id peer.ID) bool {
	_, err := h.Roster.Member(id)
	return !errors.Is(err, roster.ErrUnknown)
}
