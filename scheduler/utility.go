package scheduler

// What a mapping is worth to a topology.

import (
	"math"

	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

const (
	leastHorizon = 0.1 // seconds
	// worthless is the utility where a user's formula gives no number. It is finite, for JSON.
	worthless = -1e18
)

// A yardstick is what a topology's utility is measured by.
type yardstick struct {
	formula *query.Formula // a user's own
	reach   *float64       // the seconds that the first best mapping spent on the network
	voters  int            // the most that the topology has had
}

// gaze scores the present arrangement, and sets the horizon: twice the time that the best
// mapping first spent on the network, and that the operators now spend on a record.
func (k *sketch) gaze() mapping.Score {
	k.horizon = leastHorizon
	b := k.board()
	s := b.score(k.present)
	reach := s.Network
	if k.reach != nil {
		reach = *k.reach
	}
	k.horizon = max(leastHorizon, 2*(reach+s.Delay-s.Network))
	b.Worth = k.worth()
	return b.score(k.present)
}

func (k *sketch) worth() func(delay, bandwidth, cpu float64) float64 {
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

// lenience is how long a mapping may spend on the network before that counts against it.
func (k *sketch) lenience(usual float64) float64 {
	if bulk(k.Graph) {
		return math.Inf(1)
	}
	return usual
}
