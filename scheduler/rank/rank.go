package rank

import (
	"crypto/sha256"
	"encoding/binary"
	"math"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
)

// Default returns a peer's rank under the default weights. Below zero, it should run no operators.
func Default(p *wire.Peer) float64 {
	return Weigh(p, p.Metrics.GetLoad(), topology.Weights{Energy: 1, CPU: 1, Cost: 1}).sum()
}

// Terms are the αᵢ·Mᵢ(p) of the paper's ranking function.
type Terms struct{ Energy, CPU, Cost float64 }

// sum is r(p).
func (t Terms) sum() float64 { return t.Energy + t.CPU + t.Cost }

// Weigh returns the terms of a peer's rank, given its outside load and a topology's weights.
func Weigh(p *wire.Peer, load float64, w topology.Weights) Terms {
	return Terms{w.Energy * energy(p), w.CPU * power(p, load), w.Cost * cost(p)}
}

// Of returns the number by which a topology orders peers: r(p), unless its controller is one of the two
// baselines.
func Of(g *plan.Graph, p *wire.Peer, t Terms) float64 {
	switch g.Topology.Controller {
	case topology.Random:
		return Chance(g, p.Id)
	case topology.Reverse:
		return -t.sum()
	}
	return t.sum()
}

// Chance returns a number from 0 to 1 that is fixed for one incarnation, so that
// a new supervisor agrees with the last.
func Chance(g *plan.Graph, of string) float64 {
	sum := sha256.Sum256([]byte(g.Deploy.GetIncarnation() + "/" + of))
	return float64(binary.BigEndian.Uint32(sum[:])) / (1 << 32)
}

// energy is 0.5 on mains power or when unknown. On a battery it falls to 0 at the
// low mark, and below that it outweighs the other terms.
func energy(p *wire.Peer) float64 {
	switch charge, ok := filter.OnBattery(p); {
	case !ok:
		return 0.5
	case charge < filter.LowBattery:
		return -3
	default:
		return 0.5 * (charge - filter.LowBattery) / (100 - filter.LowBattery)
	}
}

// power is 0.5 for one idle core of a server, and gains an eighth with each
// doubling, since peers differ a thousandfold.
func power(p *wire.Peer, load float64) float64 {
	if load > filter.HeavyLoad {
		return -2
	}
	return max(0, 0.5+math.Log2(float64(p.Cores)*p.Speed*(1-load))/8)
}

// cost prefers a volunteer's browser to a server that somebody pays for.
func cost(p *wire.Peer) float64 {
	if p.Browser {
		return 0.5
	}
	return 0
}
