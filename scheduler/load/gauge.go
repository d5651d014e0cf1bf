package load

import (
	"maps"
	"math"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	// SampleEvery is how often instances report, and so how often a stage is looked at.
	SampleEvery = 250 * time.Millisecond
	// SettleIn is how long the gauges take to show the effect of a change.
	SettleIn = time.Second
)

// The time constants of the moving averages: how long each takes to cover two thirds of a sudden change.
const (
	quickLag = 250 * time.Millisecond // an instance's rates
	SlowLag  = 3 * time.Second        // the cost of a record, and outside load

	// stale is the silence after which an instance's figures are taken to be unchanged. It is a
	// little over two SampleEvery, which is how often an instance reports figures that change.
	stale = 600 * time.Millisecond
)

// Blend is an exponential moving average: it moves an average towards a value that has held for some time.
func Blend(average, value float64, held, lag time.Duration) float64 {
	return value + (average-value)*math.Exp(-held.Seconds()/lag.Seconds())
}

// rates are an instance's busy seconds, and the offsets that it produced and delivered, per second.
type rates struct{ busy, produced, delivered float64 }

func (r rates) blend(to rates, held time.Duration) rates {
	return rates{Blend(r.busy, to.busy, held, quickLag), Blend(r.produced, to.produced, held, quickLag), Blend(r.delivered, to.delivered, held, quickLag)}
}

// A gauge turns an instance's meter into smooth rates.
type gauge struct {
	meter *wire.Meter
	heard time.Time
	rates rates

	workers uint32
	grew    time.Time // when it last had more of them

	// Sums that decay, so that older samples count for less.
	handled, spent        float64 // records, and the seconds that they took
	emitted, emittedBytes float64
	span                  float64 // the seconds that have passed

	worked time.Time // when it last handled any
}

// Gauges holds a gauge for each instance, by id. A gauge is replaced and never
// changed, so a copy of the map is a snapshot.
type Gauges map[uint64]*gauge

// Keep forgets the instances that are not in p.
func (gs Gauges) Keep(p *wire.Plan) {
	planned := make(map[uint64]bool, len(p.GetInstances()))
	for _, in := range p.GetInstances() {
		planned[in.Id] = true
	}
	maps.DeleteFunc(gs, func(id uint64, _ *gauge) bool { return !planned[id] })
}

// Take updates an instance's gauge from a report that has a meter. A guest's may hold any values.
// It reports whether there was an earlier meter to compare with, and whether records flow.
func (gs Gauges) Take(now time.Time, r *wire.Report) (compared, flowing bool) {
	m := r.Meter
	if gs[r.Instance] == nil {
		gs[r.Instance] = &gauge{meter: m, heard: now, workers: r.Workers}
		return false, false
	}
	g := new(*gs[r.Instance])
	gs[r.Instance] = g
	last := g.meter
	if elapsed := time.Duration(m.UptimeUs-last.UptimeUs) * time.Microsecond; elapsed > 0 {
		gain := func(is, was uint64) float64 { return max(float64(is)-float64(was), 0) }
		busy, seconds := max(float64(m.BusyUs)-float64(last.BusyUs), 0)/1e6, elapsed.Seconds()
		g.rates = g.rates.blend(rates{busy / seconds, gain(m.Produced, last.Produced) / seconds, gain(m.Delivered, last.Delivered) / seconds}, elapsed)
		kept := Blend(1, 0, min(elapsed, SlowLag), SlowLag)
		g.handled, g.spent, g.span = kept*g.handled+gain(m.Handled, last.Handled), kept*g.spent+busy, kept*g.span+seconds
		g.emitted, g.emittedBytes = kept*g.emitted+gain(m.Emitted, last.Emitted), kept*g.emittedBytes+gain(m.EmittedBytes, last.EmittedBytes)
	}
	if m.Handled > last.Handled {
		g.worked = now
	}
	if r.Workers > g.workers {
		g.grew = now
	}
	g.meter, g.heard, g.workers = m, now, r.Workers
	return true, m.Handled > last.Handled || m.Emitted > last.Emitted || m.Throttled
}

// at returns the rates now. A silent instance is taken to produce nothing, and to go on with the jobs it had.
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

// StateBytes returns the memory that the keys of the largest of some instances need.
func (gs Gauges) StateBytes(instances []*wire.Instance) (most uint64) {
	for _, in := range instances {
		if g := gs[in.Id]; g != nil {
			most = max(most, g.meter.GetStateBytes())
		}
	}
	return most
}
