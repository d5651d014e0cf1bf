package hierarchy

import (
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// MaxNamed is the most peers, and reservations, in a link subscription.
const MaxNamed = 1024

// The bounds on what other daemons may send.
const (
	MaxLevels  = 32
	MaxMembers = 2 * MaxSize // of a cluster that is about to split
	MaxTabs    = 1024        // in the mesh; any more belong to no cluster
	maxTraits  = 64          // in a summary
	maxID      = 128         // bytes
	maxBytes   = 1 << 20     // of a MemberReport, a MemberList or a LinkSubscription
)

// SoundIDs reports whether a list has at most so many ids, and none that is too long.
func SoundIDs(ids []string, most int) bool {
	return len(ids) <= most && !slices.ContainsFunc(ids, func(id string) bool { return len(id) > maxID })
}

// amounts reports whether all numbers are finite and not negative. That keeps NaN and its like out of
// everyone's arithmetic and JSON.
func amounts(numbers ...float64) bool {
	return !slices.ContainsFunc(numbers, func(n float64) bool { return math.IsNaN(n) || n < 0 || n > math.MaxFloat32 })
}

func soundReservations(reservations []*wire.Reservation) bool {
	for _, r := range reservations {
		sound := amounts(r.Priority, r.Cores)
		for _, bandwidth := range r.Bandwidth {
			sound = sound && amounts(bandwidth)
		}
		for _, p := range r.Operators {
			sound = sound && amounts(p.Rate, p.CostUs, p.Ratio)
		}
		if !sound {
			return false
		}
	}
	return true
}

// SoundSubscription reports whether s is within the bounds, and so fit to keep.
func SoundSubscription(s *wire.LinkSubscription) bool {
	return proto.Size(s) <= maxBytes && SoundIDs(s.Peers, MaxNamed) && SoundIDs(s.InUse, MaxNamed) && len(s.Levels) <= MaxLevels &&
		len(s.Reservations) <= MaxNamed && soundReservations(s.Reservations)
}

func soundMetrics(m *wire.Metrics) bool {
	return amounts(m.GetLoad(), m.GetCpu(), m.GetBattery()) && soundReservations(m.GetReservations()) &&
		!slices.ContainsFunc(m.GetLinks(), func(l *wire.Link) bool { return !amounts(l.Bandwidth, l.Traffic) })
}

func soundSummary(s *wire.Summary) bool {
	return len(s.GetTraits()) <= maxTraits && amounts(s.GetSpare())
}

// SoundMemberReport reports whether a is complete and within the bounds.
func SoundMemberReport(a *wire.MemberReport) bool {
	return a.Metrics != nil && a.Summary != nil && proto.Size(a) <= maxBytes && len(a.Bids) <= MaxTabs && a.Limit >= MinSize &&
		SoundIDs(a.Members, MaxMembers) && soundSummary(a.Summary) && soundMetrics(a.Metrics)
}

// SoundLinkReport reports whether s is fit to keep, as all are that a Coordinator sends.
func SoundLinkReport(s *wire.LinkReport) bool {
	for _, c := range s.Clusters {
		unsound := func(m *wire.Member) bool {
			return !soundMetrics(m.Metrics) || !soundSummary(m.Summary) || !SoundIDs(m.Members, MaxMembers)
		}
		if c.Level == 0 || len(c.Members) > MaxMembers || slices.ContainsFunc(c.Members, unsound) {
			return false
		}
	}
	return len(s.Clusters) <= MaxLevels && SoundIDs(s.Chain, MaxLevels+1) && soundMetrics(s.Metrics)
}

// SoundMemberList reports whether r is within the bounds, and names its sender as the coordinator.
// The answer to an inquiry, which has no version, may come from any member, and needs no chain.
func SoundMemberList(from string, r *wire.MemberList) bool {
	return r.Level > 0 && r.Level <= MaxLevels && proto.Size(r) <= maxBytes && len(r.Homes) <= MaxTabs &&
		SoundIDs(r.Members, MaxMembers) && slices.Contains(r.Members, from) &&
		(r.Version == 0 || len(r.Chain) > 0 && r.Chain[0] == from) && SoundIDs(r.Chain, MaxLevels+1-int(r.Level))
}
