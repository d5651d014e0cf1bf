package scheduler

import (
	"crypto/sha256"
	"encoding/binary"
	"math"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Rank says how well p is suited to run operators, under the default weights.
// Below zero, it would rather run none.
func Rank(p *wire.Peer) float64 {
	return weigh(p, p.Metrics.GetLoad(), topology.Weights{Energy: 1, CPU: 1, Cost: 1}).sum()
}

// terms are the αᵢ·Mᵢ(p) of the paper's ranking function.
type terms struct{ energy, cpu, cost float64 }

func (t terms) sum() float64 { return t.energy + t.cpu + t.cost }

func weigh(p *wire.Peer, load float64, w topology.Weights) terms {
	return terms{w.Energy * energy(p), w.CPU * power(p, load), w.Cost * thrift(p)}
}

// rank is the order in which a topology's controller prefers peers.
func rank(g *plan.Graph, p *wire.Peer, t terms) float64 {
	switch g.Topology.Controller {
	case topology.Random:
		return chance(g, p.Id)
	case topology.Reverse:
		return -t.sum()
	}
	return t.sum()
}

// chance returns a number from 0 to 1 that is fixed for one incarnation, so that
// a new supervisor agrees with the last.
func chance(g *plan.Graph, of string) float64 {
	sum := sha256.Sum256([]byte(g.Deploy.GetIncarnation() + "/" + of))
	return float64(binary.BigEndian.Uint32(sum[:])) / (1 << 32)
}

// energy is 0.5 on mains power or when unknown. On a battery it falls to 0 at the
// low mark, and below that it outweighs the other terms.
func energy(p *wire.Peer) float64 {
	switch charge, ok := onBattery(p); {
	case !ok:
		return 0.5
	case charge < lowBattery:
		return -3
	default:
		return 0.5 * (charge - lowBattery) / (100 - lowBattery)
	}
}

// power is 0.5 for one idle core of a server, and gains an eighth with each
// doubling, since peers differ a thousandfold.
func power(p *wire.Peer, load float64) float64 {
	if load > heavyLoad {
		return -2
	}
	return max(0, 0.5+math.Log2(float64(p.Cores)*p.Speed*(1-load))/8)
}

// thrift prefers a volunteer's browser to a server that somebody pays for.
func thrift(p *wire.Peer) float64 {
	if p.Browser {
		return 0.5
	}
	return 0
}
