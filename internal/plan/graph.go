// Package plan turns a topology into the graph of stages that runs it, and
// answers who is where in a plan.
//
// Every peer compiles the graph for itself and batches refer to it by number,
// so compiling is a pure function of the topology.
package plan

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Kind is what a stage does with records.
type Kind uint8

// The kinds of stage, numbered as in wire.Stage. Barrier and those after it are added by the compiler.
const (
	Source    Kind = iota // a connector or a script with no input
	Stateless             // a script or a step that owns nothing
	Keyed                 // one with state
	Sink
	Barrier // commits records unchanged, so that they are computed only once
	Discard // acknowledges the output of an operator that nothing reads
	Clock   // a barrier that gives records their event time and watermark
	Channel // keeps an operator's output for the other topologies that read it
	View    // keeps the rows that an operator's view shows
)

// A Stage is an operator, or a helper that the compiler put behind one.
type Stage struct {
	Name       string
	Kind       Kind
	Op         *topology.Operator // for a helper, the operator that it follows
	Partitions int                // 0 when stateless
	Hops       []Hop              // of an origin: its routes, as a tree in preorder
	Feeds      []Feed             // of a consumer: what it reads
	Timed      bool               // a window waits for its watermarks
	Combining  bool               // it may make or take combined rows, on some route
	Buffer     *topology.Buffer   // of a barrier that stands before its operator

	readers []edge
	live    bool
}

type edge struct {
	port string
	to   *Stage
}

// Readers yields the stages that read s, each with the port that it takes.
func (s *Stage) Readers() iter.Seq2[*Stage, string] {
	return func(yield func(*Stage, string) bool) {
		for _, e := range s.readers {
			if !yield(e.to, e.port) {
				return
			}
		}
	}
}

// Origin reports whether s numbers its output, one lane to a partition.
func (s *Stage) Origin() bool {
	return s.Kind == Source || s.Kind == Keyed || s.Kind == Barrier || s.Kind == Clock
}

// Consumer reports whether s keeps positions in lanes.
func (s *Stage) Consumer() bool { return s.Kind != Source && s.Kind != Stateless }

// Helper reports whether the compiler added s.
func (s *Stage) Helper() bool { return s.Kind >= Barrier }

// Connector returns the end that a daemon opens for s, or nil. A sensor is none,
// since a tab reads it, and nor is a channel.
func (s *Stage) Connector() *topology.Connector {
	switch {
	case s.Kind == Source && !s.Op.Sensor() && s.Subscribes() == nil:
		return s.Op.Source
	case s.Kind == Sink:
		return s.Op.Sink
	}
	return nil
}

// Script returns the script that s runs, or nil.
func (s *Stage) Script() *topology.Script {
	if s.Helper() {
		return nil
	}
	return s.Op.Script
}

// Step returns the part of a query that s runs, or nil.
func (s *Stage) Step() *query.Step {
	if s.Helper() {
		return nil
	}
	return s.Op.Step
}

// Rereadable reports whether s can give its lane again from a checkpoint, so
// that its records need not be stored.
func (s *Stage) Rereadable() bool {
	return s.Kind == Source && s.Op.Source.Finite() && !s.Each()
}

// Divided reports whether s is a source whose partitions each read a share, and so may be on several peers.
func (s *Stage) Divided() bool { return s.Kind == Source && s.Op.Partitions > 1 }

// ReplacesFile reports whether s is a sink whose file may take the place of an earlier
// one, which it does only once the whole topology has succeeded.
func (s *Stage) ReplacesFile() bool {
	return s.Kind == Sink && s.Op.Sink.UsesFiles() && !s.Op.Sink.Discards() && !s.Live()
}

// Unit names one partition of s, and its lane.
func (s *Stage) Unit(partition int) string { return s.Name + "/" + strconv.Itoa(partition) }

// Units names all the partitions of s.
func (s *Stage) Units() []string {
	units := make([]string, s.Partitions)
	for p := range units {
		units[p] = s.Unit(p)
	}
	return units
}

// A Lane is the output of one partition of an origin.
type Lane struct {
	Origin    *Stage
	Partition int
}

// A Graph is a compiled topology.
type Graph struct {
	Topology *topology.Topology
	Deploy   *wire.Deploy // nil unless the graph was read from one
	Stages   []*Stage     // each after all that it reads

	Published []string // the operators that have a Channel behind them, in the order of Stages

	stages map[string]*Stage
	lanes  map[string]Lane
}

// Stage returns the stage of that name, or nil.
func (g *Graph) Stage(name string) *Stage { return g.stages[name] }

// Lane returns the lane of that name.
func (g *Graph) Lane(name string) (Lane, bool) {
	lane, ok := g.lanes[name]
	return lane, ok
}

