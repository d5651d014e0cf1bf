package scheduler

import (
	"math"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// heavyLoad is the share of the CPU above which other programs count against a peer.
const heavyLoad = 0.9

// Rank says how well p is suited to run operators, under the default weights.
// Below zero, it would rather run none.
func Rank(p *wire.Peer) float64 { return rank(p, topology.Weights{Energy: 1, CPU: 1, Cost: 1}, 0) }

// rank is r(p) = Σ αᵢ·Mᵢ(p), for a peer that already has so many scripts.
func rank(p *wire.Peer, w topology.Weights, scripts int) float64 {
	return w.Energy*energy(p) + w.CPU*power(p, scripts) + w.Cost*thrift(p)
}

// energy is 0.5 on mains power or when unknown. On a battery it falls to 0 at the
// low mark, and below that it outweighs the other terms.
func energy(p *wire.Peer) float64 {
	switch m := p.Metrics; {
	case m == nil || m.Battery == nil || m.Charging:
		return 0.5
	case draining(p):
		return -3
	default:
		return 0.5 * (*m.Battery - lowBattery) / (100 - lowBattery)
	}
}

// power is the spare processing power that one more script would have, from 0
// towards 1: the tenth idle core matters less than the second.
func power(p *wire.Peer, scripts int) float64 {
	load := p.Metrics.GetLoad()
	if load > heavyLoad {
		return -2
	}
	spare := float64(p.Cores) * p.Speed * (1 - load) / float64(scripts+1)
	return 1 - math.Exp2(-spare/4)
}

// thrift prefers a volunteer's browser to a server that somebody pays for.
func thrift(p *wire.Peer) float64 {
	if p.Browser {
		return 0.5
	}
	return 0
}
