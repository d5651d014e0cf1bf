package link

import (
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/p2p/internal/liveness"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

const (
	tick = liveness.SlowTick

	// A tab's silence is counted in our own ticks, not in time, so that it does not
	// grow while this daemon is frozen.
	maxMissed = 5
)

// A heartbeat does a Net's periodic work: it has each link send its heartbeat, and ends
// the links that are silent or unused, and those of expired guests.
type heartbeat struct {
	*Config
	table   *Table
	members *Membership
	tabs    *Tabs
	prober  *Prober
}

func (h *heartbeat) keepBeating() {
	var sinceSlow time.Duration
	for next := tick; ; {
		due := time.Now().Add(next)
		if !sleep(h.table.tasks.ctx, next) {
			return
		}
		h.prober.lastTick.Store(&tickTime{time.Now(), time.Since(due)})
		sinceSlow += next
		if next = h.beatDaemons(next); sinceSlow+next > tick {
			sinceSlow = 0
			h.beatTabs()
			h.tidy()
		}
	}
}

// beatDaemons is given the time since its last call, and returns that until its next.
func (h *heartbeat) beatDaemons(passed time.Duration) (next time.Duration) {
	t := h.table
	var silent []*Link
	t.step(func(now time.Time) {
		needed := map[peer.ID]bool{} // as relays
		for _, id := range t.detector.Own().Relays {
			needed[peer.ID(id)] = true
		}
		for _, l := range t.links {
			needed[l.via] = true
		}
		for id, l := range t.links {
			if l.Tab {
				continue
			}
			if l.heard.Swap(false) {
				t.detector.Heard(now, id, liveness.Beat{})
			}
			use := l.use(time.Now())
			if t.kept[id] || needed[id] {
				use = max(use, liveness.Kept)
			}
			if l.sinceBeat += passed; l.setPace(t.detector.Pace(id, use, time.Duration(l.theirWish.Load()))) {
				l.sinceBeat = liveness.IdlePace
			}
		}
		var ids []peer.ID
		ids, next = t.detector.Tick(now)
		for id, l := range t.links {
			if slices.Contains(ids, id) {
				silent = append(silent, l)
			} else if !l.Tab && l.sinceBeat+next > time.Duration(l.pace.Load()) {
				l.sinceBeat = 0
				l.nudge()
			}
		}
	})
	for _, l := range silent {
		log.Debugw("peer is silent", "peer", l.Peer)
		t.hangUp(l)
	}
	return next
}

func (h *heartbeat) beatTabs() {
	tabs := slices.DeleteFunc(h.table.Links(), func(l *Link) bool { return !l.Tab })
	if len(tabs) == 0 {
		return
	}
	h.tabs.listDaemons()
	patience := int32(h.table.Patience() / tick)
	for _, l := range tabs {
		if l.heard.Swap(false) {
			l.missed = 0
		}
		if l.missed++; l.missed >= maxMissed+max(l.slack(), patience) {
			log.Debugw("tab is silent", "peer", l.Peer)
			h.table.hangUp(l)
		} else {
			l.nudge()
		}
	}
}

func (h *heartbeat) tidy() {
	now := h.Clock.Now()
	if h.Roster.Sweep(h.table.livingTabs(), now) {
		h.OnLiving()
	}
	if h.Roster.Expire(now) {
		h.members.reconcile()
	}
	h.Host.PruneTraffic(h.knows)
	signal(h.prober.ticked)
}

func (h *heartbeat) knows(id peer.ID) bool {
	_, err := h.Roster.Member(id)
	return !errors.Is(err, roster.ErrUnknown)
}
