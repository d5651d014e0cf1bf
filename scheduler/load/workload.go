package load

import (
	"math"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// Active lists a stage's instances in a plan, without standbys.
func Active(p *wire.Plan, stage *plan.Stage) (instances []*wire.Instance) {
	for _, in := range p.GetInstances() {
		if in.Stage == stage.Name && !in.Standby {
			instances = append(instances, in)
		}
	}
	return instances
}

const (
	catchUp     = 2 * time.Second // in which a queue should be worked off
	maxPressure = 16
	// throttledPressure is the pressure assumed of an origin that is throttled, since its
	// rate then says nothing of the demand.
	throttledPressure = 1.5
)

// A Yield is the records a second that a stage was measured to handle on a peer, for each
// core of speed 1. Speed scores only predict this, and poorly across engines.
type Yield struct {
	Rate    float64 // 0 once it is forgotten
	Seen    time.Time
	retries int // the times that it has been forgotten
}

// A peer that a stage has left is judged by its yield for yieldLasts, and then by its score again, so one
// that was slow gets another try. Each time, the yield lasts four times as long, up to most of a day.
const (
	yieldLasts = 5 * time.Minute
	maxRetries = 4
)

// aged returns the yield of a peer that does not run the stage.
func (y Yield) aged(now time.Time) Yield {
	if y.Rate > 0 && now.Sub(y.Seen) > yieldLasts<<(2*y.retries) {
		y.Rate, y.retries = 0, min(y.retries+1, maxRetries)
	}
	return y
}

// A Reading is the gauges of a topology at one moment.
type Reading struct {
	Now    time.Time
	Graph  *plan.Graph
	Plan   *wire.Plan
	Gauges Gauges
}

// A Workload is how one stage is doing.
type Workload struct {
	Stage  *plan.Stage
	Yields map[string]Yield
	usual  float64   // the yield of a peer that has not been tried
	tried  bool      // usual was measured; otherwise it is 1
	Since  time.Time // yields from before count for nothing

	Busy     float64 // the share of its capacity that is in use
	Pressure float64 // what its origins would send, over what it takes
	Handled  uint64
	state    uint64 // bytes
	Growing  bool   // some peer is still starting workers for it
}

// Workload sums up the gauges of a stage's instances, and of the origins before it.
// Its yields are the earlier ones brought up to date, in a new map.
func (s Reading) Workload(stage *plan.Stage, all []*rank.Candidate, earlier map[string]Yield) Workload {
	w := Workload{Stage: stage, Yields: map[string]Yield{}, usual: 1}
	instances := Active(s.Plan, stage)
	for id, y := range earlier {
		if slices.ContainsFunc(instances, func(in *wire.Instance) bool { return in.Peer == id }) {
			w.Yields[id] = y
		} else if rank.Find(all, id) != nil {
			w.Yields[id] = y.aged(s.Now)
		}
	}
	var slots float64
	var latest time.Time
	for _, in := range instances {
		g, k := s.Gauges[in.Id], rank.Find(all, in.Peer)
		if g == nil || k == nil {
			continue
		}
		w.Handled, w.state = w.Handled+g.meter.Handled, w.state+g.meter.StateBytes
		w.Growing = w.Growing || stage.Kind == plan.Stateless && stage.Script() != nil && g.workers < in.Workers || s.Now.Sub(g.grew) < SampleEvery
		if pace, known := g.pace(); known {
			w.Yields[k.Id] = Yield{pace * Jobs(stage, in.Workers) / Spare(stage, k), g.worked, w.Yields[k.Id].retries}
		}
		if seen := w.Yields[k.Id].Seen; seen.After(latest) {
			latest = seen
		}
	}
	var sum, tried float64
	for _, in := range instances {
		if y := w.Yields[in.Peer]; y.Rate > 0 && latest.Sub(y.Seen) < SlowLag { // records may have become cheaper since
			sum, tried = sum+y.Rate, tried+1
			w.usual, w.tried = sum/tried, true
		}
	}

	var used, capacity, worst float64
	for _, in := range instances {
		if g, k := s.Gauges[in.Id], rank.Find(all, in.Peer); g != nil && k != nil {
			busy := min(g.at(s.Now).busy/Jobs(stage, in.Workers), 1)
			used, capacity, worst = used+busy*w.CapacityOf(k), capacity+w.CapacityOf(k), max(worst, busy)
			slots += Jobs(stage, in.Workers)
		}
	}
	if w.Busy = worst; stage.Kind == plan.Stateless && capacity > 0 { // partitions cannot help each other out
		w.Busy = used / capacity
	}
	w.Pressure = s.pressure(stage, slots)
	return w
}

// pressure compares what a stage's origins make, and have waiting, with what
// they deliver. Above 1, the stage is falling behind. Records that are being worked on do not count as waiting.
func (s Reading) pressure(stage *plan.Stage, slots float64) float64 {
	var produced, delivered, queued, floor float64
	for _, origin := range s.Graph.Stages {
		if !slices.ContainsFunc(origin.Hops, func(h plan.Hop) bool { return h.Stage == stage }) {
			continue
		}
		for _, in := range Active(s.Plan, origin) {
			if g := s.Gauges[in.Id]; g != nil {
				r := g.at(s.Now)
				produced, delivered = produced+r.produced, delivered+r.delivered
				queued += float64(g.meter.Produced - min(g.meter.Delivered, g.meter.Produced))
				if g.meter.Throttled {
					floor = throttledPressure
				}
			}
		}
	}
	pressure := (produced + queued/catchUp.Seconds()) / max(delivered, 1e-3)
	return max(min(pressure, maxPressure, max(queued/max(slots, 1), 1)), floor)
}

// Jobs is how many batches an instance runs at once. A keyed one spreads one batch over its workers.
func Jobs(stage *plan.Stage, workers uint32) float64 {
	if stage.Kind == plan.Stateless {
		return float64(max(workers, 1))
	}
	return 1
}

// Spare is a peer's strength, less what other programs take.
func Spare(stage *plan.Stage, k *rank.Candidate) float64 {
	return Strength(stage, k.Peer) * (1 - min(k.Load, filter.HeavyLoad))
}

// CapacityOf estimates the records a second that one peer can take.
func (w Workload) CapacityOf(k *rank.Candidate) float64 {
	if y := w.Yields[k.Id]; y.Rate > 0 && y.Seen.After(w.Since) {
		return y.Rate * Spare(w.Stage, k)
	}
	return w.usual * Spare(w.Stage, k)
}

// Capacity estimates the records a second that some peers can take together.
// A keyed stage goes no faster than the peer that is slowest with its partitions.
func (w Workload) Capacity(peers []*rank.Candidate) (total float64) {
	if w.Stage.Kind == plan.Stateless {
		for _, k := range peers {
			total += w.CapacityOf(k)
		}
		return total
	}
	total = math.Inf(1)
	choice := Assign(w.Stage, peers)
	for n, p := range choice.Peers {
		part := float64(len(choice.Shares[n].Partitions)) / float64(w.Stage.Partitions)
		total = min(total, w.CapacityOf(rank.Find(peers, p.Id))/part)
	}
	return total
}

// Inertia multiplies the wait and the gain that a move needs. It is 1 for a stage without
// state, and 1 more for each 64 MB that would have to move.
func (w Workload) Inertia() float64 { return 1 + float64(min(w.state, 1<<32))/(64<<20) }
