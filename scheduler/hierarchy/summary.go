package hierarchy

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Summarize says what one peer could run.
func Summarize(p *wire.Peer, m *wire.Metrics) *wire.Summary {
	s := &wire.Summary{Peers: 1}
	if p == nil || p.Paused || p.View != "" {
		return s
	}
	s.Spare, s.Traits = float64(p.Cores)*p.Speed*(1-m.GetLoad()), slices.Clone(p.Capabilities)
	for key, value := range p.Labels {
		s.Traits = append(s.Traits, key+"="+value)
	}
	if p.Browser {
		s.Traits = append(s.Traits, wire.TraitBrowser)
	}
	return s
}

// Combine returns the summary of all the peers in some summaries.
func Combine(parts []*wire.Summary) *wire.Summary {
	s := new(wire.Summary)
	for _, p := range parts {
		s.Peers, s.Spare = s.Peers+p.GetPeers(), max(s.Spare, p.GetSpare())
		s.Traits, s.MoreTraits = append(s.Traits, p.GetTraits()...), s.MoreTraits || p.GetMoreTraits()
	}
	slices.Sort(s.Traits)
	if s.Traits = slices.Compact(s.Traits); len(s.Traits) > maxTraits {
		s.Traits, s.MoreTraits = s.Traits[:maxTraits], true
	}
	return s
}
