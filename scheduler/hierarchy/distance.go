package hierarchy

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

// A distance is in microseconds: how long a link takes to deliver a small batch.
const (
	smallBatch = 4 << 10                   // bytes
	Nearest    = 1e3                       // below this, differences are noise
	Farthest   = 1e6 * mapping.Unreachable // and that of a link that is not measured
)

// Distance returns how many microseconds a link takes to deliver a small batch, between Nearest and
// Farthest. A nil link is one that has not been measured.
func Distance(l *wire.Link) float64 {
	if l == nil {
		return Farthest
	}
	d := float64(l.DelayUs)
	if l.Bandwidth > 0 {
		d += 1e6 * smallBatch / l.Bandwidth
	}
	return min(max(d, Nearest), Farthest-1)
}

// Unreachable returns the link that a daemon reports to a peer that it has tried in vain to reach.
func Unreachable(peer string) *wire.Link {
	return &wire.Link{Peer: peer, DelayUs: Farthest, Bandwidth: 1}
}

// Distances is the table of distances between a cluster's members. A member is named by its index in
// IDs, and a group by a list of indexes.
type Distances struct {
	IDs      []string
	attends  []*wire.MemberReport
	between  [][]float64
	Complete bool // every member has attended, and every distance is measured
}

// NewDistances takes the members' ids, sorted, and what each has last reported, which is nil for one
// that is only expected. The distance between two is the mean of what each has measured.
func NewDistances(ids []string, attends []*wire.MemberReport) *Distances {
	ch := &Distances{IDs: ids, attends: attends, Complete: true}
	for range ch.IDs {
		ch.between = append(ch.between, make([]float64, len(ch.IDs)))
	}
	for i, a := range attends {
		ch.Complete = ch.Complete && a != nil
		for _, l := range a.GetMetrics().GetLinks() {
			if j, ok := slices.BinarySearch(ch.IDs, l.Peer); ok {
				ch.between[i][j] = Distance(l)
			}
		}
	}
	for i := range ch.IDs {
		ch.between[i][i] = 0
		for j := range i {
			there, back := ch.between[i][j], ch.between[j][i]
			d := (cmp.Or(there, back, Farthest) + cmp.Or(back, there, Farthest)) / 2
			ch.between[i][j], ch.between[j][i], ch.Complete = d, d, ch.Complete && d < Farthest
		}
	}
	return ch
}

// Index returns that of the member with an id, or -1.
func (ch *Distances) Index(id string) int { return slices.Index(ch.IDs, id) }

// All returns the group of all members.
func (ch *Distances) All() []int {
	all := make([]int, len(ch.IDs))
	for i := range all {
		all[i] = i
	}
	return all
}

func (ch *Distances) but(i int) []int { return slices.Delete(ch.All(), i, i+1) }

// Names returns the ids of a group.
func (ch *Distances) Names(group []int) (ids []string) {
	for _, i := range group {
		ids = append(ids, ch.IDs[i])
	}
	return ids
}

// sum returns the distances from one member to all of a group, added up.
func (ch *Distances) sum(i int, group []int) (sum float64) {
	for _, j := range group {
		sum += ch.between[i][j]
	}
	return sum
}

// neighbour returns the member that is nearest to another, and how far it is.
func (ch *Distances) neighbour(i int) (int, float64) {
	j := slices.MinFunc(ch.but(i), func(j, k int) int { return cmp.Compare(ch.between[i][j], ch.between[i][k]) })
	return j, ch.between[i][j]
}

// Span returns the greatest distance within a group.
func (ch *Distances) Span(group []int) (span float64) {
	for n, i := range group {
		for _, j := range group[:n] {
			span = max(span, ch.between[i][j])
		}
	}
	return span
}
