package optimize

import (
	"math"

	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

const (
	leastHorizon = 0.1 // seconds
	// worthless is the utility where a user's formula gives no number. It is finite, for JSON.
	worthless = -1e18
)

// ScorePresent scores the present arrangement, and sets the horizon, which is the utility formula's c:
// twice the time that the best mapping first spent on the network and that the operators now spend on a
// record.
func (k *Model) ScorePresent() mapping.Score {
	k.horizon = leastHorizon
	b := k.problem()
	s := b.score(k.present)
	reach := s.Network
	if k.State.FirstNetworkDelay != nil {
		reach = *k.State.FirstNetworkDelay
	}
	k.horizon = max(leastHorizon, 2*(reach+s.Delay-s.Network))
	b.Worth = k.worth()
	return b.score(k.present)
}

func (k *Model) worth() func(delay, bandwidth, cpu float64) float64 {
	if k.Formula == nil {
		utility := mapping.Utility(k.horizon)
		return func(delay, bandwidth, cpu float64) float64 { return k.Priority * utility(delay, bandwidth, cpu) }
	}
	t := k.Now.In(k.Zone)
	hour := float64(t.Hour()) + float64(t.Minute())/60
	return func(delay, bandwidth, cpu float64) float64 {
		if u, isNumber := k.Formula.Of(delay, bandwidth, cpu, k.Priority, hour); isNumber {
			return min(max(u, worthless), -worthless)
		}
		return worthless
	}
}

// networkAllowance is the network delay, in seconds, below which a mapping is not penalized.
func (k *Model) networkAllowance(usual float64) float64 {
	if load.Bulk(k.Graph) {
		return math.Inf(1)
	}
	return usual
}
