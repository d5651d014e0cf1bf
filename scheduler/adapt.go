package scheduler

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// The thresholds of adaptation, and the times for which each must be passed. The gaps
// between them keep a steady load from causing moves.
const (
	tooBusy     = 0.8 // above it, a stage is cloned
	easy        = 0.6 // clones are retired only if the rest stay under it
	falling     = 1.2 // the pressure above which a stage is falling behind
	negligible  = 0.05
	maxUpgrades = 16 // the better peers that are weighed, each at the cost of probes

	behindFor    = 2 * load.SampleEvery // that is, three samples
	growIn       = 2 * time.Second
	busyFor      = 3 * time.Second
	busyRecords  = 20 // as well, since one slow record is no reason to clone
	outrankedFor = 4 * time.Second
	idleFor      = 10 * time.Second

	coolDown = 2 * time.Second // at least, and twice that at most
)

// pacing times a controller's samples and moves.
type pacing struct {
	sampled   time.Time
	coolUntil time.Time // until then, nothing moves that can wait
	active    bool      // the last sample found something that another might act on
}

// adapt clones, retires and moves stages according to what has been measured, by changing the peers
// that the memory has for them. place then carries that out. It samples four times a second at most.
func (c *cycle) adapt(s Situation) (decisions []*wire.Decision) {
	if s.Now.Sub(c.sampled) < load.SampleEvery {
		c.active = true // something may have changed since
		if c.descent != nil {
			return c.remap(s) // which may have been waiting for just that
		}
		return nil
	}
	c.sampled, c.active = s.Now, false
	for _, stage := range s.Graph.Stages {
		if stage.Kind == plan.Source || stage.Helper() { // a source would start its script anew
			continue
		}
		a := adaptation{cycle: c, stageMemory: c.stage(s, stage), Situation: s, all: c.judge(s, stage)}
		a.workload, a.held = c.workload(s, stage, a.all), rank.Among(a.all, a.peers)
		if d := a.decide(); d != nil {
			decisions = append(decisions, d)
		}
		c.active = c.active || a.unsettled()
	}
	return append(decisions, c.remap(s)...)
}

// An adaptation decides, from one sample, whether one stage is cloned, retired or moved.
type adaptation struct {
	*cycle
	*stageMemory
	Situation
	workload  load.Workload
	all, held []*rank.Candidate // best first
}

func (a adaptation) unsettled() bool {
	return a.workload.Busy > negligible || a.Now.Sub(a.changed) < load.SettleIn || a.behind.running() || a.idle.running() || a.outranked.running()
}

func (a adaptation) decide() *wire.Decision {
	stage := a.workload.Stage
	running := load.Active(a.Plan, stage)
	if len(a.held) == 0 || len(a.held) != len(a.peers) || len(running) != len(a.held) || !sameSet(hosts(a.Plan, stage), a.peers) {
		a.changed = a.Now
	}
	if a.Now.Sub(a.changed) < load.SettleIn && len(running) != 1 || a.changed.Equal(a.Now) {
		return nil
	}
	if d := a.clone(); d != nil || a.restraint() != "" {
		a.idle, a.outranked = streak{}, streak{}
		return d
	}
	peers, cause := a.retire()
	if better, why := a.upgrade(); peers == nil && !a.networkFirst() {
		peers, cause = better, why
	}
	if peers == nil || a.Now.Before(a.coolUntil) || slices.ContainsFunc(a.Plan.Instances, (*wire.Instance).GetStandby) {
		return nil
	}
	a.coolDown(a.Situation)
	return a.change(a.Situation, stage, peers, cause)
}

func (mem *Memory) coolDown(s Situation) {
	mem.coolUntil = s.Now.Add(staggered(s.Graph, s.Now, coolDown))
}

// staggered returns from d to twice that, for a wait that begins at some time.
// Topologies that see the same good peer should not all move to it at once.
func staggered(g *plan.Graph, from time.Time, d time.Duration) time.Duration {
	return d + time.Duration(float64(d)*rank.Chance(g, strconv.FormatInt(from.UnixMilli(), 10)))
}

// restraint says why the stage is not the controller's to change, if it is not.
func (a adaptation) restraint() string {
	switch stage := a.workload.Stage; {
	case stage.Kind == plan.Sink:
		return "a sink runs on one peer"
	case stage.Op.Lookup != nil:
		return "a lookup makes no more requests at once than its `concurrency`"
	case a.Graph.Topology.Controller == topology.Manual:
		return "the controller is manual"
	case a.Plan.Choices[stage.Name] != nil:
		return fmt.Sprintf("it is placed by hand until `wlsp2p scale %s/%s auto`", a.Graph.Topology.Name, stage.Name)
	}
	return ""
}

// spares lists the peers that could take on the stage, best first.
func (a adaptation) spares() []*rank.Candidate {
	return slices.DeleteFunc(slices.Clone(a.all), func(k *rank.Candidate) bool { return k.Standing != filter.Fit || slices.Contains(a.peers, k.Id) })
}

