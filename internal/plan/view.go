package plan

import (
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const viewSuffix = "#view"

// KeeperOf returns the stage that keeps the rows of an operator's view, or nil.
func (g *Graph) KeeperOf(operator string) *Stage { return g.Stage(operator + viewSuffix) }

// keepsView reports whether op has a view whose rows the mesh keeps. At least once, a tab's
// records are promised to touch no daemon. So its plain line or picture, which the next
// record brings up to date, is fed straight from the tab.
func (g *Graph) keepsView(op *topology.Operator) bool {
	v := op.View
	if v == nil || v.Keep == 0 {
		return false
	}
	fleeting := v.Key == "" && (v.Type == topology.ViewLine || v.Type == topology.ViewImage)
	return !fleeting || op.Browser != topology.BrowserOnly || g.Topology.Guarantee != topology.AtLeastOnce
}

// addView makes a View one more reader of s, or of what s reads if it is a sink.
func (g *Graph) addView(s *Stage) *Stage {
	view := &Stage{Name: s.Name + viewSuffix, Kind: View, Op: s.Op, Partitions: 1, live: s.live}
	inputs := []topology.Input{{Operator: s.Name}}
	if s.Kind == Sink {
		inputs = s.Op.From
	}
	for _, in := range inputs {
		from := g.stages[in.Operator]
		from.readers = append(from.readers, edge{in.Port, view})
	}
	g.stages[view.Name] = view
	return view
}

// ViewOf returns the view of an operator's stage with the instances that feed it, or nil.
func (p *Placement) ViewOf(s *Stage) *wire.View {
	v := s.Op.View
	if v == nil {
		return nil
	}
	view := &wire.View{
		Operator: s.Name, Type: v.Type, X: v.X, Y: v.Y, Key: v.Key, Title: v.Title, Unit: v.Unit, Min: v.Min, Max: v.Max,
		Keys: uint32(v.Keys()), Depth: uint32(v.Depth()),
	}
	if keeper := p.KeeperOf(s.Name); keeper != nil {
		s, view.Kept = keeper, true
	}
	for _, in := range p.Active(s) {
		view.Sources = append(view.Sources, &wire.View_Source{Peer: in.Peer, Instance: in.Id})
	}
	return view
}

// WantedSensors lists the sensor sources that have no tab, or would take another.
func (p *Placement) WantedSensors() (wanted []*wire.WantedSensor) {
	for _, s := range p.Stages {
		if s.Kind == Source && s.Op.Sensor() && p.Head.State == wire.State_STATE_RUNNING && (len(p.Active(s)) == 0 || s.Each()) {
			place := s.Op.Place
			wanted = append(wanted, &wire.WantedSensor{Kind: s.Op.Source.Kind, Allow: place.Allow, Deny: place.Deny, Each: place.Each, Requires: place.Requires})
		}
	}
	return wanted
}
