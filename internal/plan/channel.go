package plan

// Publishing an operator only adds to a graph: every stage that the graph had
// stays, so nothing has to be drained first.

import (
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	barrierSuffix = "#barrier"
	channelSuffix = "#channel"
)

// ChannelOf returns the stage that publishes an operator, or nil.
func (g *Graph) ChannelOf(operator string) *Stage { return g.Stage(operator + channelSuffix) }

// Subscribes returns the stream of another topology that s brings in, or nil.
func (s *Stage) Subscribes() *topology.Channel {
	if s.Helper() {
		return nil
	}
	return s.Op.Channel()
}

// Reads names the streams of other topologies that g subscribes to.
func (g *Graph) Reads() (streams []string) {
	for _, s := range g.Stages {
		if s.Subscribes() != nil {
			streams = append(streams, s.Name)
		}
	}
	return streams
}

// Output returns the output that another topology means by an operator's name and
// a port, or says why it cannot be read.
func (g *Graph) Output(operator, port string) (topology.Input, error) {
	t, in := g.Topology, topology.Input{Operator: operator, Port: port}
	if whole := t.Operator(in.String()); whole != nil && port != "" { // source.late
		return topology.Input{Operator: whole.Name}, nil
	}
	op := t.Operator(operator)
	hasParts := slices.ContainsFunc(t.Operators, func(part *topology.Operator) bool { return part.Of == operator })
	switch {
	case op == nil:
		var names []string
		for _, op := range t.Operators {
			if op.Sink == nil && op.Of == "" && op.Channel() == nil {
				names = append(names, op.Name)
			}
		}
		return in, fmt.Errorf("%s has no operator %q; %s", t.Name, operator, suggest.Remedy(operator, names))
	case op.Sink != nil:
		return in, fmt.Errorf("%s is a sink, and has no output; read %s.%s, which it writes", operator, t.Name, op.From[0])
	case port == "" || op.Script != nil:
	case port != record.ErrorsPort && port != record.LatePort:
		return in, fmt.Errorf("%s has no output %q; only a script has side outputs of its own", operator, port)
	case port == record.LatePort || op.Step != nil && hasParts:
		return in, fmt.Errorf("%s does not gather %s in one place; give it an operator with `query: STREAM * FROM %[2]s`, and read that", t.Name, in)
	}
	return in, nil
}

// publish makes a Channel one more reader of s, whose helper is in place.
func (g *Graph) publish(s *Stage, varies bool) {
	var discard []*Stage // stays behind whatever is put before it
	if n := len(g.Stages) - 1; g.Stages[n].Kind == Discard {
		discard, g.Stages = []*Stage{g.Stages[n]}, g.Stages[:n]
	}
	switch {
	case g.Stages[len(g.Stages)-1] != s:
	case s.Op.Time != nil && !s.Stamps(): // nothing read it, so it had none
		g.follow(s, Clock, clockSuffix)
	case varies && discard == nil: // its output splits now
		g.follow(s, Barrier, barrierSuffix)
	}
	last := g.Stages[len(g.Stages)-1]
	g.Stages = append(g.Stages, discard...)
	channel := &Stage{Name: s.Name + channelSuffix, Kind: Channel, Op: s.Op, Partitions: 1, live: s.live}
	last.readers = append(slices.Clip(last.readers), edge{AnyPort, channel})
	g.Stages, g.Published = append(g.Stages, channel), append(g.Published, s.Name)
	g.stages[channel.Name] = channel
}

// markPublishedTimed sends watermarks to each Channel whose records all have them.
// Any other goes by the time at which they arrive, since a Clock cannot be put
// before readers that stand at different offsets.
func (g *Graph) markPublishedTimed() {
	inputs := map[*Stage][]*Stage{}
	clocked := map[*Stage]bool{}
	for _, s := range g.Stages {
		switch s.Kind {
		case Clock:
			clocked[s], inputs[s] = true, nil
		case Source:
			clocked[s] = s.Stamps() || s.Subscribes() != nil
		default:
			clocked[s] = len(inputs[s]) > 0 && !slices.ContainsFunc(inputs[s], func(in *Stage) bool { return !clocked[in] })
		}
		for _, e := range s.readers {
			if !e.to.Table(s.Op.Name) {
				inputs[e.to] = append(inputs[e.to], s)
			}
		}
	}
	wanted := map[*Stage]bool{}
	for _, s := range slices.Backward(g.Stages) {
		if wanted[s] || s.Kind == Channel && clocked[s] {
			s.Timed = true
			for _, in := range inputs[s] {
				wanted[in] = true
			}
		}
	}
}

// Publisher returns the operator that m asks for, and the instance that publishes
// it, which may be nil. For an output that does not exist it returns neither.
func (p *Placement) Publisher(m *wire.Subscribe) (*wire.Instance, string) {
	output, err := p.Output(m.Operator, m.Need.GetPort())
	if err != nil {
		return nil, ""
	}
	if stage := p.ChannelOf(output.Operator); stage != nil {
		return p.Holder(Lane{Origin: stage}), output.Operator
	}
	return nil, output.Operator
}
