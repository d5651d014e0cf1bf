package scheduler

import (
	"maps"
	"math"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// How long each kind of measurement takes to follow two thirds of a step.
const (
	quickly = 250 * time.Millisecond // an instance's rates
	slowly  = 3 * time.Second        // the cost of a record, and outside load

	// stale is the silence after which an instance's figures have not changed,
	// since it reports those that have four times a second.
	stale = 600 * time.Millisecond
)

// blend moves an average towards a value that has held for some time.
func blend(average, value float64, held, lag time.Duration) float64 {
	return value + (average-value)*math.Exp(-held.Seconds()/lag.Seconds())
}

// rates are an instance's figures for each second.
type rates struct{ busy, produced, delivered float64 }

func (r rates) blend(to rates, held time.Duration) rates {
	return rates{blend(r.busy, to.busy, held, quickly), blend(r.produced, to.produced, held, quickly), blend(r.delivered, to.delivered, held, quickly)}
}

// A gauge turns an instance's meter into smooth rates.
type gauge struct {
	meter *wire.Meter
	heard time.Time
	rates rates

	workers uint32
	grew    time.Time // when it last had more of them

	// Sums in which the older counts for less.
	handled, spent        float64 // records, and the seconds that they took
	emitted, emittedBytes float64
	span                  float64 // the seconds that have passed

	worked time.Time // when it last handled any
}

// Measure takes an instance's latest report. A guest's may hold any values.
func (c *Controller) Measure(now time.Time, r *wire.Report) {
	instance, m := r.Instance, r.Meter
	if m == nil {
		return
	}
	if c.gauges == nil {
		c.gauges = map[uint64]*gauge{}
	}
	g := c.gauges[instance]
	if g == nil {
		c.gauges[instance] = &gauge{meter: m, heard: now, workers: r.Workers}
		return
	}
	last := g.meter
	if elapsed := time.Duration(m.UptimeUs-last.UptimeUs) * time.Microsecond; elapsed > 0 {
		gain := func(is, was uint64) float64 { return max(float64(is)-float64(was), 0) }
		busy, seconds := max(float64(m.BusyUs)-float64(last.BusyUs), 0)/1e6, elapsed.Seconds()
		g.rates = g.rates.blend(rates{busy / seconds, gain(m.Produced, last.Produced) / seconds, gain(m.Delivered, last.Delivered) / seconds}, elapsed)
		kept := blend(1, 0, min(elapsed, slowly), slowly)
		g.handled, g.spent, g.span = kept*g.handled+gain(m.Handled, last.Handled), kept*g.spent+busy, kept*g.span+seconds
		g.emitted, g.emittedBytes = kept*g.emitted+gain(m.Emitted, last.Emitted), kept*g.emittedBytes+gain(m.EmittedBytes, last.EmittedBytes)
	}
	if m.Handled > last.Handled || m.Emitted > last.Emitted || m.Throttled {
		c.flowed, c.lively = now, now.Add(livelyFor)
	}
	if m.Handled > last.Handled {
		g.worked = now
	}
	if r.Workers > g.workers {
		g.grew = now
	}
	g.meter, g.heard, g.workers = m, now, r.Workers
	c.active = true
}

// at returns the rates now. An instance that is silent does as it last did.
func (g *gauge) at(now time.Time) rates {
	if silent := now.Sub(g.heard); silent > stale {
		return g.rates.blend(rates{busy: float64(g.meter.Running)}, silent-stale)
	}
	return g.rates
}

// rate returns the records a second that an instance has lately handled, or a source made.
func (g *gauge) rate(now time.Time, stage *plan.Stage) float64 {
	records := g.handled
	if stage.Kind == plan.Source {
		records = g.emitted
	}
	return records / max(g.span+max(now.Sub(g.heard)-stale, 0).Seconds(), 1e-3)
}

// pace returns the records that a second of work gets through, if that is known.
func (g *gauge) pace() (float64, bool) {
	return g.handled / g.spent, g.handled >= 1 && g.spent > 1e-6
}

// loads are the peers' outside loads, smoothed.
type loads struct {
	at    time.Time
	peers map[string]load
}

type load struct{ latest, smooth float64 }

func (l *loads) follow(now time.Time, peers wire.Peers, of func(*wire.Peer) float64) {
	next := make(map[string]load, len(peers))
	for _, p := range peers {
		latest := of(p)
		if was, known := l.peers[p.Id]; known {
			next[p.Id] = load{latest, blend(was.smooth, was.latest, now.Sub(l.at), slowly)}
		} else if p.Alive {
			next[p.Id] = load{latest, latest}
		}
	}
	l.at, l.peers = now, next
}

func (l *loads) of(p *wire.Peer) float64 { return l.peers[p.Id].smooth }

// moving reports whether some peer's average has yet to catch up.
func (l *loads) moving() bool {
	for p := range maps.Values(l.peers) {
		if math.Abs(p.latest-p.smooth) > 0.02 {
			return true
		}
	}
	return false
}
