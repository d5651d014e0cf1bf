package hierarchy

import (
	"math"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// The default and the bounds of the most members that a cluster may have, which is the paper's
// n_critical.
const (
	DefaultSize = 16
	MinSize     = 3 // one more must split into two pairs
	MaxSize     = 64
)

// LeastMembers is the fewest members that a cluster of some level should have. A daemon that is far
// from all others may stay alone. Above level 1, pairs keep the height of the tree to log N.
func LeastMembers(level uint32) int { return min(int(level), 2) }

// FitInOne reports whether the clusters that some members coordinate would make one. Clusters of
// coordinators must leave a fifth of it free, since the next split there may change the whole tree's height.
func FitInOne(members ...*wire.MemberReport) bool {
	size, limit := uint64(0), uint64(math.MaxUint64)
	for _, m := range members {
		size, limit = size+uint64(len(m.GetMembers())), min(limit, uint64(m.GetLimit()))
		if m.GetLevel() > 2 {
			limit = min(limit, uint64(m.Limit-m.Limit/5))
		}
	}
	return size <= limit && limit > 0
}
