package link

// Heartbeats measure the link that they travel on. Each heartbeat of a daemon echoes
// the last one that it has read. A tab answers each heartbeat in turn.

import (
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/estimate"
)

const (
	// A delay is the least of four heartbeats. A tab answers from its page's own
	// thread, and does not say how busy that is, so it gets more.
	daemonWindow = 4*tick - tick/2
	tabWindow    = 12*tick - tick/2

	maxUnanswered = 64 // heartbeats to a tab that are remembered

	rememberFor = time.Hour
)

// A measure is what is known of one link's quality.
type measure struct {
	began time.Time

	mu sync.Mutex
	estimate.Estimator
	echo       uint64 // sent_us of the daemon's last beat
	echoRead   time.Duration
	unanswered []estimate.Sample // of a tab: PeerAt is when each was sent
}

func (m *measure) now() time.Duration { return time.Since(m.began) + time.Microsecond }

func (m *measure) delay() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	figures, _ := m.Figures()
	return figures.Delay
}

func (m *measure) slowest() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.Slowest()
}

// micros reads a peer's number of microseconds, so that no sum of a few overflows.
func micros(n uint64) time.Duration { return time.Duration(min(n, 1<<50)) * time.Microsecond }

func micros32(d time.Duration) uint32 { return uint32(min(d.Microseconds(), math.MaxUint32)) }

// lateness returns how late our last tick was, or the next one is already.
func (p *Prober) lateness() time.Duration {
	last := p.lastTick.Load()
	return max(last.late, time.Since(last.at)-tick)
}

type tickTime struct {
	at   time.Time
	late time.Duration
}

func (p *Prober) nextBeat(l *Link) *wire.Beat {
	m := &l.measure
	m.mu.Lock()
	defer m.mu.Unlock()
	now, capacity := m.now(), m.Capacity()
	return &wire.Beat{
		SentUs: uint64(now.Microseconds()), EchoUs: m.echo, HeldUs: uint64((now - m.echoRead).Microseconds()),
		Received: p.Host.Traffic(l.Peer).UsefulIn, LateUs: micros32(p.lateness()),
		Bandwidth: uint64(capacity.Bandwidth), Proven: uint64(capacity.Proven),
	}
}

func (p *Prober) hearBeat(l *Link, beat *wire.Beat) {
	if beat.GetSentUs() == 0 { // a tab measures nothing
		return
	}
	m := &l.measure
	m.mu.Lock()
	now := m.now()
	m.echo, m.echoRead = beat.SentUs, now
	changed := beat.EchoUs != 0 && m.Add(estimate.Sample{
		At: now, RoundTrip: max(now-micros(beat.EchoUs)-micros(beat.HeldUs), 0),
		Late: p.lateness() + micros(uint64(beat.LateUs)), Received: p.Host.Traffic(l.Peer).UsefulIn,
		PeerAt: micros(beat.SentUs), Delivered: beat.Received,
		Peer: estimate.Capacity{Bandwidth: float64(beat.Bandwidth), Proven: float64(beat.Proven)},
	})
	young := m.Young()
	m.mu.Unlock()
	if young {
		l.nudge()
	}
	if changed {
		p.OnMeasure()
	}
}

// askTab notes that a heartbeat is about to go to a tab.
func (p *Prober) askTab(l *Link) {
	m := &l.measure
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.unanswered) < maxUnanswered {
		m.unanswered = append(m.unanswered, estimate.Sample{PeerAt: m.now(), Delivered: p.Host.Traffic(l.Peer).UsefulOut})
	}
}

// hearTab takes a tab's answer to its oldest heartbeat, which shows that all before that has arrived.
func (p *Prober) hearTab(l *Link) {
	m := &l.measure
	m.mu.Lock()
	changed := false
	if len(m.unanswered) > 0 {
		s, now := m.unanswered[0], m.now()
		s.At, s.PeerAt, s.RoundTrip = now, (now+s.PeerAt)/2, now-s.PeerAt
		s.Late, s.Received = p.lateness(), p.Host.Traffic(l.Peer).UsefulIn
		m.unanswered = slices.Delete(m.unanswered, 0, 1)
		changed = m.Add(s)
	}
	m.mu.Unlock()
	if changed {
		p.OnMeasure()
	}
}

// Fast reports whether the link is known to carry megabytes a second.
func (l *Link) Fast() bool {
	l.measure.mu.Lock()
	defer l.measure.mu.Unlock()
	return l.measure.Fast()
}

// figures returns what is known of the link, or nil.
func (l *Link) figures() *wire.Link {
	l.measure.mu.Lock()
	f, ok := l.measure.Figures()
	l.measure.mu.Unlock()
	if !ok {
		return nil
	}
	if l.Tab { // one that reads slowly may just be busy
		f.Bandwidth = 0
	}
	return &wire.Link{
		Peer: l.name, DelayUs: micros32(f.Delay), QueueUs: micros32(f.Queue),
		Bandwidth: math.Round(f.Bandwidth), Traffic: math.Round(f.Traffic), Via: l.via.String(),
	}
}

// A memory is the figures of a link that was let go.
type memory struct {
	*wire.Link
	until time.Time
}

// remember keeps the figures of a link that has ended, if it was let go. Else each look for a nearer cluster would dial anew.
func (p *Prober) remember(l *Link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.memories, l.Peer)
	if f := l.figures(); f != nil && l.parting() {
		f.QueueUs, f.Traffic = 0, 0
		p.memories[l.Peer] = memory{f, time.Now().Add(rememberFor)}
	}
	p.OnMeasure()
}

// Measured returns the figures of the links to live peers, by peer id. They change only by big steps.
func (p *Prober) Measured() []*wire.Link {
	alive, links := p.table.View().Daemons, map[peer.ID]*wire.Link{}
	p.mu.Lock()
	for id, m := range p.memories {
		if links[id] = m.Link; alive[id] == 0 || time.Now().After(m.until) {
			delete(p.memories, id)
			delete(links, id)
		}
	}
	p.mu.Unlock()
	for _, l := range p.table.Links() {
		if f := l.figures(); f != nil && (l.Tab || alive[l.Peer] != 0) {
			links[l.Peer] = f
		}
	}
	return slices.SortedFunc(maps.Values(links), func(a, b *wire.Link) int { return strings.Compare(a.Peer, b.Peer) })
}

// Share sends our metrics to the daemon at the end of l, in place of any that still wait.
func (l *Link) Share(m *wire.Metrics) {
	l.metrics.Store(m)
	l.nudge()
}
