package hierarchy

// What makes another daemon's message fit to keep. One that is not is dropped.

import (
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// MaxNamed is the most peers, and reservations, in a survey.
const MaxNamed = 1024

const (
	maxLevels  = 32
	maxMembers = 2 * MaxSize // of a cluster that is about to split
	maxTabs    = 1024        // in the mesh; any more belong to no cluster
	maxTraits  = 64          // in a summary
	maxLeases  = 1024        // on a daemon
	maxID      = 128         // bytes
	maxBytes   = 1 << 20     // of an Attend or a Survey
)

func soundIDs(ids []string, most int) bool {
	return len(ids) <= most && !slices.ContainsFunc(ids, func(id string) bool { return len(id) > maxID })
}

// amounts keeps NaN and its like out of everyone's arithmetic and JSON.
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

func soundSurvey(s *wire.LinkSubscription) bool {
	return proto.Size(s) <= maxBytes && soundIDs(s.Peers, MaxNamed) && len(s.Levels) <= maxLevels &&
		len(s.Reservations) <= MaxNamed && soundReservations(s.Reservations)
}

func soundMetrics(m *wire.Metrics) bool {
	return amounts(m.GetLoad(), m.GetCpu(), m.GetBattery()) && soundReservations(m.GetReservations()) &&
		!slices.ContainsFunc(m.GetLinks(), func(l *wire.Link) bool { return !amounts(l.Bandwidth, l.Traffic) })
}

func soundSummary(s *wire.Summary) bool {
	return len(s.GetTraits()) <= maxTraits && amounts(s.GetSpare())
}

func soundAttend(a *wire.Attend) bool {
	return a.Metrics != nil && a.Summary != nil && proto.Size(a) <= maxBytes && len(a.Bids) <= maxTabs && a.Limit >= MinSize &&
		soundSummary(a.Summary) && soundMetrics(a.Metrics)
}

// SoundSighting reports whether s is fit to keep, as all are that a Coordinator sends.
func SoundSighting(s *wire.LinkReport) bool {
	for _, c := range s.Clusters {
		unsound := func(m *wire.Member) bool { return !soundMetrics(m.Metrics) || !soundSummary(m.Summary) }
		if c.Level == 0 || len(c.Members) > maxMembers || slices.ContainsFunc(c.Members, unsound) {
			return false
		}
	}
	return len(s.Clusters) <= maxLevels && soundIDs(s.Chain, maxLevels+1) && soundMetrics(s.Metrics)
}

func soundRoll(from string, r *wire.Roll) bool {
	return r.Level > 0 && r.Level <= maxLevels && proto.Size(r) <= maxBytes && len(r.Homes) <= maxTabs &&
		soundIDs(r.Members, maxMembers) && slices.Contains(r.Members, from) &&
		len(r.Chain) > 0 && r.Chain[0] == from && soundIDs(r.Chain, maxLevels+1-int(r.Level))
}
