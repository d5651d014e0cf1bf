package optimize

import (
	"maps"
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Reserve works out what the present arrangement uses of each peer, and tells those
// peers at once if that is much other than they were last told.
func (k *Model) Reserve() {
	b := k.problem()
	m := b.mapping(k.present)
	all := make([]*wire.Reservation, len(b.sites))
	of := func(site int) *wire.Reservation {
		if all[site] == nil {
			all[site] = &wire.Reservation{Peer: b.sites[site].Peer, Topology: k.Graph.Topology.Name, Priority: k.Priority, Bandwidth: map[string]float64{}}
		}
		return all[site]
	}
	for n, site := range m.At {
		r, fit, v := of(site), b.Vertices[n].Fits[site], k.vertices[n]
		if r.Cores += min(fit.Cores, fit.Most); !v.Stage.Helper() {
			r.Operators = append(r.Operators, v.describe(v.share))
		}
	}
	for _, f := range b.Flows(m) {
		of(f.From).Bandwidth[b.sites[f.To].Peer] = min(f.Bytes, f.Bandwidth)
	}
	all = slices.DeleteFunc(all, func(r *wire.Reservation) bool { return r == nil })
	if slices.EqualFunc(all, k.State.Reservations, alike) {
		return
	}
	for _, r := range slices.Concat(k.State.Reservations, all) {
		k.Subscriptions.Resend(k.Now, k.View.DaemonOf(r.Peer))
	}
	k.State.Reservations = all
}

// describe returns the profile of a share of a stage, as others see it.
func (p *part) describe(share float64) *wire.Profile {
	shown := &wire.Profile{Operator: p.Stage.Name, Rate: p.In.Records * share}
	if len(p.Inputs) == 0 {
		shown.Rate = p.Out.Records * share
	} else if p.In.Bytes > 0 {
		shown.Ratio = p.Out.Bytes / p.In.Bytes
	}
	if p.Yield > 0 {
		shown.CostUs = 1e6 / p.Yield
	}
	return shown
}

// alike reports whether two reservations differ by too little to tell anyone.
func alike(a, b *wire.Reservation) bool {
	within := func(floor float64) func(x, y float64) bool {
		return func(x, y float64) bool { return math.Abs(x-y) <= 0.2*max(x, y)+floor }
	}
	return a.Peer == b.Peer && a.Priority == b.Priority && within(0.05)(a.Cores, b.Cores) && maps.EqualFunc(a.Bandwidth, b.Bandwidth, within(10e3)) &&
		slices.EqualFunc(a.Operators, b.Operators, func(x, y *wire.Profile) bool {
			return x.Operator == y.Operator && within(1)(x.Rate, y.Rate) && within(0.05)(x.Ratio, y.Ratio) && (x.CostUs > 0) == (y.CostUs > 0)
		})
}
