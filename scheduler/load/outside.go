package load

import (
	"maps"
	"math"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
)

// Outside holds each peer's outside load, the share of its CPU that other programs use, smoothed over
// time.
type Outside struct {
	at    time.Time
	peers map[string]smoothed
}

// heavyFor is after how long a heavy load counts in full. An average would take many times SlowLag to
// show one that is just over the limit.
const heavyFor = 2 * time.Second

type smoothed struct {
	latest, smooth float64
	light          time.Time // when it was last not heavy
}

// Follow returns the loads at a later time, given each peer's latest.
func (l Outside) Follow(now time.Time, peers wire.Peers, of func(*wire.Peer) float64) Outside {
	next := make(map[string]smoothed, len(peers))
	for _, p := range peers {
		latest := of(p)
		if was, known := l.peers[p.Id]; known {
			is := smoothed{latest, Blend(was.smooth, was.latest, now.Sub(l.at), SlowLag), was.light}
			if heavy := min(was.latest, latest); heavy <= filter.HeavyLoad {
				is.light = now
			} else if now.Sub(is.light) >= heavyFor {
				is.smooth = max(is.smooth, heavy)
			}
			next[p.Id] = is
		} else if p.Alive {
			next[p.Id] = smoothed{latest, latest, now}
		}
	}
	return Outside{now, next}
}

// Of returns a peer's smoothed outside load.
func (l Outside) Of(peer string) float64 { return l.peers[peer].smooth }

// Moving reports whether some peer's average has yet to catch up.
func (l Outside) Moving() bool {
	for p := range maps.Values(l.peers) {
		if math.Abs(p.latest-p.smooth) > 0.02 {
			return true
		}
	}
	return false
}
