package replica

// A daemon whose disk is full has only a reserve left, which is for votes, stops and removals.
// While a majority has room, the group goes on without it. Otherwise the leader takes no
// commit. Their instances repeat them, and so take no more records.

import (
	"slices"

	"go.etcd.io/raft/v3"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func (k *Keeper) full(peer string) bool { return k.peers.Find(peer).GetDiskFull() }

// roomy reports whether a majority of the voters is alive, and has room.
func (g *group) roomy() bool { return g.k.peers.Roomy().Quorum(g.keepers()) }

// takesCommits reports whether the leader may put commits into the log.
func (g *group) takesCommits() bool {
	anyFull := slices.ContainsFunc(g.keepers(), func(k *wire.Keeper) bool { return g.k.full(k.Peer) })
	return !anyFull || !g.k.full(g.k.self) && g.roomy()
}

// sitsOut reports whether a keeper's disk is full, and the group can do without it.
func (g *group) sitsOut(peer string) bool { return g.k.full(peer) && (g.ledger == nil || g.roomy()) }

// yield hands the lead to a keeper with room, if this one has none.
func (g *group) yield() {
	if g.serving && g.sitsOut(g.k.self) && g.node.BasicStatus().LeadTransferee == raft.None {
		g.handOver(func(k *wire.Keeper) bool { return !g.k.full(k.Peer) })
	}
}

// reclaim gives the room back that the group's deleted keys take.
func (g *group) reclaim() {
	g.k.disk.Reclaim(ledger.Range(logPrefix(g.Incarnation)))
	g.k.disk.Reclaim(ledger.Range(slotsPrefix(g.Incarnation)))
}

// keptAfterEnd is the most bytes of log that a topology keeps once it is over.
const keptAfterEnd = 256 << 10

// ended follows the entry that has discarded the ledger's state.
func (g *group) ended() {
	if g.log.bytes > keptAfterEnd || g.log.shed > 0 {
		g.log.dropUpTo(g.Applied)
	}
	g.reclaim()
}
