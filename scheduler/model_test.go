package scheduler

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
)

const (
	tick      = 250 * time.Millisecond
	startUp   = 500 * time.Millisecond
	outbox    = 20_000 // records
	coreYield = 100    // records a second on a core of speed 1
)

// A model is a source that feeds one stage, s, as a fluid, with a supervisor
// that does what the controller says.
type model struct {
	Controller
	graph *plan.Graph
	plan  *wire.Plan
	peers wire.Peers
	now   time.Time
	rand  *rand.Rand

	demand  float64            // records a second
	noise   float64            // the most that demand, speeds and loads are off by, as a share
	loads   map[string]float64 // by peer, before noise
	state   uint64             // bytes of each instance of s
	starved string             // a peer that origins give nothing
	bluff   map[string]float64 // by peer: what its speed score overstates

	net         *fakeNetwork // nil for a controller that is told of none
	keepers     []*wire.Keeper
	size, ratio float64 // of the source's records, and of what s emits for each

	beforeDeciding func(Snapshot)

	produced, delivered float64
	gusts               map[string]float64 // this second's noise
	sums                map[uint64]*sums
	decisions           []*wire.Decision
}

type sums struct {
	born          time.Time
	busy, handled float64
}

func newModel(tb testing.TB, top *topology.Topology, peers wire.Peers) *model {
	return &model{
		graph: plantest.Place(tb, top, "").Graph, plan: &wire.Plan{}, peers: peers, now: time.Unix(1000, 0), rand: rand.New(rand.NewPCG(1, 1)),
		loads: map[string]float64{}, bluff: map[string]float64{}, sums: map[uint64]*sums{}, gusts: map[string]float64{},
	}
}

func (m *model) situation() Situation {
	s := Situation{Now: m.now, Graph: m.graph, Plan: m.plan, Peers: m.peers, Keepers: m.keepers}
	if m.net != nil {
		s.Self = plantest.Deployer
	}
	return s
}

func (m *model) gust(of string) float64 {
	if _, ok := m.gusts[of]; !ok {
		m.gusts[of] = m.noise * (2*m.rand.Float64() - 1)
	}
	return m.gusts[of]
}

// run lets time pass, and returns the decisions of that time.
func (m *model) run(d time.Duration) []*wire.Decision {
	before := len(m.decisions)
	for end := m.now.Add(d); m.now.Before(end); {
		if m.now = m.now.Add(tick); m.now.Nanosecond() == 0 {
			clear(m.gusts)
		}
		for _, p := range m.peers {
			if p.Metrics == nil {
				p.Metrics = &wire.Metrics{}
			}
			p.Metrics.Load = min(max(m.loads[p.Id]+m.gust("load"+p.Id), 0), 1)
		}
		m.plan.Instances = slices.DeleteFunc(m.plan.Instances, func(in *wire.Instance) bool { return !m.peers.Find(in.Peer).GetAlive() })
		m.flow()
		for again := true; again; {
			changes, _ := m.decide(true)
			m.replan(changes.Stages)
			again = m.answer(changes.Subscriptions) && m.memory.descending()
		}
	}
	return m.decisions[before:]
}

func (m *model) speedOf(in *wire.Instance) float64 {
	p := m.peers.Find(in.Peer)
	return coreYield * float64(p.Cores) * p.Speed / max(m.bluff[p.Id], 1) * max(1-m.loads[p.Id], 0.05) * (1 + m.gust("speed"+p.Id))
}

func (m *model) flow() {
	stage := m.graph.Stage("s")
	instances := slices.DeleteFunc(load.Active(m.plan, stage), func(in *wire.Instance) bool { return in.Peer == m.starved })
	part := func(in *wire.Instance) float64 { return float64(len(in.Partitions)) / float64(stage.Partitions) }
	capacity := 0.0
	for i, in := range instances {
		switch {
		case stage.Kind == plan.Stateless:
			capacity += m.speedOf(in)
		case i == 0 || m.speedOf(in)/part(in) < capacity:
			capacity = m.speedOf(in) / part(in)
		}
	}
	m.produced = min(m.produced+m.demand*(1+m.gust("demand"))*tick.Seconds(), m.delivered+outbox)
	throttled := m.queue() >= outbox-1
	done := min(m.queue(), capacity*tick.Seconds())
	m.delivered += done
	for _, in := range instances {
		its := done * m.speedOf(in) / capacity
		if stage.Kind == plan.Keyed {
			its = done * part(in)
		}
		m.sums[in.Id].handled += its
		m.sums[in.Id].busy += its / m.speedOf(in) * load.Jobs(stage, in.Workers)
	}
	for _, in := range m.plan.Instances {
		s := m.sums[in.Id]
		emitted := s.handled * m.ratio
		if in.Stage == "in" {
			emitted = m.produced
		}
		m.Measure(m.now, &wire.Report{Instance: in.Id, Workers: in.Workers, Meter: &wire.Meter{
			UptimeUs: m.now.Sub(s.born).Microseconds(), BusyUs: int64(s.busy * 1e6), Handled: uint64(s.handled),
			Produced: uint64(m.produced), Delivered: uint64(m.delivered), Throttled: throttled,
			Emitted: uint64(emitted), EmittedBytes: uint64(emitted * m.size), StateBytes: m.state,
		}})
	}
}

func (m *model) queue() float64 { return m.produced - m.delivered }

func (m *model) snapshot() Snapshot { return m.Snapshot(m.situation()) }

// decide makes one decision, and remembers it.
func (m *model) decide(steady bool) (Changes, []*wire.Decision) {
	snapshot := m.snapshot()
	snapshot.Steady = steady
	if m.beforeDeciding != nil {
		m.beforeDeciding(snapshot)
	}
	changes, reasons := Decide(snapshot)
	m.Remember(changes.Memory)
	m.decisions = append(m.decisions, reasons...)
	return changes, reasons
}

func (m *model) relays() []*wire.Relay { return m.memory.relays }

func (m *model) replan(choices map[string]load.Assignment) {
	if choices == nil {
		return
	}
	var next []*wire.Instance
	for _, stage := range m.graph.Stages {
		var wanted []*wire.Instance
		for n, p := range choices[stage.Name].Peers {
			share := choices[stage.Name].Shares[n]
			i := slices.IndexFunc(m.plan.Instances, func(in *wire.Instance) bool {
				return in.Stage == stage.Name && in.Peer == p.Id && slices.Equal(in.Partitions, share.Partitions)
			})
			if i >= 0 {
				wanted = append(wanted, m.plan.Instances[i])
				continue
			}
			m.plan.LastInstance++
			m.sums[m.plan.LastInstance] = &sums{born: m.now}
			wanted = append(wanted, &wire.Instance{Id: m.plan.LastInstance, Stage: stage.Name, Peer: p.Id, Partitions: share.Partitions, Workers: share.Workers, Standby: true})
		}
		if slices.ContainsFunc(wanted, func(in *wire.Instance) bool { return m.now.Sub(m.sums[in.Id].born) < startUp }) {
			next = append(next, slices.DeleteFunc(load.Active(m.plan, stage), func(in *wire.Instance) bool { return slices.Contains(wanted, in) })...)
		} else {
			for _, in := range wanted {
				in.Standby = false
			}
		}
		next = append(next, wanted...)
	}
	m.plan.Instances = next
}

// on lists the peers that s runs on.
func (m *model) on() (ids []string) {
	for _, in := range load.Active(m.plan, m.graph.Stage("s")) {
		ids = append(ids, in.Peer)
	}
	slices.Sort(ids)
	return ids
}

func (m *model) keepsUp() bool { return m.queue() < math.Max(m.demand, 1) }
