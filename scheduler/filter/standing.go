package filter

import (
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// The limits of battery and outside load. A peer loses its operators past one limit, and takes new work
// only within a stricter one, so that a peer which hovers at either does not pass operators back and
// forth.
const (
	LowBattery  = 20 // percent
	goodBattery = 30

	HeavyLoad = 0.85 // the share of the CPU that other programs use
	lightLoad = 0.75
)

// A Standing is how willing a peer is to run a stage.
type Standing uint8

// The standings, the most willing first.
const (
	Fit        Standing = iota
	Marginal            // near a limit of battery or load: it keeps what it has, and takes no more
	Cramped             // the stage's state does not fit its memory
	Overloaded          // other programs use nearly all its CPU
	Drained             // its battery is low
	Leaving             // it is leaving the mesh
	Excluded            // it has lately failed to run the stage
	Ineligible          // it never runs the stage, even if no other peer can
)

// StandingOf applies the battery, CPU and memory constraints to a peer with some outside load, for an instance
// with so many bytes of state. Unless it is Fit, the text says why, to follow the peer's name.
func StandingOf(p *wire.Peer, load float64, state uint64) (Standing, string) {
	switch charge, mobile := OnBattery(p); {
	case p.Leaving:
		return Leaving, "is leaving"
	case mobile && charge < LowBattery:
		return Drained, fmt.Sprintf("has %.0f%% of its battery left", charge)
	case load > HeavyLoad:
		return Overloaded, fmt.Sprintf("gives %.0f%% of its CPU to other programs", 100*load)
	case p.Memory > 0 && state > p.Memory/wire.KeysShare:
		return Cramped, fmt.Sprintf("has room for only %d MB of state in its --memory", p.Memory/wire.KeysShare/1e6)
	case mobile && charge < goodBattery:
		return Marginal, fmt.Sprintf("has %.0f%% of its battery left, and takes no new work under %d%%", charge, goodBattery)
	case load > lightLoad:
		return Marginal, fmt.Sprintf("gives %.0f%% of its CPU to other programs, and takes no new work over %.0f%%", 100*load, 100*lightLoad)
	}
	return Fit, ""
}

// OnBattery returns the charge of a peer that is running its battery down.
func OnBattery(p *wire.Peer) (percent float64, ok bool) {
	m := p.Metrics
	return m.GetBattery(), m != nil && m.Battery != nil && !m.Charging
}
