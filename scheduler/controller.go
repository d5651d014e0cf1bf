package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A Controller places one topology. All that it holds is soft: one that starts
// anew takes the plan as it finds it. The zero Controller is ready for use.
type Controller struct {
	graph  *plan.Graph
	stages map[string]*memory
	relays []*wire.Relay

	gauges map[uint64]*gauge // by instance
	loads  loads
	lookout
	importance
	yardstick

	pacing
	founding *descent // for stages that need a peer
	optimizer
}

// A lookout is what a controller knows of the mesh, and has told it.
type lookout struct {
	samples      samples
	judged       map[*plan.Stage][]*candidate // in the situation that was last followed
	surveys      surveys
	atlas        atlas
	reservations []*wire.Reservation
}

// A memory is what a controller knows of one stage.
type memory struct {
	peers   []string  // that it should have
	changed time.Time // when its instances last differed from those

	profile profile
	yields  map[string]yield  // by peer
	grudges map[string]grudge // by peer

	busy, behind, idle, outranked streak
	work, peak                    float64   // in records a second; the peak is that since it has been idle
	worked                        time.Time // when work was last updated
	handled                       uint64    // when it became busy
	bottleneck                    string    // why nothing can be done about it, if it is one
}

// A grudge keeps a peer from a stage for a while, unless no other can run it.
type grudge struct {
	why   string
	until time.Time
}

const grudgeFor = 10 * time.Minute

// Shun notes that an instance's peer has let its stage down. The reason follows its name.
func (c *Controller) Shun(s Situation, in *wire.Instance, why string) {
	s = c.follow(s)
	m := c.memory(s, s.Graph.Stage(in.Stage))
	if m.grudges == nil {
		m.grudges = map[string]grudge{}
	}
	maps.DeleteFunc(m.grudges, func(_ string, g grudge) bool { return !s.Now.Before(g.until) })
	m.grudges[in.Peer] = grudge{why, s.Now.Add(grudgeFor)}
}

// A streak is how long something has been so.
type streak struct{ since time.Time }

// holds notes whether it is so now, and reports whether it has been for a while.
func (s *streak) holds(now time.Time, so bool, while time.Duration) bool {
	switch {
	case !so:
		s.since = time.Time{}
	case !s.running():
		s.since = now
	}
	return so && now.Sub(s.since) >= while
}

func (s *streak) running() bool { return !s.since.IsZero() }

// follow takes in the directory and the plan, and forgets what is gone. It returns
// the situation with the peers that are worth weighing.
func (c *Controller) follow(s Situation) Situation {
	if c.graph != s.Graph {
		c.followGraph(s)
	}
	if voters := len(slices.DeleteFunc(slices.Clone(s.Keepers), func(k *wire.Keeper) bool { return !k.Voter })); voters > c.voters {
		c.voters, c.reach = voters, nil // commits take longer from now on, wherever the operators are
	}
	c.atlas.index(s.Peers)
	s.Peers, c.judged = c.narrow(s), map[*plan.Stage][]*candidate{}
	c.loads.follow(s.Now, s.Peers, c.outsideLoad)
	planned := make(map[uint64]bool, len(s.Plan.GetInstances()))
	for _, in := range s.Plan.GetInstances() {
		planned[in.Id] = true
	}
	maps.DeleteFunc(c.gauges, func(id uint64, _ *gauge) bool { return !planned[id] })
	return s
}

// followGraph starts on a new version. Its scripts may be others, and it stays where it was.
func (c *Controller) followGraph(s Situation) {
	if c.graph == nil {
		c.relays = s.Plan.GetRelays()
	}
	old, t := c.stages, s.Graph.Topology
	c.graph, c.stages = s.Graph, map[string]*memory{}
	for name, m := range old {
		if stage := s.Graph.Stage(name); stage != nil {
			c.stages[name] = &memory{peers: m.peers[:min(len(m.peers), mostPeers(stage))], yields: map[string]yield{}}
		}
	}
	c.zone, c.formula, c.reach, c.founding, c.samples = t.PriorityZone(), nil, nil, nil, samples{}
	if formula, err := topology.Formula(t.Utility); err == nil { // as it is, unless there is none
		c.formula = formula
	}
	c.flowed = s.Now
	c.rearranged(s.Now)
}

// outsideLoad prefers what a daemon that is surveyed says, since the directory
// hears little from other clusters.
func (c *Controller) outsideLoad(p *wire.Peer) float64 {
	if m := c.atlas.metrics(p.Id); m != nil && cmp.Or(c.surveys.daemons[p.Id], c.surveys.daemons[c.atlas.homes[p.Id]]) != nil {
		return m.Load
	}
	return p.Metrics.GetLoad()
}

// memory returns what is known of a stage, which at first is where the plan has it.
func (c *Controller) memory(s Situation, stage *plan.Stage) *memory {
	m := c.stages[stage.Name]
	if m == nil {
		m = &memory{yields: map[string]yield{}}
		for _, in := range active(s.Plan, stage) {
			m.peers = append(m.peers, in.Peer)
		}
		if m.peers == nil {
			m.peers = hosts(s.Plan, stage)
		}
		m.peers = m.peers[:min(len(m.peers), mostPeers(stage))]
		c.stages[stage.Name] = m
	}
	return m
}

// maxClones bounds the peers that a stage is given unasked.
const maxClones = 256

func mostPeers(stage *plan.Stage) int {
	if stage.Kind == plan.Stateless {
		return maxClones
	}
	return stage.Partitions
}

func active(p *wire.Plan, stage *plan.Stage) (instances []*wire.Instance) {
	for _, in := range p.GetInstances() {
		if in.Stage == stage.Name && !in.Standby {
			instances = append(instances, in)
		}
	}
	return instances
}

// change gives a stage other peers, and returns the record of that.
func (c *Controller) change(s Situation, stage *plan.Stage, peers []*candidate, cause string) *wire.Decision {
	m := c.memory(s, stage)
	var gained, lost []string
	for _, k := range peers {
		if !slices.Contains(m.peers, k.Id) {
			gained = append(gained, k.Name)
		}
	}
	for _, id := range m.peers {
		if find(peers, id) == nil {
			lost = append(lost, s.Peers.Name(id))
		}
	}
	d := &wire.Decision{TimeMs: s.Now.UnixMilli(), Operator: stage.Name, Cause: cause}
	switch from, to := enumerate(lost, ", "), enumerate(gained, ", "); {
	case len(m.peers) == 0:
		d.Kind, d.Action = "place", "goes to "+to
	case len(lost) == 0:
		d.Kind, d.Action = "clone", "is cloned to "+to
	case len(gained) == 0:
		d.Kind, d.Action = "retire", "is retired from "+from
	default:
		d.Kind, d.Action = "move", fmt.Sprintf("moves from %s to %s", from, to)
	}
	*m = memory{peers: idsOf(peers), changed: s.Now, profile: m.profile, yields: m.yields, grudges: m.grudges}
	c.rearranged(s.Now)
	return d
}
