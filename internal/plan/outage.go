package plan

// The stages that let a topology go on while a part of it is away.

import (
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	bufferSuffix = "#buffer"
	gatherSuffix = "#gather"
)

// bufferBefore returns the barrier that takes the inputs of s in its place.
func bufferBefore(s *Stage) *Stage {
	return &Stage{Name: s.Name + bufferSuffix, Kind: Barrier, Op: s.Op, Partitions: 1, Buffer: s.Op.Buffer, readers: []edge{{"", s}}}
}

// BufferOf returns the stage that is the buffer of s, or nil.
func (g *Graph) BufferOf(s *Stage) *Stage { return g.Stage(s.Name + bufferSuffix) }

// speaksFor names the operator that the readers of s take its records to be from.
func (s *Stage) speaksFor() string {
	if s.Buffer != nil {
		return s.Op.From[0].Operator // only a sink's has more, and a sink does not ask
	}
	return s.Op.Name
}

// Remote returns the settings of the network connector or lookup that s runs, or nil.
func (s *Stage) Remote() *topology.Remote {
	if s.Helper() {
		return nil
	}
	return s.Op.Remote()
}

// Each reports whether s is a source that runs on every peer that matches. It has
// a partition for each that may ever come, which the plan pins to the first to take it.
func (s *Stage) Each() bool { return s.Kind == Source && len(s.Op.Place.Each) > 0 }

// gather makes one lane of those of s, so that nothing further on has to know which
// peers there are, or wait for one.
func (g *Graph) gather(s *Stage) {
	if s.Timed || s.Op.Time != nil {
		g.follow(s, Clock, clockSuffix)
	} else {
		g.follow(s, Barrier, gatherSuffix)
	}
	s.Timed = false
}

// Vacant reports whether a lane is for a peer that has not come.
func (p *Placement) Vacant(lane Lane) bool {
	return lane.Origin.Each() && p.Head.Plan.Pins[lane.Origin.Unit(lane.Partition)] == ""
}

// StandsIn reports whether an instance holds the partition of another peer, which
// is away. It only delivers what that peer has committed.
func (p *Placement) StandsIn(in *wire.Instance) bool {
	s := p.Stage(in.Stage)
	if !s.Each() {
		return false
	}
	owner := p.Head.Plan.Pins[s.Unit(int(in.Partitions[0]))]
	return owner != "" && owner != in.Peer
}

// Lineage returns a name for a lane that changes whenever its offsets may come to
// name other records in the same epoch: when an update makes its origin anew, and
// when `recover` may have lost some of what it had committed.
func (p *Placement) Lineage(name string) string {
	origin, era := p.lanes[name].Origin, p.Head.Era
	if origin.Rereadable() {
		era = 0
	}
	return fmt.Sprintf("%s@%d.%d", name, era, p.Head.Births[origin.Name])
}
