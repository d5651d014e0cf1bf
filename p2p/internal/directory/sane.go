package directory

// A peer's mistakes, such as NaN, are kept out of everyone's arithmetic and JSON.

import (
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	maxMetrics = 1 << 20 // bytes; larger ones lose their links and reservations
	maxEntries = 1024    // in each list; the rest are dropped
	maxDelayUs = 60e6
	maxAmount  = 1e12 // of any rate, cost or ratio
)

// sane returns the machine's readings in m, with invalid numbers corrected.
func sane(m *wire.Metrics) *wire.Metrics {
	if m == nil {
		return nil
	}
	out := &wire.Metrics{
		Load: clamp(m.Load, 1), Cpu: clamp(m.Cpu, 1),
		MemoryTotal: m.MemoryTotal, MemoryFree: m.MemoryFree, Charging: m.Charging,
	}
	if m.Battery != nil {
		out.Battery = new(clamp(*m.Battery, 100))
	}
	return out
}

// saneInFull is sane that also keeps the links and reservations.
func saneInFull(m *wire.Metrics) *wire.Metrics {
	out := sane(m)
	if proto.Size(m) <= maxMetrics {
		out.Links, out.Reservations = each(m.Links, saneLink), each(m.Reservations, saneReservation)
	}
	return out
}

func saneLink(l *wire.Link) *wire.Link {
	return &wire.Link{
		Peer: l.Peer, DelayUs: min(l.DelayUs, maxDelayUs), QueueUs: min(l.QueueUs, maxDelayUs),
		Bandwidth: clamp(l.Bandwidth, maxAmount), Traffic: clamp(l.Traffic, maxAmount), Via: l.Via,
	}
}

func saneReservation(r *wire.Reservation) *wire.Reservation {
	out := &wire.Reservation{
		Peer: r.Peer, Topology: r.Topology, Priority: clamp(r.Priority, topology.MaxPriority), Cores: clamp(r.Cores, maxAmount),
		Bandwidth: map[string]float64{}, Operators: each(r.Operators, saneProfile),
	}
	for peer, rate := range r.Bandwidth {
		out.Bandwidth[peer] = clamp(rate, maxAmount)
	}
	return out
}

func saneProfile(p *wire.Profile) *wire.Profile {
	return &wire.Profile{Operator: p.Operator, Rate: clamp(p.Rate, maxAmount), CostUs: clamp(p.CostUs, maxAmount), Ratio: clamp(p.Ratio, maxAmount)}
}

func each[T any](list []T, sane func(T) T) (out []T) {
	for _, entry := range list[:min(len(list), maxEntries)] {
		out = append(out, sane(entry))
	}
	return out
}

func clamp(x, most float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	return min(max(x, 0), most)
}
