package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A Placement is one revision of a plan, indexed. It is never changed.
type Placement struct {
	*Graph
	Head *wire.Head

	byID   map[uint64]*wire.Instance
	active map[string][]*wire.Instance
}

// Place indexes the plan in head, which runs g.
func Place(g *Graph, head *wire.Head) *Placement {
	p := &Placement{Graph: g, Head: head, byID: map[uint64]*wire.Instance{}, active: map[string][]*wire.Instance{}}
	for _, in := range head.Plan.GetInstances() {
		p.byID[in.Id] = in
		if !in.Standby {
			p.active[in.Stage] = append(p.active[in.Stage], in)
		}
	}
	return p
}

// Instance returns the instance with that id, or nil.
func (p *Placement) Instance(id uint64) *wire.Instance { return p.byID[id] }

// Named returns the instance with that id if the plan has it on peer, or nil.
// Every message that claims to be from an instance passes this check.
func (p *Placement) Named(id uint64, peer string) *wire.Instance {
	if in := p.byID[id]; in != nil && in.Peer == peer {
		return in
	}
	return nil
}

// Active lists the instances of s that take records.
func (p *Placement) Active(s *Stage) []*wire.Instance { return p.active[s.Name] }

// Holder returns the active instance that is the origin of a lane, or nil.
func (p *Placement) Holder(lane Lane) *wire.Instance {
	for _, in := range p.Active(lane.Origin) {
		if slices.Contains(in.Partitions, uint32(lane.Partition)) {
			return in
		}
	}
	return nil
}

// Address returns where mail for an instance goes.
func (p *Placement) Address(in *wire.Instance) wire.Address {
	return wire.Address{Peer: in.Peer, Actor: wire.InstanceActor(p.Head.Incarnation, in.Id)}
}

// Units names the units that an instance holds.
func (p *Placement) Units(in *wire.Instance) []string {
	units := make([]string, len(in.Partitions))
	for i, partition := range in.Partitions {
		units[i] = p.Stage(in.Stage).Unit(int(partition))
	}
	return units
}

// GroupSize is how many daemons keep the parcels of an instance's partitions.
const GroupSize = 3

// GroupKeepers returns those daemons: the instance's own, and the next hosts of its stage in a ring.
// It returns none unless that spreads the load, and none for a stage that may be in tabs, or at
// sites with poor links between them.
func (p *Placement) GroupKeepers(in *wire.Instance) []string {
	s := p.Stage(in.Stage)
	if len(p.Active(s)) <= GroupSize || s.Each() || s.Op.Browser != topology.BrowserNever {
		return nil
	}
	var hosts []string
	for _, other := range p.Active(s) {
		hosts = append(hosts, other.Peer)
	}
	slices.Sort(hosts)
	hosts = slices.Compact(hosts)
	at, found := slices.BinarySearch(hosts, in.Peer)
	if !found || len(hosts) <= GroupSize {
		return nil
	}
	return slices.Concat(hosts[at:], hosts)[:GroupSize]
}

// Cut returns the offset at which a lane must stop for the next version.
func (p *Placement) Cut(lane string) uint64 {
	if cut, ok := p.Head.Update.GetCuts()[lane]; ok {
		return cut
	}
	return math.MaxUint64
}

// Check returns an error unless every instance fits its stage.
func (p *Placement) Check() error {
	for _, in := range p.Head.Plan.GetInstances() {
		s := p.Stage(in.Stage)
		if s == nil || (s.Partitions == 0) != (len(in.Partitions) == 0) ||
			slices.ContainsFunc(in.Partitions, func(n uint32) bool { return n >= uint32(s.Partitions) }) {
			return fmt.Errorf("instance %d does not fit a stage of the topology", in.Id)
		}
	}
	return nil
}