// Hashes lists the bundles that g runs, and the archive of its sources.
func (g *Graph) Hashes() []string {
	var hashes []string
	if g.Topology.Sources != "" {
		hashes = append(hashes, g.Topology.Sources)
	}
	for _, s := range g.Stages {
		if script := s.Script(); script != nil && !slices.Contains(hashes, script.Hash) {
			hashes = append(hashes, script.Hash)
		}
	}
	return hashes
}

// Read compiles the topology in a deploy. It does not check the signature.
func Read(signed *wire.Signed, published ...string) (*Graph, error) {
	deploy := new(wire.Deploy)
	if err := proto.Unmarshal(signed.GetPayload(), deploy); err != nil {
		return nil, fmt.Errorf("reading a deploy: %w", err)
	}
	t, err := topology.Decode(deploy.Description)
	if err != nil {
		return nil, err
	}
	g, err := Compile(t, published...)
	if err != nil {
		return nil, err
	}
	g.Deploy = deploy
	return g, nil
}

// Compile returns the graph that runs t, and offers some of its operators to other
// topologies. Those that t lacks are passed over.
func Compile(t *topology.Topology, published ...string) (*Graph, error) {
	g := &Graph{Topology: t, stages: map[string]*Stage{}, lanes: map[string]Lane{}}
	var operators []*Stage // and their buffers
	for _, op := range t.Operators {
		s := newStage(op)
		first := s
		if op.Buffer != nil {
			first = bufferBefore(s)
			operators, g.stages[first.Name] = append(operators, first), first
		}
		operators, g.stages[s.Name] = append(operators, s), s
		for _, in := range op.From {
			from := g.stages[in.Operator]
			from.readers = append(from.readers, edge{in.Port, first})
			s.live = s.live || from.live
		}
		first.live = s.live
		if g.keepsView(op) {
			operators = append(operators, g.addView(s))
		}
	}
	markTimed(operators)

	varies := map[*Stage]bool{} // computing its output twice may give two results
	for _, s := range operators {
		g.Stages = append(g.Stages, s)
		varies[s] = s.Kind == Stateless && (varies[s] || impure(s.Op))
		switch {
		case s.Buffer != nil:
		case s.Each():
			g.gather(s)
		case len(s.readers) == 0 && !s.Consumer():
			g.follow(s, Discard, "#discard")
		case s.needsClock():
			g.follow(s, Clock, clockSuffix)
			s.Timed = false
		case varies[s] && s.splits():
			g.follow(s, Barrier, barrierSuffix)
		case varies[s]:
			varies[s.readers[0].to] = true
		}
		if s.Kind != Sink && slices.Contains(published, s.Name) {
			g.publish(s, varies[s])
		}
	}
	g.markPublishedTimed()
	return g, g.route()
}

func newStage(op *topology.Operator) *Stage {
	s := &Stage{Name: op.Name, Op: op, Partitions: 1}
	switch {
	case len(op.From) == 0:
		s.Kind = Source
		s.live = !s.Rereadable()
		if s.Each() {
			s.Partitions = topology.MaxEach
		} else if s.Divided() {
			s.Partitions = op.Partitions
		}
	case op.Sink != nil:
		s.Kind = Sink
	case op.Key != "":
		s.Kind, s.Partitions = Keyed, op.Partitions
	default:
		s.Kind, s.Partitions = Stateless, 0
	}
	return s
}

// impure reports whether a script may answer the same record in two ways. One that
// skips errors may: it can time out once and not again. So can one that keeps them,
// but every consumer commits the rejects that it sees, so none goes without a record unawares.
func impure(op *topology.Operator) bool {
	if op.Deterministic != nil {
		return !*op.Deterministic
	}
	if op.Step != nil {
		return op.Step.Impure()
	}
	return op.Lookup != nil || op.Script.Impure || op.SkipErrors && !op.KeepErrors
}

// splits reports whether parts of one batch from s are committed separately.
// If they came from two different computations, records would be lost or doubled.
// A network sink's server takes them one by one, and knows them by their ids.
func (s *Stage) splits() bool {
	to := s.readers[0].to
	return len(s.readers) > 1 || to.Partitions > 1 || to.Connector().Networked()
}

// follow puts a helper between s and its readers.
func (g *Graph) follow(s *Stage, kind Kind, suffix string) {
	helper := &Stage{Name: s.Name + suffix, Kind: kind, Op: s.Op, Partitions: 1, Timed: s.Timed, readers: s.readers, live: s.live}
	s.readers = []edge{{AnyPort, helper}}
	g.Stages = append(g.Stages, helper)
	g.stages[helper.Name] = helper
}
