package plan

import (
	"slices"
	"strconv"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// TabAssign returns what a tab is told of p, by the supervisor of a term.
func (p *Placement) TabAssign(tab, supervisor string, term, round uint64) *wire.TabAssign {
	h := p.Head
	b := &wire.TabAssign{
		Listing: &wire.Listing{
			Name: h.Name, Incarnation: h.Incarnation, Life: h.Life, CreatedMs: h.CreatedMs,
			Era: h.Era, Term: term, Revision: h.Revision, State: h.State, Supervisor: supervisor,
		},
		Round: round, Deploy: p.Deploy.GetId(), Instances: h.Plan.GetInstances(),
		Updating: h.Update != nil, Cuts: h.Update.GetCuts(), Halt: h.Halt,
	}
	if n := len(p.Published); n > 0 { // which changes the graph too, and only rises within a version
		b.Deploy += "+" + strconv.Itoa(n)
	}
	for _, s := range p.Stages {
		own := slices.ContainsFunc(b.Instances, func(in *wire.Instance) bool { return in.Peer == tab && in.Stage == s.Name })
		stage := s.forTab(own)
		if stage.Script != nil {
			stage.Script.Tz = p.Topology.TZ
		}
		stage.SetsPriority = own && p.Topology.Priority.Follows(s.Name)
		b.Stages = append(b.Stages, stage)
	}
	return b
}

func (s *Stage) forTab(own bool) *wire.Stage {
	b := &wire.Stage{Name: s.Name, Kind: wire.Stage_Kind(s.Kind), Partitions: uint32(s.Partitions), Timed: s.Timed, Step: s.Step() != nil}
	b.KeepsRejects = own && s.Op.KeepErrors
	if s.Kind == Keyed {
		b.KeyPath = s.Op.KeyPath()
	}
	for _, h := range s.Hops {
		b.Hops = append(b.Hops, &wire.Hop{Stage: h.Stage.Name, Input: h.Input, Port: h.Port, Parent: int32(h.Parent), End: uint32(h.End)})
	}
	switch op := s.Op; {
	case !own:
	case s.Script() != nil:
		b.Script = &wire.Script{
			Params: string(op.Params), SkipErrors: op.SkipErrors, FixedWorkers: op.Workers > 0,
			TimeoutMs: float64(op.Timeout) / float64(time.Millisecond),
		}
	case op.Sensor():
		b.Sensor = &wire.Sensor{Kind: op.Source.Kind, Rate: op.Source.Rate}
	}
	return b
}
