package load

import (
	"maps"
	"math"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Outside holds each peer's outside load, the share of its CPU that other programs use, smoothed over
// time.
type Outside struct {
	at    time.Time
	peers map[string]smoothed
}

type smoothed struct{ latest, smooth float64 }

// Follow returns the loads at a later time, given each peer's latest.
func (l Outside) Follow(now time.Time, peers wire.Peers, of func(*wire.Peer) float64) Outside {
	next := make(map[string]smoothed, len(peers))
	for _, p := range peers {
		latest := of(p)
		if was, known := l.peers[p.Id]; known {
			next[p.Id] = smoothed{latest, Blend(was.smooth, was.latest, now.Sub(l.at), SlowLag)}
		} else if p.Alive {
			next[p.Id] = smoothed{latest, latest}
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
