package link

// A link that neither end has a use for is let go. The end that finds so sends nothing more and
// says that it is parting, and the other closes the connection. So no mail is lost: what is sent
// from then on waits for a new link.

import (
	"sync/atomic"
	"time"

	"github.com/wlsp2p/wlsp2p/p2p/internal/liveness"
)

const (
	// linger is how long a link counts as in use after its last mail.
	linger = 10 * time.Second

	// drainTime is for mail that has crossed the peer's parting.
	drainTime = 2 * time.Second
)

// The states of a link, since the last tick.
const (
	unused int32 = iota
	used
	parting // for good
)

// usage is what a link between daemons is used for, and the pace that follows from that.
type usage struct {
	state                 atomic.Int32
	worked                atomic.Bool
	pace, wish, theirWish atomic.Int64 // durations, as in [liveness.Detector.Pace]

	// The heartbeat's own.
	usedAt, workedAt time.Time
	sinceBeat        time.Duration
}

// Use keeps the link for a while. It reports false if that is too late, and nothing may be sent.
func (u *usage) Use() bool { return u.state.CompareAndSwap(unused, used) || !u.parting() }

// Work says that the link carries records or commits, so that its peer is watched closely.
func (u *usage) Work() { u.worked.Store(true) }

func (u *usage) parting() bool { return u.state.Load() == parting }

// use returns what the link has lately been used for.
func (u *usage) use(now time.Time) liveness.Use {
	if u.state.CompareAndSwap(used, unused) {
		u.usedAt = now
	}
	if u.worked.Swap(false) {
		u.workedAt = now
	}
	switch {
	case now.Sub(u.workedAt) < linger:
		return liveness.Busy
	case now.Sub(u.usedAt) < linger:
		return liveness.Kept
	}
	return liveness.Unused
}

// setPace reports whether the peer must be told.
func (u *usage) setPace(wish, pace time.Duration) bool {
	oldWish, oldPace := u.wish.Swap(int64(wish)), u.pace.Swap(int64(pace))
	parts := wish == 0 && u.theirWish.Load() == 0 && u.state.CompareAndSwap(unused, parting)
	return parts || oldWish != int64(wish) || oldPace != int64(pace)
}

// hearParting closes a link that the peer has let go.
func (l *Link) hearParting() {
	wait := drainTime
	if l.state.Swap(parting) != used && l.wish.Load() == 0 {
		wait = 0
	}
	time.AfterFunc(wait, l.Close)
}
