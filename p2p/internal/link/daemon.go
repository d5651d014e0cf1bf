package link

import (
	"errors"
	"io"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/admission"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/liveness"
)

// daemonLinks is the protocol on a link between two daemons: the handshake, and then heartbeats and news.
type daemonLinks struct {
	*Config
	table    *Table
	members  *Membership
	versions *admission.Versions
	tabs     *Tabs
	relays   *relays
	prober   *Prober
}

// serve runs a link until it ends.
func (d *daemonLinks) serve(l *Link) {
	d.table.tasks.spawn(func() { d.relays.reserve(l) })
	d.table.run(l, d.speak, d.listen)
	d.prober.remember(l)
}

// listen reads the peer's heartbeats and news until the link breaks.
func (d *daemonLinks) listen(l *Link) {
	for {
		var news wire.Roster
		if err := frame.Read(l.reader, admission.MaxRoster, &news); err != nil {
			if !errors.Is(err, io.EOF) {
				log.Debugw("link broke", "peer", l.Peer, "err", err)
			}
			return
		}
		l.told.hold(&news)
		d.members.Merge(&news)
		d.hearOfLink(l, &news)
	}
}

// hearOfLink handles all of a heartbeat but its cards and removals.
func (d *daemonLinks) hearOfLink(l *Link, news *wire.Roster) {
	if beat := news.Beat; beat != nil {
		d.prober.hearBeat(l, beat)
		l.theirWish.Store(int64(time.Duration(beat.WishMs) * time.Millisecond))
		heard := liveness.Beat{Next: time.Duration(beat.NextMs) * time.Millisecond, Late: micros(uint64(beat.LateUs)), RoundTrip: l.measure.slowest()}
		d.table.step(func(now time.Time) {
			if d.table.links[l.Peer] == l {
				d.table.detector.Heard(now, l.Peer, heard)
			}
		})
	}
	if at := news.Beat.GetClockMs(); at != 0 {
		l.skew.Store(int64(time.Until(time.UnixMilli(at).Add(l.measure.delay()))))
		// A guest is judged by the hosts' clocks, and need not go by them itself.
		d.Clock.Hear(l.Peer, time.UnixMilli(at), !news.Beat.ClockDoubted && min(l.Role, d.Identity.Role) >= wire.Role_ROLE_HOST)
	}
	d.tabs.hearOfTabs(l, news.Tabs)
	d.table.hearPresences(l, news.Presences)
	if news.Metrics != nil {
		d.OnMetrics(l, news.Metrics)
	}
	if news.Parting {
		l.hearParting()
	}
}

// speak sends heartbeats and roster changes. When the link ends, it sends any removal that explains why.
func (d *daemonLinks) speak(l *Link) {
	for l.ctx.Err() == nil {
		news := new(wire.Roster)
		if l.told.stale.Swap(false) {
			news = d.table.newsFor(&l.told)
		}
		news.Metrics, news.Beat = l.metrics.Swap(nil), d.prober.nextBeat(l)
		now, doubted := d.Clock.Own()
		news.Beat.ClockMs, news.Beat.ClockDoubted = now.UnixMilli(), doubted
		news.Beat.NextMs, news.Beat.WishMs = millis32(l.pace.Load()), millis32(l.wish.Load())
		news.Parting = l.parting()
		if frame.Write(l.stream, news) != nil {
			return
		}
		select {
		case <-l.beat:
		case <-l.ctx.Done():
		}
	}
	last, _ := d.Roster.Since(l.told.roster)
	if _, err := d.Roster.Member(l.Peer); err != nil {
		last = d.Roster.Notice()
	}
	if frame.Write(l.stream, last) == nil {
		_ = l.stream.CloseWrite()
	}
}

func millis32(nanoseconds int64) uint32 { return uint32(time.Duration(nanoseconds).Milliseconds()) }