// clone gives a stage that is too busy as many more peers as it needs.
func (a adaptation) clone() *wire.Decision {
	w := a.workload
	demand := w.Busy * w.Pressure // as a share of its capacity
	if !a.busy.running() {
		a.handled = w.Handled
	}
	patience := func(d time.Duration) time.Duration { return time.Duration(float64(d) * w.Inertia()) }
	behind := a.behind.holds(a.Now, w.Busy > tooBusy && w.Pressure > falling, patience(behindFor))
	busy := a.busy.holds(a.Now, w.Busy > tooBusy && demand > tooBusy, patience(busyFor)) && w.Handled-a.handled >= busyRecords
	if w.Growing { // each peer's own controller has the first try
		behind = behind && a.Now.Sub(a.behind.since) >= growIn
	}
	a.bottleneck = ""
	if !behind && !busy {
		return nil
	}
	obstacle := a.restraint()
	if obstacle == "" {
		var peers []*rank.Candidate
		a.workload.Since = a.Now.Add(-idleFor) // in need, a peer that once proved slow is worth another try
		if peers, obstacle = a.enough(demand * a.workload.Capacity(a.held) / tooBusy); obstacle == "" {
			cause := fmt.Sprintf("it is %.0f%% busy", 100*w.Busy)
			if behind {
				cause += ", and records are queueing for it"
			}
			return a.change(a.Situation, w.Stage, peers, cause)
		}
	}
	if behind {
		a.bottleneck = obstacle
	}
	return nil
}

// enough adds spare peers to those held until they have a capacity, or as near
// as they can come to it. If none would help, it says why.
func (a adaptation) enough(capacity float64) (peers []*rank.Candidate, obstacle string) {
	w, spares := a.workload, a.spares()
	switch {
	case len(a.held) >= mostPeers(w.Stage) && w.Stage.Kind == plan.Keyed:
		return nil, "each of its partitions has a peer already"
	case len(spares) == 0:
		return nil, "no other peer is fit for it"
	}
	// A peer that is far, or behind a thin link, is the last resort.
	far, first := map[*rank.Candidate]int{}, spares[:min(len(spares), mostPeers(w.Stage))]
	worsens := a.lastAssessment(a.Situation).Worsens(w.Stage, a.held[0], first)
	for _, k := range first {
		if a.lastAssessment(a.Situation).RequestLinks(a.sampled, a.held[0], k); worsens(k) {
			far[k] = 1
		}
	}
	slices.SortStableFunc(spares, func(j, k *rank.Candidate) int { return far[j] - far[k] })
	var strongest float64
	for _, k := range a.held {
		strongest = max(strongest, w.CapacityOf(k))
	}
	tried, best := slices.Clone(a.held), w.Capacity(a.held)
	for _, k := range spares {
		if len(tried) >= mostPeers(w.Stage) || peers != nil && best >= capacity {
			break
		}
		// A peer that is too slow for one partition would hold back all that are tried after it.
		if its := w.CapacityOf(k); its < strongest*negligible || w.Stage.Kind == plan.Keyed && its*float64(w.Stage.Partitions) <= best {
			continue
		}
		if tried = append(tried, k); w.Capacity(tried) > best*1.001 {
			peers, best = slices.Clone(tried), w.Capacity(tried)
		}
	}
	if peers == nil {
		return nil, "the other peers are too slow to help"
	}
	return peers, ""
}

// retire returns the best few of a stage's peers, once they have been enough for a while.
func (a adaptation) retire() (peers []*rank.Candidate, cause string) {
	w := a.workload
	a.work = load.Blend(a.work, w.Busy*w.Capacity(a.held), a.Now.Sub(a.worked), load.SettleIn) // a worker that starts is no load
	if a.worked = a.Now; !a.idle.running() || a.Now.Sub(a.idle.since) < 4*load.SettleIn {      // that is still falling
		a.peak = 0
	}
	a.peak = max(a.peak, a.work)
	// Origins pass over a clone that they have found slow, however it ranks.
	var used, unused []*rank.Candidate
	for _, k := range a.held {
		if a.Now.Sub(w.Yields[k.Id].Seen) > load.SlowLag {
			unused = append(unused, k)
		} else {
			used = append(used, k)
		}
	}
	kept := slices.Concat(used, unused)
	suffice := func(n int) bool { return a.peak < easy*w.Capacity(kept[:n]) }
	n := 1
	for n < len(a.held) && !suffice(n) {
		n++
	}
	if !a.idle.holds(a.Now, n < len(a.held), idleFor) {
		return nil, ""
	}
	return kept[:n], fmt.Sprintf("without them it is %.0f%% busy at most", 100*a.peak/w.Capacity(kept[:n]))
}

// upgrade swaps a stage's worst peer for a clearly better one that can do the work.
func (a adaptation) upgrade() (peers []*rank.Candidate, cause string) {
	if a.dormant(a.Now) {
		a.outranked = streak{}
		return nil, ""
	}
	w, worst := a.workload, a.held[len(a.held)-1]
	had := w.Capacity(a.held)
	swapped := func(k *rank.Candidate) []*rank.Candidate { return append(slices.Clone(a.held[:len(a.held)-1]), k) }
	better := slices.DeleteFunc(a.spares(), func(k *rank.Candidate) bool {
		if k.Rank-worst.Rank <= rank.ClearlyBetter*w.Inertia() || rank.Companion(w.Stage) != "" {
			return true
		}
		capacity := w.Capacity(swapped(k))
		return capacity < had && w.Busy*had >= easy*capacity
	})
	better = better[:min(len(better), maxUpgrades)]
	worsens := a.lastAssessment(a.Situation).Worsens(w.Stage, worst, better)
	for _, k := range better {
		if sure := a.lastAssessment(a.Situation).RequestLinks(a.sampled, worst, k); sure && !worsens(k) {
			peers, cause = swapped(k), fmt.Sprintf("%s has the rank %.2f, and %s only %.2f", k.Name, k.Rank, worst.Name, worst.Rank)
			break
		}
	}
	if !a.outranked.holds(a.Now, peers != nil, outrankedFor-time.Second+staggered(a.Graph, a.outranked.since, time.Second)) {
		return nil, ""
	}
	return peers, cause
}
