package load

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// An Assignment is the peers that a stage should run on, and the part that each takes.
type Assignment struct {
	Peers  []*wire.Peer // by id; empty if it can run nowhere
	Shares []Share      // parallel to Peers
	Reason string       // why there are fewer than it should have
}

// A Share is one peer's part of a stage.
type Share struct {
	Partitions []uint32
	Workers    uint32
}

// Assign divides a stage among peers. Origins share out a stateless stage's batches by speed as they go;
// partitions are dealt here, by speed too. It uses cores and speed scores but not current load, so the
// result is stable.
func Assign(stage *plan.Stage, peers []*rank.Candidate) (c Assignment) {
	for _, k := range peers {
		c.Peers = append(c.Peers, k.Peer)
	}
	slices.SortFunc(c.Peers, func(a, b *wire.Peer) int { return cmp.Compare(a.Id, b.Id) })
	for _, p := range c.Peers {
		c.Shares = append(c.Shares, Share{Workers: Workers(stage, p)})
	}
	if len(peers) == 0 {
		return c
	}
	burden := func(n int) float64 { return float64(len(c.Shares[n].Partitions)+1) / Strength(stage, c.Peers[n]) }
	for partition := range stage.Partitions {
		to := partition // each has one at least
		if partition >= len(peers) {
			to = 0
			for n := range peers {
				if burden(n) < burden(to) {
					to = n
				}
			}
		}
		c.Shares[to].Partitions = append(c.Shares[to].Partitions, uint32(partition))
	}
	return c
}

// Singly returns c with one share for each partition, so a peer may stand in it several times.
func (c Assignment) Singly() (single Assignment) {
	for n, share := range c.Shares {
		for _, partition := range share.Partitions {
			single.Peers, single.Shares = append(single.Peers, c.Peers[n]), append(single.Shares, Share{[]uint32{partition}, share.Workers})
		}
	}
	return single
}

// Workers is the most that an instance of a stage runs on p. The peer's own
// controller starts them while batches wait, and ends them when they idle.
func Workers(stage *plan.Stage, p *wire.Peer) uint32 {
	switch {
	case stage.Kind == plan.Stateless && stage.Op.Lookup != nil: // whose batches may be of one record each
		return uint32(stage.Op.Lookup.Concurrency)
	case stage.Script() == nil && stage.Step() == nil:
		return 0
	case stage.Kind == plan.Source, stage.Kind == plan.Keyed && stage.Step() != nil:
		return 1
	case stage.Op.Workers > 0:
		return uint32(stage.Op.Workers)
	}
	return max(p.Cores, 1)
}

// Strength is how much of a stage's work p should get through, in a server's cores.
func Strength(stage *plan.Stage, p *wire.Peer) float64 {
	return float64(max(min(Workers(stage, p), p.Cores), 1)) * max(p.Speed, 1e-3)
}
