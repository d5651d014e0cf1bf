package link

import (
	"bufio"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/estimate"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/liveness"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

const (
	probeTimeout = 10 * time.Second
	probePause   = 50 * time.Millisecond // between two probes
	maxPiece     = estimate.MaxTrain/estimate.Gaps + 16
)

var errRefused = errors.New("the peer has refused the probe")

// A Prober measures links: their delay from heartbeats, and their bandwidth from
// traffic and from probes. Package estimate does the arithmetic.
type Prober struct {
	*Config
	table    *Table
	lastTick atomic.Pointer[tickTime]
	ticked   chan struct{} // signalled at each heartbeat, so that probing needs no timer of its own

	sending, answering probeBudget

	mu       sync.Mutex
	memories map[peer.ID]memory
}

// probes reports whether both ends of l are hosts. Nothing is placed on other daemons.
func (p *Prober) probes(l *Link) bool { return min(l.Role, p.Identity.Role) >= wire.Role_ROLE_HOST }

// Sparing reports whether the daemon has work on a link that is not known to be fast. What
// it spends on measuring may then be at the cost of that work.
func (p *Prober) Sparing() bool {
	return slices.ContainsFunc(p.table.Links(), func(l *Link) bool {
		return !l.Tab && l.pace.Load() <= int64(liveness.BusyPace) && !l.Fast()
	})
}

// keepProbing probes the links to near peers as they fall due: one at a time, so
// that the probes do not measure each other.
func (p *Prober) keepProbing() {
	for {
		select {
		case <-p.ticked:
		case <-p.table.tasks.ctx.Done():
			return
		}
		small := p.table.View().Small
		if !small && p.table.Patience() > slowAbove { // probes would only add to the load
			continue
		}
		for _, l := range p.table.Links() {
			m := &l.measure
			m.mu.Lock()
			m.Thrifty = !small && l.pace.Load() > int64(liveness.BusyPace)
			probe, due := m.Due(m.now())
			m.mu.Unlock()
			if !due || !p.probes(l) || !p.Near(l.name) || !p.sending.begin(time.Now(), p.Sparing()) {
				continue
			}
			found, filled, err := l.probe(probe)
			p.sending.end(filled)
			log.Debugw("probed", "peer", l.Peer, "found", found, "err", err)
			if m.probed(found, err) {
				p.OnMeasure()
			}
			sleep(p.table.tasks.ctx, probePause)
		}
	}
}

// probed takes the outcome of a probe, and reports whether the figures have changed.
func (m *measure) probed(found estimate.Finding, err error) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if errors.Is(err, errRefused) {
		m.Refused(m.now())
		return false
	}
	return m.Found(m.now(), found)
}

// probe also returns for how long its trains filled the link.
func (l *Link) probe(probe estimate.Probe) (found estimate.Finding, filled time.Duration, err error) {
	ctx, cancel := context.WithTimeout(l.ctx, probeTimeout)
	defer cancel() // which resets the stream
	s, err := transport.NewStream(ctx, l.stream.Conn(), transport.ProbeProtocol)
	if err != nil {
		return found, 0, unanswered(ctx, err)
	}
	answers := bufio.NewReader(s)
	if err := frame.Read(answers, maxPiece, nil); err != nil {
		return found, 0, unanswered(ctx, err)
	}
	found, err = probe.Run(func(size int) (estimate.Train, error) {
		piece := &wire.Padding{Zeros: make([]byte, size/estimate.Gaps)}
		began := time.Now()
		for range estimate.Gaps + 1 {
			if err := frame.Write(s, piece); err != nil {
				return estimate.Train{}, err
			}
		}
		var pace wire.Pace
		err := frame.Read(answers, maxPiece, &pace)
		train := estimate.Train{Took: time.Since(began), Gap: micros(uint64(pace.GapUs))}
		filled += estimate.Gaps * train.Gap
		return train, err
	})
	return found, filled, err
}

// unanswered says why a probe did not start. A peer refuses by resetting the stream, which can
// overtake its opening. Silence until ctx ends is no refusal, since it may be the link's doing.
func unanswered(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return err
	}
	return errors.Join(errRefused, err)
}

// timeTrains answers a peer's probe. An empty answer comes first, and says that the trains may start.
func (p *Prober) timeTrains(l *Link, s network.Stream) {
	if !p.probes(l) || !p.answering.begin(time.Now(), p.Sparing()) {
		return
	}
	var filled time.Duration
	defer func() { p.answering.end(filled) }()
	_ = s.SetDeadline(time.Now().Add(probeTimeout))
	if frame.Write(s, &wire.Pace{}) != nil {
		return
	}
	pieces := bufio.NewReader(l.Reader(s))
	for trains := 0; frame.Read(pieces, maxPiece, nil) == nil && trains < estimate.MaxTrains; trains++ {
		var gaps [estimate.Gaps]time.Duration
		last := time.Now()
		for i := range gaps {
			if frame.Read(pieces, maxPiece, nil) != nil {
				return
			}
			gaps[i] = time.Since(last)
			last = last.Add(gaps[i])
		}
		gap := estimate.UsualGap(gaps)
		filled += estimate.Gaps * gap
		if frame.Write(s, &wire.Pace{GapUs: micros32(gap)}) != nil {
			return
		}
	}
}
