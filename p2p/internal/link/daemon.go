package link

import (
	"errors"
	"io"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/admission"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
)

// daemonLinks is the protocol on a link between two daemons: the handshake, and then heartbeats and news.
type daemonLinks struct {
	*Config
	table    *Table
	members  *Membership
	versions *admission.Versions
	tabs     *Tabs
	circuits *circuits
	prober   *Prober
}

// serve runs a link until it ends.
func (d *daemonLinks) serve(l *Link) { d.table.run(l, d.speak, d.listen) }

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
		l.missed.Store(0)
		d.members.Merge(&news)
		d.hearOfLink(l, &news)
	}
}

// hearOfLink handles the part of a heartbeat that is about its sender: timings, clock, tabs, reach and metrics.
func (d *daemonLinks) hearOfLink(l *Link, news *wire.Roster) {
	d.prober.hearBeat(l, news.Beat)
	if at := news.Beat.GetClockMs(); at != 0 {
		// A guest is judged by the hosts' clocks, and need not go by them itself.
		d.Clock.Hear(l.Peer, time.UnixMilli(at), !news.Beat.ClockDoubted && min(l.Role, d.Identity.Role) >= wire.Role_ROLE_HOST)
	}
	d.tabs.hearOfTabs(l, news.Tabs)
	d.circuits.hearReach(l, news)
	if news.Metrics != nil {
		d.OnMetrics(l, news.Metrics)
	}
}

// speak sends heartbeats and roster changes. When the link ends, it sends any removal that explains why.
func (d *daemonLinks) speak(l *Link) {
	for l.ctx.Err() == nil {
		news := new(wire.Roster)
		if l.news.Swap(false) {
			tabs := d.tabs.tabChanges(l) // first, so that the cards that they rely on go with them
			news, l.sent = d.Roster.Since(l.sent)
			news.Tabs = tabs
		}
		d.circuits.tellReach(l, news)
		news.Metrics, news.Beat = l.metrics.Swap(nil), d.prober.nextBeat(l)
		now, doubted := d.Clock.Own()
		news.Beat.ClockMs, news.Beat.ClockDoubted = now.UnixMilli(), doubted
		if frame.Write(l.stream, news) != nil {
			return
		}
		select {
		case <-l.beat:
		case <-l.ctx.Done():
		}
	}
	last, _ := d.Roster.Since(l.sent)
	if _, err := d.Roster.Member(l.Peer); err != nil {
		last = d.Roster.Notice()
	}
	if frame.Write(l.stream, last) == nil {
		_ = l.stream.CloseWrite()
	}
}
