package netsim

import (
	"math/rand/v2"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

const (
	watchFor  = 20 * time.Second // the hierarchy's traffic
	settleFor = 30 * time.Second // a topology, which is measured and mapped anew meanwhile
)

// A Comparison sets the hierarchy's mapping of one graph against the central planner's.
// Every utility is the true one.
type Comparison struct {
	Config
	Operators int `json:"operators"` // to be placed, beside sources and the sink
	Levels    int `json:"levels"`

	Utility        float64 `json:"utility"`
	CentralUtility float64 `json:"central_utility"`
	Optimum        bool    `json:"central_is_optimum"` // it tried every peer for every operator, though not every relay
	// The central planner may start from the hierarchy's mapping. This is what it finds by itself.
	UnaidedUtility float64 `json:"unaided_central_utility"`
	FirstUtility   float64 `json:"first_utility"` // before rates and costs were measured
	SinkUtility    float64 `json:"sink_utility"`  // of every operator on the sink's peer
	Remappings     int     `json:"remappings"`

	PlanMs   float64 `json:"plan_ms"`   // CPU time in the controller, up to the first mapping
	DeployMs float64 `json:"deploy_ms"` // virtual time up to then, spent waiting for link reports

	Probed Spread `json:"probed_links"`     // by each peer
	Bytes  Spread `json:"bytes_per_second"` // of the hierarchy's mail and of heartbeats, to and from each peer
	Sent   Spread `json:"sent_bytes_per_second"`

	// The most links held at once while the topology ran: by its supervisor's daemon, and by any other that it
	// asked for some and that coordinates no cluster above level 1.
	SupervisorLinks int `json:"supervisor_links"`
	ScoutLinks      int `json:"scout_links"`
}

// A Spread sums up a figure that each peer has.
type Spread struct {
	Mean float64 `json:"mean"`
	Max  float64 `json:"max"`
}

func (w *world) spread(of func(*daemon) float64) (s Spread) {
	for _, d := range w.daemons {
		s.Mean, s.Max = s.Mean+of(d)/float64(len(w.daemons)), max(s.Max, of(d))
	}
	return s
}

func threshold(share float64) func(*topology.Topology) {
	return func(t *topology.Topology) { t.Reconfigure = &topology.Reconfigure{Threshold: &share} }
}

// Compare maps one graph, with a threshold of 0, while cross traffic holds still.
func Compare(c Config, operators int) (Comparison, error) {
	w := newWorld(c)
	result := Comparison{Config: c, Operators: operators, Levels: len(w.daemons[0].Chain())}
	w.frozen, w.counting = false, true
	for range watchFor / snapshotEvery {
		w.run(snapshotEvery)
		w.beat(snapshotEvery)
	}
	w.frozen, w.counting = true, false
	result.Probed = w.spread(func(d *daemon) float64 { return float64(len(d.near)) })
	result.Bytes = w.spread(func(d *daemon) float64 { return float64(d.sent+d.received) / watchFor.Seconds() })
	result.Sent = w.spread(func(d *daemon) float64 { return float64(d.sent) / watchFor.Seconds() })

	g, began := newGraph(w.network, operators, rand.New(rand.NewPCG(c.Seed, 2))), w.now
	horizon, quickest := w.horizon(g)
	w.countLinks()
	t, err := w.deploy(g, horizon, time.Second, threshold(0))
	if err != nil {
		return result, err
	}
	w.run(settleFor)
	for node, d := range w.daemons {
		if chain := d.Chain(); node == g.sink() {
			result.SupervisorLinks = w.census.most[node]
		} else if d.subscribed && (len(chain) < 2 || chain[1] != w.peers[node].Id) {
			result.ScoutLinks = max(result.ScoutLinks, w.census.most[node])
		}
	}
	p := w.problem(g, horizon)
	best, optimum := w.central(p, g, quickest)
	result.UnaidedUtility = p.Score(best).Utility
	aided, _ := p.Search(t.mapping, enumerable)
	for _, m := range []mapping.Mapping{t.mapping, aided} {
		if p.Score(m).Better(p.Score(best)) {
			best = m
		}
	}
	result.Utility, result.CentralUtility, result.Optimum = p.Score(t.mapping).Utility, p.Score(best).Utility, optimum
	result.FirstUtility, result.SinkUtility, result.Remappings = p.Score(t.first.mapping).Utility, p.Score(g.on(g.sink)).Utility, t.moves.remappings
	result.PlanMs, result.DeployMs = 1000*t.first.thought.Seconds(), 1000*t.first.at.Sub(began).Seconds()
	return result, nil
}
