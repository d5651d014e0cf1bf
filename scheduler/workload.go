package scheduler

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
)

const (
	catchUp     = 2 * time.Second // in which a queue should be worked off
	maxPressure = 16
	// heldBack is the pressure assumed of an origin that is throttled, since its
	// rate then says nothing of the demand.
	heldBack = 1.5
)

// A yield is the records a second that one core's strength has been seen to give
// on a peer. Speed scores are a guess at this, and a poor one across engines.
type yield struct {
	rate float64
	seen time.Time
}

// A workload is how one stage is doing.
type workload struct {
	stage  *plan.Stage
	yields map[string]yield
	usual  float64   // the yield of a peer that has not been tried
	tried  bool      // else usual is a mere 1
	since  time.Time // yields from before count for nothing

	busy     float64 // the share of its capacity that is in use
	pressure float64 // what its origins would send, over what it takes
	handled  uint64
	state    uint64 // bytes
	growing  bool   // some peer is still starting workers for it
}

// workload sums up the gauges of a stage's instances, and of the origins before it.
func (c *Controller) workload(s Situation, stage *plan.Stage, all []*candidate) workload {
	m := c.memory(s, stage)
	maps.DeleteFunc(m.yields, func(id string, _ yield) bool { return find(all, id) == nil })
	w := workload{stage: stage, yields: m.yields, usual: 1}
	instances := active(s.Plan, stage)
	var slots float64
	var latest time.Time
	for _, in := range instances {
		g, k := c.gauges[in.Id], find(all, in.Peer)
		if g == nil || k == nil {
			continue
		}
		w.handled, w.state = w.handled+g.meter.Handled, w.state+g.meter.StateBytes
		w.growing = w.growing || stage.Kind == plan.Stateless && stage.Script() != nil && g.workers < in.Workers || s.Now.Sub(g.grew) < sampleEvery
		if pace, known := g.pace(); known {
			m.yields[k.Id] = yield{pace * jobs(stage, in.Workers) / spare(stage, k), g.worked}
		}
		if seen := m.yields[k.Id].seen; seen.After(latest) {
			latest = seen
		}
	}
	var sum, tried float64
	for _, in := range instances {
		if y, known := m.yields[in.Peer]; known && latest.Sub(y.seen) < slowly { // records may have become cheaper since
			sum, tried = sum+y.rate, tried+1
			w.usual, w.tried = sum/tried, true
		}
	}

	var used, capacity, worst float64
	for _, in := range instances {
		if g, k := c.gauges[in.Id], find(all, in.Peer); g != nil && k != nil {
			busy := min(g.at(s.Now).busy/jobs(stage, in.Workers), 1)
			used, capacity, worst = used+busy*w.capacityOf(k), capacity+w.capacityOf(k), max(worst, busy)
			slots += jobs(stage, in.Workers)
		}
	}
	if w.busy = worst; stage.Kind == plan.Stateless && capacity > 0 { // partitions cannot help each other out
		w.busy = used / capacity
	}
	w.pressure = c.pressure(s, stage, slots)
	return w
}

// pressure compares what a stage's origins make, and have waiting, with what
// they get rid of. Records that are being worked on are no queue.
func (c *Controller) pressure(s Situation, stage *plan.Stage, slots float64) float64 {
	var produced, delivered, queued, floor float64
	for _, origin := range s.Graph.Stages {
		if !slices.ContainsFunc(origin.Hops, func(h plan.Hop) bool { return h.Stage == stage }) {
			continue
		}
		for _, in := range active(s.Plan, origin) {
			if g := c.gauges[in.Id]; g != nil {
				r := g.at(s.Now)
				produced, delivered = produced+r.produced, delivered+r.delivered
				queued += float64(g.meter.Produced - min(g.meter.Delivered, g.meter.Produced))
				if g.meter.Throttled {
					floor = heldBack
				}
			}
		}
	}
	pressure := (produced + queued/catchUp.Seconds()) / max(delivered, 1e-3)
	return max(min(pressure, maxPressure, max(queued/max(slots, 1), 1)), floor)
}

// jobs is how many an instance runs at once. A keyed one spreads one over its workers.
func jobs(stage *plan.Stage, workers uint32) float64 {
	if stage.Kind == plan.Stateless {
		return float64(max(workers, 1))
	}
	return 1
}

// spare is a peer's strength, less what other programs take.
func spare(stage *plan.Stage, k *candidate) float64 {
	return strength(stage, k.Peer) * (1 - min(k.load, heavyLoad))
}

// capacityOf estimates the records a second that one peer can take.
func (w workload) capacityOf(k *candidate) float64 {
	if y := w.yields[k.Id]; y.seen.After(w.since) {
		return y.rate * spare(w.stage, k)
	}
	return w.usual * spare(w.stage, k)
}

// capacity estimates the records a second that some peers can take together.
// A keyed stage goes no faster than the peer that is slowest with its partitions.
func (w workload) capacity(peers []*candidate) (total float64) {
	if w.stage.Kind == plan.Stateless {
		for _, k := range peers {
			total += w.capacityOf(k)
		}
		return total
	}
	total = math.Inf(1)
	choice := share(w.stage, peers)
	for n, p := range choice.Peers {
		part := float64(len(choice.Shares[n].Partitions)) / float64(w.stage.Partitions)
		total = min(total, w.capacityOf(find(peers, p.Id))/part)
	}
	return total
}

// inertia is 1 for a stage that is free to move, and grows with the state that
// would have to go along.
func (w workload) inertia() float64 { return 1 + float64(min(w.state, 1<<32))/(64<<20) }
