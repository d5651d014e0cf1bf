package ledger

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Sound reports whether a successor could go on from a commit, which a guest has
// sent. That its records and states are JSON is checked as it arrives.
//
// A leader asks this before it proposes, so the log holds only what every version
// applies alike.
func (l *Ledger) Sound(c *wire.Commit) bool {
	in := l.place.Instance(c.Instance)
	if in == nil || len(c.Changes) != len(in.Partitions) {
		return false
	}
	if len(c.After) > 0 || c.Followed || c.Urgent || c.Patient || len(c.ParcelKeepers) > 0 {
		return false
	}
	stage := l.place.Stage(in.Stage)
	for n, change := range c.Changes {
		old := l.units[stage.Unit(int(in.Partitions[n]))]
		if old.Holder != in.Id || c.Number > old.Commits+1 || c.Number == old.Commits+1 && !follows(stage, int(in.Partitions[n]), old, change) {
			return false
		}
	}
	return !slices.ContainsFunc(c.Rejects, func(r *wire.Reject) bool { return !lane.SoundReject(r) || !l.mayBring(stage, r) })
}

// mayBring reports whether a reject is a stage's own, or that of a hop on the way to it.
func (l *Ledger) mayBring(stage *plan.Stage, r *wire.Reject) bool {
	if r.Lane == "" {
		return r.Stage == stage.Name && stage.Op.KeepErrors
	}
	from, _ := l.place.Lane(r.Lane)
	return slices.ContainsFunc(stage.Feeds, func(feed plan.Feed) bool {
		return feed.Origin == from.Origin && slices.ContainsFunc(feed.Hops, func(hop int) bool { return lane.RefusedBefore(feed.Origin, hop, r) })
	})
}

func follows(stage *plan.Stage, partition int, old *wire.Unit, c *wire.Change) bool {
	u := c.Unit
	if u == nil || u.Floor < old.Floor || u.Next < old.Next || u.Floor > u.Next || old.Ended && (!u.Ended || u.Next != old.Next) {
		return false
	}
	counts := u.Counts.Plus(nil)
	sizes := []uint64{u.Next, counts.In, counts.Out, counts.Errors, counts.Late, size(counts.BytesDone), size(counts.BytesTotal)}
	lanes := inputs(stage)
	for name, at := range u.Inputs {
		if !slices.Contains(lanes, name) || at.Compare(old.Inputs[name]) < 0 {
			return false
		}
		sizes = append(sizes, at.GetEpoch(), at.GetOffset(), size(at.GetWatermark().GetTime()))
	}
	for name, k := range u.Clocks {
		if name != "" || k.GetHigh() != 0 || k.GetGap() != 0 || k.GetLeap() != 0 { // a tab only passes watermarks on
			return false
		}
		sizes = append(sizes, size(k.GetWatermark()))
	}
	for _, k := range c.Keys {
		if stage.Kind != plan.Keyed || record.Partition(k.Key, stage.Partitions) != partition || len(k.Patch) > 0 {
			return false
		}
		sizes = append(sizes, size(k.TimerMs)/2) // it may be that far from now
	}
	return slices.Max(sizes) <= wire.MaxNumber && continues(old, c)
}

// continues reports whether a change holds every output that it adds and that is
// not yet acknowledged, in order, and no other.
func continues(old *wire.Unit, c *wire.Change) bool {
	outputs, err := c.Outputs.Unpack()
	from, to := max(old.Next, c.Unit.Floor), c.Unit.Next
	if c.Unit.Ended && !old.Ended {
		if to == from {
			return false
		}
		to-- // the end has no record
	}
	for n, r := range outputs {
		if r.Offset != from+uint64(n) {
			return false
		}
	}
	return err == nil && uint64(len(outputs)) == to-from
}

func size(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}
