package cluster

import (
	"math"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// A change is how much a report differs from the last one sent, which decides how soon it is sent.
type change int

const (
	slight   change = iota // it waits for the next report
	material               // it goes after a pause
	big                    // it goes at once
)

// A pacer times the reports to one reader.
type pacer struct {
	sent time.Time
	owed change
}

func (d *daemon) reportIsDue(p pacer, pause time.Duration) bool {
	return p.owed == big || p.owed == material && d.due(p.sent.Add(pause))
}

func bigIf(differs bool) change {
	if differs {
		return big
	}
	return slight
}

// scaled is material at 30% and big at double. A difference below the grain is noise.
func scaled(a, b, grain float64) change {
	switch low, high := min(a, b), max(a, b); {
	case high > 2*low && high-low > 4*grain:
		return big
	case high > 1.3*low && high-low > grain:
		return material
	}
	return slight
}

// stepped is material at one step, and big at three.
func stepped(a, b, step float64) change {
	switch d := math.Abs(a - b); {
	case d >= 3*step:
		return big
	case d >= step:
		return material
	}
	return slight
}

// pairwise compares two lists, item by item.
func pairwise[T comparable](a, b []T, compare func(a, b T) change) (s change) {
	if len(a) != len(b) {
		return big
	}
	for i := range a {
		if a[i] != b[i] {
			s = max(s, compare(a[i], b[i]))
		}
	}
	return s
}

const trickle = 32 << 10 // bytes a second

func linkChange(a, b *wire.Link) change {
	return max(
		bigIf(a.Peer != b.Peer || a.Via != b.Via),
		scaled(float64(a.DelayUs), float64(b.DelayUs), hierarchy.Nearest),
		scaled(float64(a.DelayUs)+float64(a.QueueUs), float64(b.DelayUs)+float64(b.QueueUs), 5*hierarchy.Nearest),
		scaled(a.Bandwidth, b.Bandwidth, trickle),
		min(material, scaled(a.Traffic, b.Traffic, max(trickle, b.Bandwidth/10))),
	)
}

func reservationChange(a, b *wire.Reservation) change {
	s := max(
		bigIf(a.Peer != b.Peer || a.Topology != b.Topology || a.Priority != b.Priority || len(a.Bandwidth) != len(b.Bandwidth)),
		scaled(a.Cores, b.Cores, 0.05),
		min(material, pairwise(a.Operators, b.Operators, func(a, b *wire.Profile) change {
			return max(scaled(a.Rate, b.Rate, 1), scaled(a.CostUs, b.CostUs, 1), scaled(a.Ratio, b.Ratio, 0.01))
		})),
	)
	for peer, bandwidth := range a.Bandwidth {
		s = max(s, scaled(bandwidth, b.Bandwidth[peer], trickle))
	}
	return s
}

func metricsChange(a, b *wire.Metrics) change {
	return max(machineChange(a, b), pairwise(a.Links, b.Links, linkChange))
}

// machineChange compares all of two metrics but their links.
func machineChange(a, b *wire.Metrics) change {
	return max(
		bigIf(a.Charging != b.Charging || (a.Battery == nil) != (b.Battery == nil)),
		stepped(a.Load, b.Load, 0.1), min(material, stepped(a.Cpu, b.Cpu, 0.25)), stepped(a.GetBattery(), b.GetBattery(), 5),
		pairwise(a.Reservations, b.Reservations, reservationChange),
	)
}

func summaryChange(a, b *wire.Summary) change {
	return max(
		bigIf(a.MoreTraits != b.MoreTraits || !slices.Equal(a.Traits, b.Traits)),
		min(material, bigIf(a.Peers != b.Peers)), scaled(float64(a.Peers), float64(b.Peers), 0),
		scaled(a.Spare, b.Spare, 0.1),
	)
}

// attendChange compares all of two member reports but their links and their span. Those change with
// every gust of cross traffic, and wait for the next report: a supervisor asks daemons themselves
// for the links that it relies on.
func attendChange(a, b *wire.MemberReport) change {
	return max(
		bigIf(len(a.Members) != len(b.Members) || (a.SpanUs == 0) != (b.SpanUs == 0)),
		machineChange(a.Metrics, b.Metrics), summaryChange(a.Summary, b.Summary),
		pairwise(a.Bids, b.Bids, func(a, b *wire.Bid) change {
			return max(bigIf(a.Tab != b.Tab || a.Daemon != b.Daemon), scaled(float64(a.DistanceUs), float64(b.DistanceUs), 0))
		}),
	)
}

func linkReportChange(a, b *wire.LinkReport) change {
	return max(
		bigIf(!slices.Equal(a.Chain, b.Chain)), metricsChange(a.Metrics, b.Metrics),
		pairwise(a.Clusters, b.Clusters, func(a, b *wire.Cluster) change {
			return max(bigIf(a.Level != b.Level), pairwise(a.Members, b.Members, func(a, b *wire.Member) change {
				return max(bigIf(a.Peer != b.Peer), metricsChange(a.Metrics, b.Metrics), summaryChange(a.Summary, b.Summary))
			}))
		}),
	)
}
