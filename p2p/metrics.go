package p2p

// A daemon's metrics have three audiences. Its own directory gets all of them. Near
// peers get those that concern them, over their links. The rest of the mesh hears by
// gossip only of the big changes that decide whether the daemon is fit for work.

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/gauge"
	"github.com/wlsp2p/wlsp2p/p2p/internal/link"
)

const (
	// The machine is read every second. This many readings pass between two checks of
	// the addresses for tabs, and before gossip is repeated, once, for links that were just opening.
	slowEvery = 10

	// These let changes that come together share a report.
	minReportPause, maxReportPause = 100 * time.Millisecond, time.Second
)

// Confine names the near peers, such as the daemon's cluster mates. Until it is called,
// all that are linked are near. The daemon stays linked to them. Only they are probed, and told each change
// in the daemon's metrics. Those that are hosts are also told its reservations, and its links to the near peers.
func (m *Mesh) Confine(ids []string) {
	near := map[string]bool{}
	for _, id := range ids {
		near[id] = true
	}
	m.keep("", ids)
	m.near.Store(&near)
	m.reportSoon()
}

func (m *Mesh) isNear(id string) bool {
	near := m.near.Load()
	return near == nil || (*near)[id]
}

// Reserve sets the reservations in this daemon's metrics. They must not be changed afterwards.
func (m *Mesh) Reserve(reservations []*wire.Reservation) {
	m.reserved.Store(&reservations)
	m.reportSoon()
}

func (m *Mesh) reportSoon() {
	select {
	case m.stale <- struct{}{}:
	default:
	}
}

// hearMetrics takes what a daemon has shared over its link.
func (m *Mesh) hearMetrics(l *link.Link, metrics *wire.Metrics) {
	if l.Role < wire.Role_ROLE_HOST {
		m.directory.Hear(l.Peer, metrics)
	} else {
		m.directory.HearAll(l.Peer, metrics)
	}
}

// A reporter remembers what each audience was last told.
type reporter struct {
	*Mesh
	gauge    *gauge.Gauge
	readings int
	repeatAt int // the reading at which gossip is repeated

	gossiped *wire.Metrics
	machine  *wire.Metrics // the last reading that differed from the one before
	own      *wire.Metrics // that, with links and reservations
	shared   *wire.Metrics // that, without the links to far peers
	told     map[*link.Link]*wire.Metrics
}

// report keeps the mesh informed about this machine and its links, until Close.
func (m *Mesh) report(g *gauge.Gauge) {
	first := m.metrics.Load()
	r := reporter{Mesh: m, gauge: g, gossiped: first, machine: first, own: first}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	addresses := m.watchAddresses()
	defer addresses.finder.Close()
	var paused <-chan time.Time // which holds up no reading of the machine
	for stale := m.stale; ; {
		select {
		case <-ticker.C:
			if r.read() {
				r.share()
			}
			m.directory.ShowMetrics()
			addresses.check(r.readings%slowEvery == 0)
		case <-stale:
			r.share()
			stale, paused = nil, time.After(m.reportPause())
		case <-paused:
			stale = m.stale
		case <-m.ctx.Done():
			return
		}
	}
}

// reportPause is longer on a slow daemon of a large mesh, whose figures waver and whose reports would slow its mates.
// So it is on one whose work may fill its links.
func (m *Mesh) reportPause() time.Duration {
	if m.net.Prober.Sparing() {
		return maxReportPause
	}
	if m.net.View().Small {
		return minReportPause
	}
	return min(minReportPause+m.net.Patience(), maxReportPause)
}

// read reads the machine, and reports whether it has changed.
func (r *reporter) read() bool {
	reading := r.gauge.Read()
	r.metrics.Store(reading)
	r.readings++
	crossed := gauge.Crosses(r.gossiped, reading)
	if crossed {
		r.repeatAt = r.readings + slowEvery
		r.net.Describe(reading)
	}
	if crossed || r.readings == r.repeatAt {
		r.gossiped = reading
		r.tell(reading)
	}
	if crossed || gauge.Differ(r.machine, reading) {
		r.machine = reading
	}
	return r.machine == reading
}

// share tells our own directory and the near peers what is new to them.
func (r *reporter) share() {
	links := r.net.Prober.Measured()
	if own := r.with(links); !proto.Equal(own, r.own) {
		r.own = own
		r.directory.Own(own)
	}
	far := func(l *wire.Link) bool { return !r.isNear(l.Peer) }
	if shared := r.with(slices.DeleteFunc(slices.Clone(links), far)); !proto.Equal(shared, r.shared) {
		r.shared = shared
	}
	told := map[*link.Link]*wire.Metrics{}
	for _, l := range r.net.Links() {
		switch near := r.isNear(l.Peer.String()); {
		case l.Tab:
		case near && l.Role >= wire.Role_ROLE_HOST:
			told[l] = r.shared
		case near:
			told[l] = r.machine
		case r.told[l] != nil: // or it would keep our links as they are now, for ever
			l.Share(r.machine)
		}
		if told[l] != nil && told[l] != r.told[l] {
			l.Share(told[l])
		}
	}
	r.told = told
}

func (r *reporter) with(links []*wire.Link) *wire.Metrics {
	m := proto.CloneOf(r.machine)
	m.Links = links
	if reserved := r.reserved.Load(); reserved != nil {
		m.Reservations = *reserved
	}
	return m
}
