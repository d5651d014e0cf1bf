package scheduler

import (
	"math"

	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

const (
	leastHorizon = 0.1 // seconds
	// worthless is the utility where a user's formula gives no number. It is finite, for JSON.
	worthless = -1e18
)

// A utilityScale is what a topology's utility is measured by.
type utilityScale struct {
	formula           *query.Formula // a user's own
	firstNetworkDelay *float64       // the seconds that the first best mapping spent on the network
	voters            int            // the most that the topology has had
}

// scorePresent scores the present arrangement, and sets the horizon: twice the time that the best
// mapping first spent on the network, and that the operators now spend on a record.
func (k *graphModel) scorePresent() mapping.Score {
	k.horizon = leastHorizon
	b := k.problem()
	s := b.score(k.present)
	reach := s.Network
	if k.firstNetworkDelay != nil {
		reach = *k.firstNetworkDelay
	}
	k.horizon = max(leastHorizon, 2*(reach+s.Delay-s.Network))
	b.Worth = k.worth()
	return b.score(k.present)
}

func (k *graphModel) worth() func(delay, bandwidth, cpu float64) float64 {
	if k.formula == nil {
		utility := mapping.Utility(k.horizon)
		return func(delay, bandwidth, cpu float64) float64 { return k.priority * utility(delay, bandwidth, cpu) }
	}
	t := k.Now.In(k.zone)
	hour := float64(t.Hour()) + float64(t.Minute())/60
	return func(delay, bandwidth, cpu float64) float64 {
		if u, isNumber := k.formula.Of(delay, bandwidth, cpu, k.priority, hour); isNumber {
			return min(max(u, worthless), -worthless)
		}
		return worthless
	}
}

// networkAllowance is the network delay, in seconds, below which a mapping is not penalized.
func (k *graphModel) networkAllowance(usual float64) float64 {
	if load.Bulk(k.Graph) {
		return math.Inf(1)
	}
	return usual
}
